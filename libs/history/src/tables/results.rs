//! The tables of results, of their details and of their tests.

use rigd_api::runs::{Attempt, Evidence, RunId, Status, TestResult};
use rigd_base::suggest;
use rusqlite::{Connection, Row, params};

use crate::columns::{DbResult, Json, not_found, signed};
use crate::filter::Filter;
use crate::queries;

/// These conditions choose among results, the most telling first.
const PREFERRED: [&str; 4] = [
    "status IN ('fail', 'error') AND body ->> 'excuse' IS NULL",
    "status = 'blocked'",
    "status IN ('fail', 'error')",
    "status = 'pass' AND attempts > 1",
];

/// This is the condition for the results of the tests that have one id.
pub const OF_TEST: &str = "test IN (SELECT id FROM tests WHERE test_id = ?)";

/// A result with its place in its run, from 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Numbered {
    pub number: u64,
    pub result: TestResult,
}

/// Returns the id of the new row.
pub fn insert(
    db: &Connection,
    run: RunId,
    project: &str,
    number: u64,
    result: &mut TestResult,
) -> DbResult<i64> {
    let passed = result.status == Status::Pass;
    let upsert =
        "INSERT INTO tests (project, suite_name, test_id, has_passed) VALUES (?1, ?2, ?3, ?4)
         ON CONFLICT DO UPDATE SET has_passed = has_passed OR ?4 RETURNING id";
    let test: i64 =
        queries::one(db, upsert, (project, &result.suite_name, &result.test_id, passed))?;
    let outlines = result.attempts.iter().map(outline).collect();
    let attempts = std::mem::replace(&mut result.attempts, outlines);
    let id = db
        .prepare_cached("INSERT INTO results VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)")?
        .insert(params![
            run.0,
            signed(number),
            test,
            result.status.name(),
            signed(attempts.len()),
            result.duration,
            result.completed_at,
            Json(&*result)
        ])?;
    result.attempts = attempts;
    if !result.attempts.is_empty() {
        let details = (id, passed && !result.is_flaky(), Json(&result.attempts));
        queries::change(db, "INSERT INTO details VALUES (?, ?, ?)", details)?;
    }
    Ok(id)
}

/// What is kept of an attempt for as long as its run is.
fn outline(attempt: &Attempt) -> Attempt {
    Attempt {
        errors: attempt.errors.iter().take(1).cloned().collect(),
        logs: Vec::new(),
        steps: Vec::new(),
        evidence: Evidence { capture: attempt.evidence.capture.clone(), ..Evidence::default() },
        ..*attempt
    }
}

/// The query for rows that [`read`] takes.
pub fn select(filter: &Filter<'_>, order: &str) -> String {
    format!("SELECT id, number, body FROM results WHERE {filter} ORDER BY {order}")
}

/// Reads a row [`in_full`] or [`in_outline`].
pub fn read(db: &Connection, row: &Row<'_>, details: bool) -> DbResult<Numbered> {
    if details { in_full(db, row) } else { in_outline(row) }
}

/// Reads a row that begins `id, number, body`. The result has only the outlines of its attempts.
pub fn in_outline(row: &Row<'_>) -> DbResult<Numbered> {
    let Json(result) = row.get(2)?;
    Ok(Numbered { number: row.get::<_, i64>(1)?.unsigned_abs(), result })
}

/// Reads a row as [`in_outline`] does, with all that is kept of the attempts.
pub fn in_full(db: &Connection, row: &Row<'_>) -> DbResult<Numbered> {
    let mut numbered = in_outline(row)?;
    let id: i64 = row.get(0)?;
    match queries::value(db, "SELECT attempts FROM details WHERE result = ?", [id])? {
        Some(Json(attempts)) => numbered.result.attempts = attempts,
        None => {
            let note = "steps, logs and traces were deleted to keep the history within its size";
            for attempt in &mut numbered.result.attempts {
                attempt.logs.push(note.to_owned());
            }
        }
    }
    Ok(numbered)
}

/// The result that tells most of what went wrong, among those that `filter` lets through. One that
/// simply passed is chosen only if the filter is `of_one_test`.
pub fn most_telling(
    db: &Connection,
    filter: &Filter<'_>,
    of_one_test: bool,
) -> DbResult<Option<TestResult>> {
    // Left alone, SQLite walks all of a long run in order to save a sort.
    let index = if of_one_test { "results_of_test" } else { "results_with_status" };
    for preferred in PREFERRED.into_iter().chain(of_one_test.then_some("TRUE")) {
        let mut query = db.prepare_cached(&format!(
            "SELECT id, number, body FROM results INDEXED BY {index}
             WHERE {filter} AND {preferred} ORDER BY number LIMIT 1"
        ))?;
        if let Some(row) = query.query(filter.values())?.next()? {
            return Ok(Some(in_full(db, row)?.result));
        }
    }
    Ok(None)
}

/// The suites of a run that have a result of this test, each with the id of the test's row.
/// It is an error if there is none.
pub fn suites_with_test(db: &Connection, run: RunId, test: &str) -> DbResult<Vec<(String, i64)>> {
    let query = "SELECT suite_name, id FROM tests WHERE test_id = ?
                 AND EXISTS (SELECT 1 FROM results WHERE test = tests.id AND run = ?)";
    let found = queries::tuples(db, query, (test, run.0))?;
    if !found.is_empty() {
        return Ok(found);
    }

    let query = "SELECT test_id FROM tests
                 WHERE id IN (SELECT test FROM results WHERE run = ? LIMIT 10000)";
    let known: Vec<String> = queries::column(db, query, [run.0])?;
    let guess = suggest::did_you_mean(test, known.iter().map(String::as_str));
    let summary = format!("run {run} has no result of a test `{test}`{guess}");
    Err(not_found(summary, "get_results lists the run's tests"))
}
