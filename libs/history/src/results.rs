//! Adding the results of tests, and reading them back.

use std::ops::ControlFlow;

use rigd_api::runs::{Attempt, Evidence, Run, RunId, Status, TestResult, Totals};
use rigd_base::Failure;
use rusqlite::{Connection, OptionalExtension, Row, params};

use crate::columns::{Json, Outcome, signed};
use crate::{History, gate, measurements, pruning, runs};

/// A result with its place in its run, from 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Numbered {
    pub number: u64,
    pub result: TestResult,
}

impl History {
    /// Returns the result with its `excuse`. A blocked test never has one.
    pub fn add_result(&self, id: RunId, result: TestResult) -> Result<TestResult, Failure> {
        Ok(self.add_results(id, vec![result])?.remove(0))
    }

    /// As [`Self::add_result`], in one commit.
    pub fn add_results(
        &self,
        id: RunId,
        mut results: Vec<TestResult>,
    ) -> Result<Vec<TestResult>, Failure> {
        self.write(|db| {
            pruning::make_room(db, self.max_bytes())?;
            let mut run = runs::load_unfinished(db, id)?;
            for result in &mut results {
                let (project, mode) = (&run.origin.project, run.origin.gate_mode);
                result.excuse = match result.status {
                    Status::Fail | Status::Error => {
                        gate::excuse(db, project, mode, &result.suite_name, &result.test_id)?
                    }
                    Status::Pass | Status::Blocked | Status::Skip => None,
                };
                count(&mut run.totals, result);
                result.outcome = Some(result.rolled_up());
                let row = insert(db, id, project, run.totals.total, result)?;
                measurements::insert(db, &run, row, result)?;
                let judged = run.totals.total - run.totals.skipped;
                run.pass_rate = (judged > 0).then(|| run.totals.passed as f64 / judged as f64);
                roll_up(&mut run, result);
            }
            runs::save(db, &run)?;
            Ok(results)
        })
    }

    /// Shows `visit` the results of a run that come `after` that number, in order and in full.
    pub fn each_result(
        &self,
        run: RunId,
        after: u64,
        mut visit: impl FnMut(Numbered) -> ControlFlow<()>,
    ) -> Result<(), Failure> {
        self.read(|db| {
            let mut query = db.prepare_cached(
                "SELECT id, number, body FROM results WHERE run = ? AND number > ? ORDER BY number",
            )?;
            let mut rows = query.query(params![run.0, signed(after)])?;
            while let Some(row) = rows.next()? {
                if visit(in_full(db, row)?).is_break() {
                    break;
                }
            }
            Ok(())
        })
    }
}

fn roll_up(run: &mut Run, result: &TestResult) {
    run.outcome = run.outcome.max(result.outcome);
    for measurement in result.attempts.iter().flat_map(Attempt::measurements) {
        run.is_virtual |= measurement.instrument.as_ref().is_some_and(|it| it.is_virtual);
        if run.origin.product.is_none() {
            run.origin.product.clone_from(&measurement.product);
        }
    }
}

fn count(totals: &mut Totals, result: &TestResult) {
    totals.total += 1;
    *match result.status {
        Status::Pass => &mut totals.passed,
        Status::Fail => &mut totals.failed,
        Status::Blocked => &mut totals.blocked,
        Status::Error => &mut totals.errored,
        Status::Skip => &mut totals.skipped,
    } += 1;
    totals.flaky += u64::from(result.is_flaky());
    totals.excused += u64::from(result.excuse.is_some());
}

/// Returns its row.
fn insert(
    db: &Connection,
    run: RunId,
    project: &str,
    number: u64,
    result: &mut TestResult,
) -> Outcome<i64> {
    let passed = result.status == Status::Pass;
    let test: i64 = db
        .prepare_cached(
            "INSERT INTO tests (project, suite_name, test_id, has_passed) VALUES (?1, ?2, ?3, ?4)
             ON CONFLICT DO UPDATE SET has_passed = has_passed OR ?4 RETURNING id",
        )?
        .query_row(params![project, result.suite_name, result.test_id, passed], |row| row.get(0))?;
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
        db.prepare_cached("INSERT INTO details VALUES (?, ?, ?)")?.execute(params![
            id,
            passed && !result.is_flaky(),
            Json(&result.attempts)
        ])?;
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

/// Of a row that begins `id, number, body`: the result with only the outlines of its attempts.
pub fn in_outline(row: &Row<'_>) -> Outcome<Numbered> {
    let Json(result) = row.get(2)?;
    Ok(Numbered { number: row.get::<_, i64>(1)?.unsigned_abs(), result })
}

/// As [`in_outline`], with all that is kept of the attempts.
pub fn in_full(db: &Connection, row: &Row<'_>) -> Outcome<Numbered> {
    let mut numbered = in_outline(row)?;
    let mut query = db.prepare_cached("SELECT attempts FROM details WHERE result = ?")?;
    match query.query_row([row.get::<_, i64>(0)?], |row| row.get(0)).optional()? {
        Some(Json(attempts)) => numbered.result.attempts = attempts,
        None => {
            let note = "steps, logs and traces were deleted to keep the history within its size";
            numbered.result.attempts.iter_mut().for_each(|it| it.logs.push(note.to_owned()));
        }
    }
    Ok(numbered)
}
