//! Pages of runs and of results.

use rigd_api::ops::{GetResults, ListRuns, ResultList, ResultRow, RunList};
use rigd_api::runs::{Run, RunId, TestResult};
use rigd_base::Failure;
use rigd_base::json::word;

use crate::choice::HAS_SUITE;
use crate::columns::{Json, Word, signed};
use crate::database::History;
use crate::filter::Filter;
use crate::page::Page;
use crate::tables::results::{self, Numbered, suites_with_test};
use crate::tables::{projects, runs};

/// A run of several benches has their names with commas between them.
const ON_BENCH: &str = "instr(', ' || (body ->> 'rig_id') || ',', ', ' || ? || ',')";
const DEFAULT_RUNS: usize = 20;
const DEFAULT_RESULTS: usize = 200;

impl History {
    pub fn list_runs(&self, request: &ListRuns) -> Result<RunList, Failure> {
        self.read(|db| {
            projects::check_known(db, request.project.as_deref())?;
            let filter = Filter::default()
                .and("project = ?", request.project.as_ref())
                .and(HAS_SUITE, request.suite_name.as_ref())
                .and(ON_BENCH, request.rig_name.as_deref().map(str::trim))
                .and("status = ?", request.status.map(Word))
                .and("firmware = ?", request.firmware.map(Word))
                .and("id < ?", request.cursor.map(|id| id.0));
            let query = format!("SELECT body FROM runs WHERE {filter} ORDER BY id DESC");
            let mut query = db.prepare_cached(&query)?;
            let page = Page::of(request.limit.unwrap_or(DEFAULT_RUNS));
            let (page, cursor) = page.read(query.query(filter.values())?, |row| {
                let Json::<Run>(run) = row.get(0)?;
                Ok((run.run_id, run))
            })?;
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

            let filter = Filter::of_run(run.run_id)
                .and("number > ?", Some(signed(request.cursor.unwrap_or(0))))
                .and("status = ?", request.status.map(Word))
                .and(results::OF_TEST, request.test_id.as_ref());
            let mut query = db.prepare_cached(&results::select(&filter, "number"))?;
            let page = Page::of(request.limit.unwrap_or(DEFAULT_RESULTS));
            let (page, cursor) = page.read(query.query(filter.values())?, |row| {
                let Numbered { number, result } = results::read(db, row, request.details)?;
                Ok((number, row_of(run.run_id, result, request.details)))
            })?;
            let status = word(&run.status);
            let noun = request
                .status
                .map_or_else(|| "result".into(), |status| format!("`{status}` result"));
            Ok(ResultList {
                summary: format!("run {} is {status}: {}", run.run_id, page.summary(&noun)),
                run_id: run.run_id,
                run_status: run.status,
                cursor: cursor.unwrap_or(run.totals.total),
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
        bench: result.bench.clone(),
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
