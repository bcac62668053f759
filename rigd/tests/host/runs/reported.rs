//! Tests that a client runs.

use rigd_testkit::{Daemon, column, items, text};
use serde_json::{Value, json};

use super::{PASSES, finished, ids_sent, results, run_through, start, statuses, suite, with};
use crate::support::{QUIET_RIG, lease};

/// A client that holds the lease, and has a run.
struct Reporter<'a> {
    daemon: &'a Daemon,
    lease: String,
    run_id: String,
}

impl<'a> Reporter<'a> {
    fn open(daemon: &'a Daemon, more: Value) -> Self {
        let lease = lease(daemon, "pytest", "5m");
        let open = json!({"suite_name": "checks", "framework": "pytest", "lease": lease});
        let run_id = text(&daemon.ok("open_run", with(open, more))["run_id"]).to_owned();
        Self { daemon, lease, run_id }
    }

    fn with_python(daemon: &'a Daemon, timeout: &str) -> Self {
        let lease = lease(daemon, "hilctl", "5m");
        let run_id = start(daemon, suite(&mixed(timeout), json!({"python": true, "lease": lease})));
        Self { daemon, lease, run_id }
    }

    fn arguments(&self, more: Value) -> Value {
        with(json!({"run_id": self.run_id, "lease": self.lease}), more)
    }

    #[track_caller]
    fn tell(&self, tool: &str, more: Value) -> Value {
        self.daemon.ok(tool, self.arguments(more))
    }

    fn passes(&self, id: &str) {
        self.tell("begin_test", json!({"test_id": id}));
        self.tell("end_test", json!({"test_id": id, "status": "pass"}));
    }

    fn release(&self) {
        self.daemon.ok("lease_release", json!({"lease": self.lease}));
    }
}

fn mixed(timeout: &str) -> String {
    format!(
        "suite: {{name: mixed}}
tests:
  - id: scripted
    timeout: {timeout}
    module: checks.pump
    function: test_flow
    params: {{least: 10}}
    setup:
      - can_send: {{bus: body, id: 1, timeout: 30s}}
    teardown:
      - can_send: {{bus: body, id: 2, timeout: 30s}}
  - id: declared{PASSES}"
    )
}

#[test]
fn calls_with_the_lease_become_the_steps_of_a_reported_test() {
    let daemon = Daemon::start(QUIET_RIG);
    let it = Reporter::open(&daemon, json!({"planned": 3}));
    it.passes("again");
    it.passes("again");
    it.tell("begin_test", json!({"test_id": "answers"}));
    daemon.ok("uart_write", json!({"port": "console", "text": "ping\n", "lease": it.lease}));
    let pong = json!({"pattern": "pong", "within": "20ms", "lease": it.lease});
    daemon.client().fails("expect", pong, "expectation_failed");
    let wrong = it.arguments(json!({"test_id": "again", "status": "pass"}));
    daemon.client().fails("end_test", wrong, "invalid_argument");
    let of_another = json!({"run_id": it.run_id, "test_id": "answers", "status": "pass"});
    daemon.client().fails("end_test", of_another, "rig_leased");
    it.tell("end_test", json!({"test_id": "answers", "status": "fail", "errors": ["no answer"]}));

    let run = it.tell("close_run", json!({}));
    assert_eq!((&run["status"], &run["gate"]["passed"]), (&json!("completed"), &json!(false)));
    assert_eq!(statuses(&daemon, &run), json!(["pass", "pass", "fail"]));
    assert_eq!(column(&results(&daemon, &run), "iteration"), json!([1, 2, 1]));
    let told = daemon.ok("describe_failure", json!({"run_id": it.run_id, "test_id": "answers"}));
    for words in ["no answer", "pong", "ping", "run1_3"] {
        assert!(told.to_string().contains(words), "{words} is not in {told}");
    }
    assert_eq!(daemon.status()["lease"]["holder"], "pytest");
}

#[test]
fn an_open_run_ends_with_its_lease() {
    let daemon = Daemon::start(QUIET_RIG);
    let open = json!({"suite_name": "checks", "framework": "pytest"});
    daemon.client().fails("open_run", open, "invalid_argument");
    let it = Reporter::open(&daemon, json!({}));
    it.passes("first");
    it.tell("begin_test", json!({"test_id": "second"}));
    it.release();
    let run = finished(&daemon, &it.run_id);
    assert_eq!(
        (&run["status"], statuses(&daemon, &run)),
        (&json!("aborted"), json!(["pass", "error"]))
    );
    let late = it.arguments(json!({"test_id": "second", "status": "pass"}));
    daemon.client().fails("end_test", late, "interrupted");
    assert_eq!(it.tell("close_run", json!({}))["gate"]["passed"], false);
}

#[test]
fn a_run_that_is_closed_short_of_its_plan_does_not_pass() {
    let daemon = Daemon::start(QUIET_RIG);
    for (planned, passed) in [(1, true), (2, false)] {
        let it = Reporter::open(&daemon, json!({"planned": planned}));
        it.passes("only");
        assert_eq!(it.tell("close_run", json!({}))["gate"]["passed"], passed);
        it.release();
    }
}

#[test]
fn a_python_test_is_handed_over_between_its_setup_and_its_teardown() {
    let daemon = Daemon::start(QUIET_RIG);
    let it = Reporter::with_python(&daemon, "3600");
    let test = it.tell("next_test", json!({"wait": "50s"}))["test"].take();
    assert_eq!(
        test["call"],
        json!({"module": "checks.pump", "function": "test_flow", "params": {"least": 10}})
    );
    let since_setup = daemon.ok("can_read", json!({"bus": "body", "cursor": test["cursor"]}));
    assert_eq!(column(items(&since_setup["frames"]), "id"), json!([1]));
    it.tell("end_test", json!({"test_id": "scripted", "status": "blocked", "errors": ["no pump"]}));
    assert_eq!(it.tell("next_test", json!({"wait": "50s"}))["over"], true);
    assert_eq!(statuses(&daemon, &finished(&daemon, &it.run_id)), json!(["blocked", "pass"]));
    assert_eq!(ids_sent(&daemon), json!([1, 2]));
}

#[test]
fn a_python_test_that_hangs_fails() {
    let daemon = Daemon::start(QUIET_RIG);
    let it = Reporter::with_python(&daemon, "0.01");
    it.tell("next_test", json!({"wait": "50s"}));
    assert_eq!(statuses(&daemon, &finished(&daemon, &it.run_id)), json!(["fail", "pass"]));
}

#[test]
fn a_python_test_is_torn_down_when_its_client_leaves_and_blocked_with_none() {
    let daemon = Daemon::start(QUIET_RIG);
    let it = Reporter::with_python(&daemon, "3600");
    it.tell("next_test", json!({"wait": "50s"}));
    it.release();
    assert_eq!(finished(&daemon, &it.run_id)["status"], "cancelled");
    assert_eq!((ids_sent(&daemon), &daemon.status()["lease"]), (json!([1, 2]), &json!(null)));

    let run = run_through(&daemon, suite(&mixed("1"), json!({})));
    assert_eq!(
        (statuses(&daemon, &run), &run["gate"]["passed"]),
        (json!(["blocked", "pass"]), &json!(false))
    );
}
