//! Runs a plan on a bench: the order of tests, what is skipped, repeats and retries.

mod attempt;
mod cases;
mod crashes;
mod steps;

use std::borrow::Cow;
use std::collections::HashMap;

use rigd_api::ops::{CanLoad, CanSend, J1939Send, Operation, Request, UdsRequest};
use rigd_api::runs::{Attempt, Excuse, Status, StepResult, TestResult};
use rigd_frames::WallTime;
use rigd_rigfile::RigFile;

pub use self::crashes::fail_at_crashes;
pub use self::steps::step_result;
use crate::driven::Driven;
use crate::executor::{Executor, Stop};
use crate::plan::{Outline, Plan, Suite, Test};
use crate::retry;
use crate::subtests::Subtests;

const ASSERTS_NOTHING: &str = "it asserts nothing: add an `expect` to its `steps`";
const ONLY_RECORDS: &str = "its values were recorded, and nothing was judged";

/// An observer is told of each test as the run goes.
pub trait Observer: Send {
    fn started(&mut self, suite: &Suite, test: &Test);

    /// Returns why the test cannot fail the run, if that is so. An error ends the run.
    fn finished(
        &mut self,
        result: TestResult,
    ) -> impl Future<Output = Result<Option<Excuse>, Stop>> + Send;
}

/// The tests that went wrong and are not excused, by id.
type Outcomes<'a> = HashMap<&'a str, Status>;

fn result(suite: &Suite, test: Outline<'_>, status: Status, reason: Option<String>) -> TestResult {
    let now = WallTime::now().as_secs_f64();
    TestResult {
        test_id: test.id.to_owned(),
        suite_name: suite.name.clone(),
        iteration: 1,
        about: test.about(),
        bench: None,
        status,
        reason,
        excuse: None,
        outcome: None,
        started_at: now,
        completed_at: now,
        duration: 0.0,
        attempts: Vec::new(),
    }
}

/// The result of a test that is selected, and yet cannot be run.
fn without_running(test: &Test, earlier: &Outcomes<'_>) -> Option<(Status, String)> {
    let failed = |id: &String| Some((id.clone(), *earlier.get(id.as_str())?));
    if let Some((id, status)) = test.depends_on.iter().find_map(failed) {
        Some((Status::Skip, format!("it depends on {id}, which ended with the status {status}")))
    } else if let Some(reason) = &test.blocked {
        Some((Status::Blocked, reason.clone()))
    } else {
        (!test.asserts_something() && !test.only_records())
            .then(|| (Status::Error, ASSERTS_NOTHING.to_owned()))
    }
}

/// Every client can read a step's arguments, so a key of security access must not be among them.
fn conceal_key(rig: &RigFile, step: &mut StepResult) {
    let sends =
        [UdsRequest::SPEC.name, CanSend::SPEC.name, CanLoad::SPEC.name, J1939Send::SPEC.name];
    if sends.contains(&step.tool.as_str())
        && let Ok(request) = Request::parse(&step.tool, step.arguments.clone())
    {
        request.conceal(rig, &mut step.arguments);
    }
}

/// Runs a test with its retries, and gives its result after those of its cases. What stopped it, if
/// anything, comes with the results as far as it got.
async fn run_test(
    suite: &Suite,
    outline: Outline<'_>,
    test: &Test,
    retries: u32,
    executor: &mut dyn Executor<'_>,
) -> (Vec<TestResult>, Option<Stop>) {
    let mut result = result(suite, outline, Status::Error, None);
    let at_start = if retries > 0 { executor.driven() } else { Driven::default() };
    let mut subtests = Subtests::default();
    loop {
        let (mut attempt, cases, stop) = attempt::run(test, executor).await;
        attempt.steps.iter_mut().for_each(|step| conceal_key(&suite.rig, step));
        if attempt.status == Status::Pass && test.only_records() {
            (attempt.status, attempt.errors) = (Status::Skip, vec![ONLY_RECORDS.to_owned()]);
        }
        let is_last = result.attempts.len() >= retries as usize || executor.stopped().is_some();
        let has_failed = attempt.status.is_bad() || cases.iter().any(|case| case.status.is_bad());
        cases::add_attempts(&mut subtests, cases, &attempt);
        let mut goes_on = has_failed && !is_last && stop.is_none();
        if goes_on && let Err(why) = retry::prepare(executor, &suite.rig, &at_start).await {
            attempt.errors.push(why);
            goes_on = false;
        }
        let Attempt { status, duration, errors, .. } = &attempt;
        result.reason = errors.first().filter(|_| *status != Status::Pass).cloned();
        result.status = *status;
        result.duration += duration;
        result.attempts.push(attempt);
        if !goes_on {
            result.completed_at = WallTime::now().as_secs_f64();
            return (cases::results(subtests, result, test), stop);
        }
    }
}

/// Each suite starts from the safe state. Within one, a test finds what the last one left.
pub async fn run<'plan>(
    plan: &'plan Plan,
    executor: &mut dyn Executor<'plan>,
    observer: &mut impl Observer,
) -> Result<(), Stop> {
    let rounds =
        if plan.selected_steps().next().is_some() { plan.repeat } else { plan.repeat.min(1) };
    for round in 0..rounds {
        for suite in &plan.suites {
            if !run_suite(plan, suite, round, executor, observer).await? {
                return Ok(());
            }
        }
    }
    Ok(())
}

/// Returns whether the run goes on.
async fn run_suite<'plan>(
    plan: &Plan,
    suite: &'plan Suite,
    round: u32,
    executor: &mut dyn Executor<'plan>,
    observer: &mut impl Observer,
) -> Result<bool, Stop> {
    let (mut outcomes, mut has_begun) = (Outcomes::new(), false);
    for outline in suite.outlines() {
        if !plan.selection.part.has(&suite.name, outline.id) {
            continue;
        }
        if let Some(reason) = plan.selection.why_skipped(outline) {
            if round == 0 {
                observer.finished(result(suite, outline, Status::Skip, Some(reason))).await?;
            }
            continue;
        }
        let test = match outline.making() {
            Some(make) => Cow::Owned(executor.make_point(make).await),
            None => Cow::Borrowed(outline.like),
        };
        let test = &*test;
        for time in 0..test.repeat {
            executor.stopped().map_or(Ok(()), Err)?;
            let (results, stop) = match without_running(test, &outcomes) {
                Some((status, reason)) => {
                    (vec![result(suite, outline, status, Some(reason))], None)
                }
                None => {
                    if !std::mem::replace(&mut has_begun, true) {
                        executor.begin_suite(suite).await?;
                    }
                    observer.started(suite, test);
                    // A retry would hide the rare failure that is being hunted.
                    let retries = if plan.until_fail { 0 } else { test.retries };
                    run_test(suite, outline, test, retries, executor).await
                }
            };
            let mut counts = false;
            for mut result in results {
                result.iteration = round.saturating_mul(test.repeat).saturating_add(time + 1);
                let status = result.status;
                // A failure that cannot fail the run must not keep other tests from doing so.
                let in_lab = plan.selection.part.excuse(&result);
                let excuse = observer.finished(result).await?;
                if status.is_bad() && excuse.or(in_lab).is_none() {
                    counts = true;
                    outcomes.insert(outline.like.declared_id(), status);
                }
            }
            stop.map_or(Ok(()), Err)?;
            if plan.until_fail && counts {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
