//! Pages of runs and of results.

use rigd_api::ops::{GetResults, ListRuns, ResultList, ResultRow, RunList};
use rigd_api::runs::{Run, RunId, TestResult};
use rigd_base::Failure;

use crate::columns::{Json, Word, signed, word};
use crate::database::History;
use crate::filter::Filter;
use crate::page::Page;
use crate::tables::results::{self, Numbered, suites_with_test};
use crate::tables::{projects, runs};

const DEFAULT_RUNS: usize = 20;
const DEFAULT_RESULTS: usize = 200;

impl History {
    pub fn list_runs(&self, request: &ListRuns) -> Result<RunList, Failure> {
        self.read(|db| {
            projects::check_known(db, request.project.as_deref())?;
            let filter = Filter::default()
                .and("project = ?", request.project.as_ref())
                .and(
                    "instr(', ' || suite_name || ',', ', ' || ? || ',')",
                    request.suite_name.as_ref(),
                )
                .and("status = ?", request.status.map(Word))
                .and("firmware = ?", request.firmware.map(Word))
                .and("id < ?", request.cursor.map(|id| id.0));
            let query = format!("SELECT body FROM runs WHERE {} ORDER BY id DESC", filter.clause());
            let mut query = db.prepare_cached(&query)?;
            let mut rows = query.query(filter.values())?;
            let mut page = Page::<Run>::of(request.limit.unwrap_or(DEFAULT_RUNS));
            while let Some(row) = rows.next()?
                && page.take(row.get::<_, Json<Run>>(0)?.0)
            {}
            let cursor = page.items.last().filter(|_| page.truncated).map(|run| run.run_id);
            let summary = page.summary("run");
            Ok(RunList { summary, runs: page.items, truncated: page.truncated, cursor })
        })
    }

    /// Lists the results that are there now. Waiting is left to the caller.
    pub fn list_results(&self, request: &GetResults) -> Result<ResultList, Failure> {
        self.read(|db| {
            let run = runs::load(db, request.run_id)?;
            if let Some(test) = request.test_id.as_ref().filter(|_| run.status.is_over()) {
                suites_with_test(db, run.run_id, test)?;
            }
            let mut cursor = request.cursor.unwrap_or(0);
            let filter = Filter::default()
                .and("run = ?", Some(run.run_id.0))
                .and("number > ?", Some(signed(cursor)))
                .and("status = ?", request.status.map(Word))
                .and("test IN (SELECT id FROM tests WHERE test_id = ?)", request.test_id.as_ref());
            let query = format!(
                "SELECT id, number, body FROM results WHERE {} ORDER BY number",
                filter.clause()
            );
            let mut query = db.prepare_cached(&query)?;
            let mut rows = query.query(filter.values())?;
            let mut page = Page::of(request.limit.unwrap_or(DEFAULT_RESULTS));
            while let Some(row) = rows.next()? {
                let Numbered { number, result } = if request.details {
                    results::in_full(db, row)
                } else {
                    results::in_outline(row)
                }?;
                if !page.take(row_of(run.run_id, result, request.details)) {
                    break;
                }
                cursor = number;
            }
            let noun = request
                .status
                .map_or_else(|| "result".into(), |status| format!("`{status}` result"));
            Ok(ResultList {
                summary: format!(
                    "run {} is {}: {}",
                    run.run_id,
                    word(&run.status),
                    page.summary(&noun)
                ),
                run_id: run.run_id,
                run_status: run.status,
                cursor: if page.truncated { cursor } else { run.totals.total },
                truncated: page.truncated,
                results: page.items,
            })
        })
    }
}

fn row_of(run_id: RunId, result: TestResult, details: bool) -> ResultRow {
    let capture = result.attempts.last().and_then(|attempt| attempt.evidence.capture.as_ref());
    ResultRow {
        test_id: result.test_id.clone(),
        run_id,
        suite_name: result.suite_name.clone(),
        iteration: result.iteration,
        status: result.status,
        outcome: result.outcome,
        reason: result.reason.clone(),
        excuse: result.excuse,
        flaky: result.is_flaky(),
        attempts: result.attempts.len(),
        duration: result.duration,
        started_at: result.started_at,
        completed_at: result.completed_at,
        capture: capture.map(|capture| capture.id.clone()),
        details: details.then(|| result.into()),
    }
}
