//! The cases that firmware reports to `expect_tests`, each as a result of its own.

use std::borrow::Cow;
use std::time::Duration;

use rigd_api::ops::{ExpectTests, Operation, Request, TargetTests, TestCase};
use rigd_api::runs::{About, Attempt, Evidence, Phase, Status, StepResult, TestResult};
use rigd_base::values::Span;
use rigd_base::{ErrorType, Reply};
use rigd_frames::MonoTime;
use serde::Deserialize;

use crate::executor::Limit;
use crate::plan::{Step, Test};
use crate::subtests::Subtests;

/// The step ends by itself, so this only ends one that hangs.
const GRACE: Duration = Duration::from_secs(60);
/// So many failed cases of an attempt get a copy of its evidence.
const WITH_EVIDENCE: usize = 50;

/// Has `expect_tests` end by itself when its test's time is up. Cut off, it would lose its cases.
pub fn fit_into(request: &Request, limit: Limit, now: MonoTime) -> (Cow<'_, Request>, Limit) {
    let Request::ExpectTests(call) = request else { return (Cow::Borrowed(request), limit) };
    let left = Span(Duration::from_millis(limit.deadline.since(now).as_millis() as u64));
    let within = Some(call.within.map_or(left, |within| within.min(left)));
    let fitted = Request::ExpectTests(ExpectTests { within, ..call.clone() });
    (Cow::Owned(fitted), Limit { deadline: limit.deadline + GRACE, ..limit })
}

/// Returns the cases in the reply to a step, and whether they tell all that it has found.
pub fn of_reply(step: &StepResult, reply: &Reply) -> Option<(Vec<TestCase>, bool)> {
    if step.tool != ExpectTests::SPEC.name || step.phase != Phase::Steps {
        return None;
    }
    let tests = TargetTests::deserialize(reply.clone().into_json()).ok()?;
    let blames_cases = matches!(step.error_type, None | Some(ErrorType::ExpectationFailed));
    Some((tests.cases, blames_cases && tests.problem.is_none()))
}

/// Adds an attempt of each of `cases`, which `whole` has run.
pub fn add_attempts(subtests: &mut Subtests, cases: Vec<TestCase>, whole: &Attempt) {
    subtests.retry();
    let is_clean = !whole.status.is_bad() && !cases.iter().any(|case| case.status.is_bad());
    // The capture is kept only if some result refers to it.
    let mut copies_left = if is_clean { 1 } else { WITH_EVIDENCE };
    for TestCase { name, status, message, place, duration } in cases {
        let has_evidence = copies_left > 0 && (is_clean || status.is_bad());
        copies_left -= usize::from(has_evidence);
        let summary =
            message.unwrap_or_else(|| format!("its framework reports `{status}`, with no message"));
        let own = StepResult {
            phase: Phase::Steps,
            tool: ExpectTests::SPEC.name.to_owned(),
            arguments: serde_json::json!({}),
            place,
            t: 0.0,
            duration,
            ok: !status.is_bad(),
            summary: summary.clone(),
            error_type: status.is_bad().then_some(ErrorType::ExpectationFailed),
            judgement: None,
            measurement: None,
            result: None,
        };
        let saved =
            whole.steps.iter().filter(|step| has_evidence && step.phase == Phase::OnFailure);
        let attempt = Attempt {
            status,
            began: whole.began,
            duration,
            errors: Vec::from_iter((status != Status::Pass).then_some(summary)),
            logs: Vec::new(),
            steps: [own].into_iter().chain(saved.cloned()).collect(),
            evidence: if has_evidence { whole.evidence.clone() } else { Evidence::default() },
        };
        subtests.add(name, attempt);
    }
}

/// Gives the results of the cases, and then `whole`, which is that of their test. That is left out
/// if it has nothing to add, so that five cases are five results.
pub fn results(mut subtests: Subtests, mut whole: TestResult, test: &Test) -> Vec<TestResult> {
    let of_case = |(name, attempts): (String, Vec<Attempt>)| {
        let last = &attempts[attempts.len() - 1];
        let is_the_suite = whole.test_id == whole.suite_name;
        TestResult {
            test_id: if is_the_suite { name.clone() } else { format!("{}::{name}", whole.test_id) },
            suite_name: whole.suite_name.clone(),
            about: About {
                name,
                place: last.steps[0].place.clone().or_else(|| whole.about.place.clone()),
                part_of: Some(whole.test_id.clone()),
                ..whole.about.clone()
            },
            status: last.status,
            reason: last.errors.first().cloned(),
            duration: attempts.iter().map(|attempt| attempt.duration).sum(),
            attempts,
            iteration: whole.iteration,
            bench: None,
            excuse: None,
            outcome: None,
            started_at: whole.started_at,
            completed_at: whole.completed_at,
        }
    };
    let mut results = Vec::from_iter(subtests.take().into_iter().map(of_case));
    // A pass that was repeated for the sake of a case is not flaky.
    let last = whole.attempts.pop();
    whole.attempts.retain(|earlier| earlier.status != Status::Pass);
    whole.attempts.extend(last);
    let mut assertions = test.steps.iter().filter_map(Step::request).filter(|call| call.judges());
    let adds_nothing = whole.status == Status::Pass
        && !whole.is_flaky()
        && assertions.all(|call| matches!(call, Request::ExpectTests(_)));
    if results.is_empty() || !adds_nothing {
        results.push(whole);
    }
    results
}
