use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use rigd_api::ops::Request;
use rigd_api::runs::{Excuse, Phase, Status, TestResult};
use rigd_suite::executor::Stop;
use rigd_suite::plan::*;
use rigd_suite::runner::{self, Observer};
use rigd_suite::simulated::SimulatedExecutor;
use serde_json::{Value, from_value, json};

use crate::DEMO;

struct Results(Vec<TestResult>);

impl Observer for Results {
    fn started(&mut self, _: &Suite, _: &Test) {}

    async fn finished(&mut self, result: TestResult) -> Result<Option<Excuse>, Stop> {
        let excuse = (result.test_id == "quarantined").then_some(Excuse::Quarantined);
        self.0.push(result);
        Ok(excuse)
    }
}

pub fn steps(list: Value) -> Vec<Step> {
    let step = |step: &Value| {
        let (tool, arguments) = step.as_object().unwrap().iter().next().unwrap();
        let action = match &**tool {
            "sleep" => {
                Action::Sleep(from_value::<rigd_base::values::Span>(arguments.clone()).unwrap().0)
            }
            _ => Action::Call(Request::parse(tool, arguments.clone()).unwrap().into()),
        };
        Step { place: Place { file: "suite.yaml".into(), line: 1 }, action }
    };
    list.as_array().unwrap().iter().map(step).collect()
}

pub fn test(id: &str, list: Value) -> Test {
    let (timeout, setup_timeout) = (Duration::from_secs(30), Duration::from_secs(15));
    Test { id: id.into(), repeat: 1, timeout, setup_timeout, steps: steps(list), ..Test::default() }
}

fn plan(tests: Vec<Test>) -> Plan {
    let suite = Suite {
        name: "s".into(),
        path: "suite.yaml".into(),
        rig: Arc::clone(&DEMO),
        clock: None,
        tests,
    };
    Plan { suites: vec![suite], selection: Selection::default(), repeat: 1, until_fail: false }
}

pub fn run_until(
    plan: &Plan,
    stopped: impl Fn() -> Option<Stop> + Send,
) -> (Vec<TestResult>, Result<(), Stop>) {
    let (mut executor, mut results) = (SimulatedExecutor::new(None, stopped), Results(Vec::new()));
    let outcome = {
        let running = std::pin::pin!(runner::run(plan, &mut executor, &mut results));
        let Poll::Ready(outcome) = running.poll(&mut Context::from_waker(Waker::noop())) else {
            panic!()
        };
        outcome
    };
    (results.0, outcome)
}

pub fn run(tests: Vec<Test>) -> Vec<TestResult> {
    run_until(&plan(tests), || None).0
}

pub fn statuses(results: &[TestResult]) -> Vec<Status> {
    results.iter().map(|result| result.status).collect()
}

pub fn demand(percent: u32) -> Value {
    json!({"signal_set": {"signal": "Demand", "value": percent}})
}

pub fn state(label: &str, within: &str) -> Value {
    json!({"expect": {"signal": "State", "equals": label, "within": within}})
}

#[test]
fn a_recovery_is_not_found_among_the_frames_from_before_the_failure() {
    let story = |duration: &str| {
        let dropout = json!({"fault_inject": {"fault": "dropout", "message": "BrakeDemand", "duration": duration}});
        json!([
            demand(40),
            state("Active", "50ms"),
            dropout,
            state("Timeout", "150ms"),
            state("Active", "300ms")
        ])
    };
    let results = run(vec![
        test("short", story("300ms")),
        test("long", story("10s")),
        test("next", story("300ms")),
    ]);
    assert_eq!(statuses(&results), [Status::Pass, Status::Fail, Status::Pass]);
    let evidence = &results[1].attempts[0].evidence;
    assert_eq!(evidence.traces[0].signal, "BrakeStatus.State");
    assert_eq!(evidence.faults[0].what, "dropout on BrakeDemand");
    assert!(evidence.console.iter().any(|line| line.text == "brake: demand timed out, releasing"));
}

#[test]
fn expectations_of_a_port_go_on_within_one_read() {
    let prints = |pattern: &str| json!({"expect": {"pattern": pattern}});
    let reboot = json!({"fault_inject": {"fault": "power_cycle", "duration": "10ms"}});
    let results = run(vec![
        test("in_order", json!([reboot, prints("self-test"), prints("^ready")])),
        test("out_of_order", json!([reboot, prints("^ready"), prints("self-test")])),
        test("stale", json!([reboot, {"sleep": "200ms"}, prints("^ready")])),
    ]);
    assert_eq!(statuses(&results), [Status::Pass, Status::Fail, Status::Fail]);
}

#[test]
fn each_way_to_end_has_its_status_and_the_teardown_always_runs() {
    let (passes, teardown) = (json!([demand(1), state("Active", "1s")]), steps(json!([demand(0)])));
    let impossible = steps(json!([{"fault_inject": {"fault": "stuck_gpio"}}]));
    let tests = [
        Test {
            on_failure: steps(json!([{"channel_read": {"channel": "ecu.on"}}])),
            ..test("fails", json!([state("BadCounter", "50ms")]))
        },
        Test {
            timeout: Duration::from_secs(1),
            ..test("hangs", json!([state("BadCounter", "1m")]))
        },
        Test { setup: impossible.clone(), ..test("blocked", passes.clone()) },
        test("refused", json!([{"uds_request": {"read_did": "1234", "expect": {"text": "a"}}}])),
        test("passes", passes.clone()),
    ];
    let mut tests = Vec::from(tests.map(|test| Test { teardown: teardown.clone(), ..test }));
    tests.push(Test { teardown: impossible, ..test("leaves_a_mess", passes.clone()) });
    tests.push(test("asserts_nothing", json!([demand(1)])));
    tests.push(Test { depends_on: vec!["fails".into()], ..test("depends", passes) });
    let results = run(tests);
    use Status::*;
    assert_eq!(statuses(&results), [Fail, Fail, Blocked, Fail, Pass, Error, Error, Skip]);
    assert_eq!(
        (results[1].duration, results[1].reason.as_deref()),
        (1.0, Some("the test's `timeout` of 1s ran out"))
    );
    for result in &results[..5] {
        assert_eq!(result.attempts[0].steps.last().unwrap().phase, Phase::Teardown);
    }
    let saved = &results[0].attempts[0].steps[1];
    assert_eq!(
        (saved.phase, &saved.result.as_ref().unwrap()["value"]),
        (Phase::OnFailure, &json!(true))
    );
}

#[test]
fn retries_keep_every_attempt_and_repeats_have_a_result_each() {
    // The first attempt begins as the device does, and a retry a second after its restart.
    let after_a_restart = json!([{"expect": {"pattern": "status: up 2 s", "within": "1500ms"}}]);
    let results = run(vec![
        Test { retries: 5, ..test("flaky", after_a_restart) },
        Test { repeat: 3, ..test("thrice", json!([demand(1), state("Active", "1s")])) },
    ]);
    let attempts = Vec::from_iter(results[0].attempts.iter().map(|attempt| attempt.status));
    assert_eq!(attempts, [Status::Fail, Status::Pass]);
    assert!(results[0].is_flaky());
    assert_eq!(Vec::from_iter(results.iter().map(|result| result.iteration)), [1, 1, 2, 3]);
}

#[test]
fn a_cancelled_test_tears_down_and_ends_the_run() {
    let long = Test {
        teardown: steps(json!([{"sleep": 1}, demand(0)])),
        ..test("long", json!([state("BadCounter", "20s")]))
    };
    let looks = AtomicU32::new(0);
    let stopped = || (looks.fetch_add(1, Ordering::Relaxed) > 10).then_some(Stop::Cancelled);
    let (results, outcome) = run_until(&plan(vec![long.clone(), long]), stopped);
    assert_eq!((statuses(&results), outcome), (vec![Status::Error], Err(Stop::Cancelled)));
    assert_eq!(
        Vec::from_iter(results[0].attempts[0].steps.iter().map(|step| step.ok)),
        [false, true, true]
    );
}

#[test]
fn a_simulated_session_is_kept_alive_as_a_live_one_is() {
    let story = |keep_alive: bool| {
        let session = json!({"uds_request": {"session": "extended", "keep_alive": keep_alive}});
        let write = json!({"write_did": "0100", "value": "0001", "expect": {"data": "6e 01 00"}});
        json!([session, {"sleep": 10}, {"uds_request": write}])
    };
    assert_eq!(
        statuses(&run(vec![test("kept", story(true)), test("left", story(false))])),
        [Status::Pass, Status::Fail]
    );
}

#[test]
fn what_must_never_come_is_looked_for_from_the_stimulus_on() {
    let bogus = json!({"uart_write": {"port": "console", "text": "bogus\r"}});
    let never = |pattern: &str| json!({"expect": {"pattern": pattern, "never": "200ms"}});
    let prints = |pattern: &str| json!({"expect": {"pattern": pattern}});
    let results = run(vec![
        test("at_once", json!([bogus, never("unknown command")])),
        test("later", json!([bogus, prints("try help"), never("panic"), never("unknown command")])),
        test("not_again", json!([bogus, prints("unknown"), never("unknown")])),
        test("suppressed", json!([{"uds_request": {"data": "3e80"}}])),
    ]);
    assert_eq!(statuses(&results), [Status::Fail, Status::Fail, Status::Pass, Status::Error]);
}

#[test]
fn an_excused_failure_spares_no_other_test_and_a_hunt_has_no_retries() {
    let fails = || json!([state("BadCounter", "50ms")]);
    let dependant =
        Test { depends_on: vec!["quarantined".into()], retries: 3, ..test("critical", fails()) };
    let hunt =
        Plan { repeat: 9, until_fail: true, ..plan(vec![test("quarantined", fails()), dependant]) };
    let (results, _) = run_until(&hunt, || None);
    assert_eq!((statuses(&results), results[1].attempts.len()), (vec![Status::Fail; 2], 1));
}

#[test]
fn time_that_runs_out_while_the_device_is_right_is_no_failure_of_the_device() {
    let holds = json!({"expect": {"signal": "Pressure", "max": 150, "holds": "2s"}});
    let cut_short = |id, steps| Test { timeout: Duration::from_secs(1), ..test(id, steps) };
    let sleeps = json!([{"sleep": "2s"}, holds.clone()]);
    let results = run(vec![cut_short("holds", json!([holds])), cut_short("sleeps", sleeps)]);
    assert_eq!(statuses(&results), [Status::Error, Status::Error]);
}
