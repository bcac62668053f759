//! Adding the results of tests, and reading them back.

use std::ops::ControlFlow;

use rigd_api::runs::{Attempt, Run, RunId, Status, TestResult, Totals};
use rigd_base::Failure;
use rusqlite::Connection;

use crate::columns::{DbResult, signed};
use crate::database::History;
use crate::filter::Filter;
use crate::tables::results::{self, Numbered, OF_TEST};
use crate::tables::{pruning, runs};
use crate::{excuses, measurements};

impl History {
    /// Adds results in one commit, and returns each with its `excuse`. A blocked test never has one.
    pub fn add_results(
        &self,
        id: RunId,
        mut results: Vec<TestResult>,
    ) -> Result<Vec<TestResult>, Failure> {
        self.write(|db| {
            pruning::make_room(db, self.max_bytes())?;
            let mut run = runs::load_unfinished(db, id)?;
            for result in &mut results {
                let project = &run.origin.project;
                result.excuse = match result.status {
                    // The bench has acted on the excuse that a lab's result comes with.
                    Status::Fail | Status::Error if result.bench.is_some() => result.excuse,
                    Status::Fail | Status::Error => excuses::of_result(db, &run.origin, result)?,
                    Status::Pass | Status::Blocked | Status::Skip => None,
                };
                count(&mut run.totals, result);
                result.outcome = Some(result.rolled_up());
                let row = results::insert(db, id, project, run.totals.total, result)?;
                measurements::insert(db, &run, row, result)?;
                run.pass_rate = run.totals.pass_rate();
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
        visit: impl FnMut(Numbered) -> ControlFlow<()>,
    ) -> Result<(), Failure> {
        let filter = Filter::of_run(run).and("number > ?", Some(signed(after)));
        self.read(|db| each(db, &filter, "number", visit))
    }

    /// Shows `visit` the results of a run that were attempted, the latest first and in full.
    pub fn each_attempted(
        &self,
        run: RunId,
        test: Option<&str>,
        mut visit: impl FnMut(TestResult) -> ControlFlow<()>,
    ) -> Result<(), Failure> {
        self.read(|db| {
            test.map(|test| results::suites_with_test(db, run, test)).transpose()?;
            let filter = Filter::of_run(run).and("attempts > ?", Some(0)).and(OF_TEST, test);
            each(db, &filter, "number DESC", |numbered| visit(numbered.result))
        })
    }
}

fn each(
    db: &Connection,
    filter: &Filter<'_>,
    order: &str,
    mut visit: impl FnMut(Numbered) -> ControlFlow<()>,
) -> DbResult<()> {
    let mut query = db.prepare_cached(&results::select(filter, order))?;
    let mut rows = query.query(filter.values())?;
    while let Some(row) = rows.next()?
        && visit(results::in_full(db, row)?).is_continue()
    {}
    Ok(())
}

fn roll_up(run: &mut Run, result: &TestResult) {
    run.outcome = run.outcome.max(result.outcome);
    for measurement in result.attempts.iter().flat_map(Attempt::measurements) {
        run.origin.measures_virtually |=
            measurement.instrument.as_ref().is_some_and(|instrument| instrument.is_virtual);
        run.is_virtual |= run.origin.measures_virtually;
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
