use rigd_api::runs::Status::{Blocked, Fail, Pass};
use rigd_api::runs::{RunOrigin, TestResult};
use rigd_base::{ErrorType, Reply};
use serde_json::{Value, json};

use crate::{Store, on, parsed, result};

/// A failure at 500 s of 1000, with `text` wherever a device or a user has a say.
fn crowded(text: &str) -> TestResult {
    let each = |count, item: &dyn Fn(usize) -> Value| Value::from_iter((0..count).map(item));
    let step = |t: usize| {
        let phase = if t > 900 { "on_failure" } else { "steps" };
        json!({
            "phase": phase, "tool": text, "arguments": {"text": text}, "place": text, "t": t,
            "duration": 0.1, "ok": t != 500, "summary": text, "result": {"text": text},
        })
    };
    let point = |t| json!({"t": t, "value": if t == 77 { 1e300 } else { (t as f64).sin() }});
    let trace = |n| json!({"signal": format!("{n}{text}"), "bus": "can0", "unit": "", "samples": each(200, &point), "total_samples": 9000});
    let mut result = result(text, &[Fail]);
    let attempt = &mut result.attempts[0];
    (attempt.errors, attempt.logs) = (vec![text.into(); 50], vec![text.into(); 50]);
    attempt.steps = parsed(each(100, &|n| step(10 * n)));
    attempt.evidence = parsed(json!({
        "traces": each(32, &trace),
        "console": each(100, &|n| json!({"t": 10 * n, "port": "console", "own": false, "text": text})),
        "faults": each(50, &|n| json!({"t": 20 * n, "until": 20 * n + 5, "what": text})),
        "gaps": each(50, &|n| json!({"resource": "can0", "cause": "bus_off", "from": n})),
        "capture": {"id": "run1_1", "from": 0, "to": 9, "events": 9},
    }));
    TestResult { suite_name: text.into(), ..result }
}

#[test]
fn a_description_is_under_8_kb_whatever_was_said_and_keeps_what_matters() {
    let store = Store::new();
    for text in ["a", "\u{1}", "\"", ",", "€", "🚗"]
        .map(|character| character.repeat(2000))
        .iter()
        .chain([&"ok".into()])
    {
        let origin = RunOrigin { triggered_by: text.clone(), rig_id: text.clone(), ..on(1) };
        store.complete(origin, [crowded(text)]);
        let told = store.describe_failure(&parsed(json!({"run_id": "latest"}))).unwrap();
        assert!(Reply::success(&told).to_string().len() < 8000);
        assert_eq!(told.failed_step.unwrap().t, 500.0);
        assert!(told.console.iter().any(|line| line.t == 500.0));
        assert_eq!((told.faults[0].t, told.fault_count, told.gap_count), (500.0, 50, 50));
        let first = told.signal_traces.values().next().unwrap().as_array().unwrap();
        assert!(first.iter().any(|point| point["t"] == 77.0), "the peak stays");
        assert!(told.more[0].contains("run1_1"));
    }
}

#[test]
fn the_result_and_attempt_that_explain_the_most_are_chosen() {
    let store = Store::new();
    let later = TestResult { iteration: 2, ..result("soak", &[Fail]) };
    let blocked = TestResult { attempts: Vec::new(), ..result("absent", &[Blocked]) };
    store
        .complete(on(1), [result("flaky", &[Fail, Pass]), result("soak", &[Pass]), blocked, later]);
    store.verdicts(on(1), &[("a", Pass)]);
    let describe = |arguments| store.describe_failure(&parsed(arguments));

    let first = describe(json!({"run_id": 1})).unwrap();
    assert_eq!((&*first.test_id, first.iteration), ("soak", 2));
    let flaky = describe(json!({"run_id": 1, "test_id": "flaky"})).unwrap();
    assert_eq!((flaky.status, flaky.attempt, &*flaky.errors[0]), (Pass, 1, "flaky is fail"));
    assert_eq!(
        describe(json!({"run_id": 1, "test_id": "absent"})).unwrap().errors,
        ["absent is blocked"]
    );
    assert_eq!(
        describe(json!({"run_id": 1, "test_id": "soak", "iteration": 1})).unwrap().status,
        Pass
    );
    assert!(
        describe(json!({"run_id": 1, "test_id": "sook"})).unwrap_err().summary.contains("`soak`")
    );
    assert!(describe(json!({"run_id": 1, "attempt": 0})).is_err());
    assert_eq!(describe(json!({"run_id": 2})).unwrap_err().error_type, ErrorType::NotFound);
}
