//! Pages of runs and of results.

use rigd_api::ops::{GetResults, ListRuns, ResultList, ResultRow, RunList};
use rigd_api::runs::{Run, RunId, TestResult};
use rigd_base::text::counted;
use rigd_base::{Failure, limits, suggest};
use rusqlite::{Connection, ToSql, params_from_iter};
use serde::Serialize;

use crate::columns::{Error, Json, Outcome, Word, not_found, signed, word};
use crate::{History, Numbered, projects, results, runs};

const DEFAULT_RUNS: usize = 20;
const DEFAULT_RESULTS: usize = 200;

/// The items of one result, which has a limit on their number and on their size.
pub struct Page<T> {
    pub items: Vec<T>,
    /// Whether an item was turned away.
    pub truncated: bool,
    limit: usize,
    bytes: usize,
}

impl<T: Serialize> Page<T> {
    pub const fn of(limit: usize) -> Self {
        Self { items: Vec::new(), truncated: false, limit, bytes: 0 }
    }

    /// Whether there was room. There always is for the first.
    pub fn take(&mut self, item: T) -> bool {
        self.bytes += serde_json::to_vec(&item).map_or(0, |json| json.len());
        let is_full = self.items.len() == self.limit || self.bytes > 2 * limits::RESULT_BYTES;
        self.truncated |= is_full && !self.items.is_empty();
        if !self.truncated {
            self.items.push(item);
        }
        !self.truncated
    }

    /// Such as `no runs`, or `20 runs; there are more: call again with cursor`.
    pub fn summary(&self, noun: &str) -> String {
        let count = counted(self.items.len(), noun);
        match (self.items.len(), self.truncated) {
            (0, _) => format!("no {noun}s"),
            (_, true) => format!("{count}; there are more: call again with `cursor`"),
            (_, false) => count,
        }
    }
}

/// A WHERE clause of only the conditions that were given, so that SQLite can pick an index.
#[derive(Default)]
pub struct Filter<'a> {
    conditions: Vec<&'static str>,
    values: Vec<Box<dyn ToSql + 'a>>,
}

impl<'a> Filter<'a> {
    /// `condition` has one `?`.
    pub fn and(mut self, condition: &'static str, value: Option<impl ToSql + 'a>) -> Self {
        if let Some(value) = value {
            self.conditions.push(condition);
            self.values.push(Box::new(value));
        }
        self
    }

    pub fn clause(&self) -> String {
        if self.conditions.is_empty() { "TRUE".to_owned() } else { self.conditions.join(" AND ") }
    }

    pub fn values(&self) -> impl rusqlite::Params {
        params_from_iter(self.values.iter().map(|value| &**value as &dyn ToSql))
    }
}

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

    /// It does not wait.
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
            let noun =
                request.status.map_or_else(|| "result".into(), |it| format!("`{it}` result"));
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

/// The suites of a run that have a result of this test, each with the test's row. There is one at least.
pub fn suites_with_test(db: &Connection, run: RunId, test: &str) -> Outcome<Vec<(String, i64)>> {
    let mut query = db.prepare_cached(
        "SELECT suite_name, id FROM tests WHERE test_id = ?
         AND EXISTS (SELECT 1 FROM results WHERE test = tests.id AND run = ?)",
    )?;
    let found: Vec<_> =
        query.query_map((test, run.0), |row| row.try_into())?.collect::<Result<_, _>>()?;
    if found.is_empty() { Err(no_such_test(db, run, test)?) } else { Ok(found) }
}

fn no_such_test(db: &Connection, run: RunId, test: &str) -> Outcome<Error> {
    let mut query = db.prepare(
        "SELECT test_id FROM tests WHERE id IN (SELECT test FROM results WHERE run = ? LIMIT 10000)",
    )?;
    let known: Vec<String> =
        query.query_map([run.0], |row| row.get(0))?.collect::<Result<_, _>>()?;
    let guess = suggest::did_you_mean(test, known.iter().map(String::as_str));
    let summary = format!("run {run} has no result of a test `{test}`{guess}");
    Ok(not_found(summary, "get_results lists the run's tests"))
}
