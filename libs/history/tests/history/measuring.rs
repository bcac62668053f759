use rigd_api::runs::Status::{Fail, Pass, Skip};
use rigd_api::runs::{Attempt, RunStatus, TestResult};
use rigd_measure::Outcome;
use serde_json::json;

use crate::{Store, on, parsed, result};

fn measure(attempt: &mut Attempt, value: f64, outcome: &str) {
    attempt.steps.push(parsed(json!({
        "phase": "steps", "tool": "measure", "arguments": {}, "t": 0, "duration": 0,
        "ok": outcome != "failed", "summary": "",
        "measurement": {
            "summary": "", "name": "rail", "outcome": outcome, "value": value, "conditions": {},
            "own": false, "timestamp": 1, "warnings": [], "product": "gateway",
        },
    })));
}

#[test]
fn only_the_last_attempt_counts_and_its_measurements_outlast_its_details() {
    let (store, mut retried) = (Store::new(), result("rail", &[Fail, Pass]));
    measure(&mut retried.attempts[0], 9.0, "failed");
    measure(&mut retried.attempts[1], 5.0, "passed");
    retried.attempts[1].logs.push("x".repeat(2 << 20));
    store.set_max_bytes(1 << 20);
    let run = store.complete(on(1), [retried, result("next", &[Pass])]);
    assert_eq!((run.outcome, run.origin.product), (Some(Outcome::Passed), Some("gateway".into())));
    let steps = store.query_steps(&parsed(json!({"run_id": 1}))).unwrap().steps.unwrap();
    assert_eq!((steps[0].calls.len(), steps[0].measurement_count), (0, 1));
    let kept = store.query_measurements(&parsed(json!({}))).unwrap().measurements;
    assert_eq!(Vec::from_iter(kept.iter().map(|stored| stored.measurement.value)), [Some(5.0)]);
}

#[test]
fn a_run_has_the_greatest_outcome_and_a_framework_cannot_talk_a_failure_down() {
    let store = Store::new();
    let done = |status| TestResult { outcome: Some(Outcome::Done), ..result("a", &[status]) };
    let of = |results: Vec<TestResult>| store.complete(on(1), results).outcome;
    assert_eq!(of(vec![]), None);
    assert_eq!(of(vec![result("b", &[Skip]), done(Pass)]), Some(Outcome::Done));
    assert_eq!(of(vec![done(Pass), result("b", &[Pass])]), Some(Outcome::Passed));
    assert_eq!(of(vec![done(Fail), result("b", &[Pass])]), Some(Outcome::Failed));
    let [cancelled, crashed] = [(); 2].map(|()| store.begin(on(1), [done(Fail)]).run_id);
    let cancelled = store.finish_run(cancelled, RunStatus::Cancelled, None).unwrap();
    assert_eq!(cancelled.outcome, Some(Outcome::Terminated));
    assert_eq!(store.restarted().run(crashed.into()).unwrap().outcome, Some(Outcome::Aborted));
}
