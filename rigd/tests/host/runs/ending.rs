//! Runs that do not reach their end.

use rigd_testkit::{Daemon, text, wait_until};
use serde_json::{Value, json};

use super::{braking, finished, ids_sent, in_the_middle, short_suite, start, statuses, suite};
use crate::support::{QUIET_RIG, lease};

/// The run of `in_the_middle` has ended as `status`, with the first result kept.
#[track_caller]
fn assert_cut_short(daemon: &Daemon, id: &str, status: &str, because: &str) -> Value {
    let run = finished(daemon, id);
    assert_eq!((&run["status"], &run["gate"]["passed"]), (&json!(status), &json!(false)), "{run}");
    assert!(text(&run["problem"]).contains(because), "{run}");
    assert_eq!(daemon.status()["lease"], json!(null));
    statuses(daemon, &run)
}

#[test]
fn a_cancelled_run_tears_down() {
    let daemon = Daemon::start(QUIET_RIG);
    let id = in_the_middle(&daemon, json!({}));
    daemon.ok("cancel_run", json!({"run_id": id}));
    assert_eq!(
        assert_cut_short(&daemon, &id, "cancelled", "cancelled it"),
        json!(["pass", "error"])
    );
    assert_eq!(ids_sent(&daemon), json!([1, 2]));
    let again = daemon.ok("cancel_run", json!({"run_id": id}));
    assert!(text(&again["summary"]).contains("nothing was done"), "{again}");
    daemon.client().fails("cancel_run", json!({"run_id": "99"}), "not_found");
}

#[test]
fn a_simulated_run_can_be_cancelled() {
    let daemon = Daemon::demo();
    let id = start(&daemon, json!({"steps": braking("1s"), "repeat": 1_000_000}));
    wait_until("a result", || daemon.ok("get_run_summary", json!({"run_id": id}))["total"] != 0);
    daemon.ok("cancel_run", json!({"run_id": id}));
    assert_eq!(finished(&daemon, &id)["status"], "cancelled");
}

#[test]
fn a_run_tears_down_when_rigd_is_stopped() {
    let mut daemon = Daemon::start(QUIET_RIG);
    let id = in_the_middle(&daemon, json!({}));
    let queued = start(&daemon, suite(&short_suite(), json!({})));
    daemon.restart();
    assert_eq!(assert_cut_short(&daemon, &id, "interrupted", "stopped"), json!(["pass", "error"]));
    assert_eq!(assert_cut_short(&daemon, &queued, "interrupted", "stopped"), json!([]));
    assert_eq!(ids_sent(&daemon), json!([1, 2]));
}

#[test]
fn a_killed_rigd_loses_no_finished_result() {
    let mut daemon = Daemon::start(QUIET_RIG);
    let id = in_the_middle(&daemon, json!({}));
    daemon.process.kill();
    daemon.restart();
    assert_eq!(assert_cut_short(&daemon, &id, "interrupted", "killed"), json!(["pass"]));
    let kept = daemon.ok("capture_export", json!({"capture": "run1_1", "format": "jsonl"}));
    assert!(text(&kept["content"]).contains("ping"), "{kept}");
}

#[test]
fn after_an_emergency_stop_no_run_drives() {
    let daemon = Daemon::start(QUIET_RIG);
    let id = in_the_middle(&daemon, json!({}));
    let queued = start(&daemon, suite(&short_suite(), json!({})));
    daemon.ok("rig_stop", json!({}));
    assert_eq!(assert_cut_short(&daemon, &id, "aborted", "rig_stop"), json!(["pass", "error"]));
    assert_eq!(assert_cut_short(&daemon, &queued, "aborted", "rig_stop"), json!([]));
    assert_eq!(ids_sent(&daemon), json!([1]));
}

#[test]
fn a_broken_lease_aborts_its_run() {
    let daemon = Daemon::start(&QUIET_RIG.replace("can_write", "lease_break = true, can_write"));
    let id = in_the_middle(&daemon, json!({}));
    daemon.ok("lease_break", json!({"reason": "smoke"}));
    assert_eq!(assert_cut_short(&daemon, &id, "aborted", "smoke"), json!(["pass", "error"]));
    assert_eq!(ids_sent(&daemon), json!([1]));
}

#[test]
fn a_run_that_cannot_leave_the_rig_safe_does_not_pass() {
    let sticks = "power.ecu = { driver = 'command', on = ['touch', 'stuck'], off = ['test', '!', '-e', 'stuck'] }";
    let rig = QUIET_RIG.replace("can_write", "channel_write = true, can_write") + sticks;
    let steps = json!([
        {"channel_set": {"channel": "ecu.on", "value": true}},
        {"expect": {"bus": "body", "silence": "1ms"}},
    ]);
    for borrows in [false, true] {
        let daemon = Daemon::start(&rig);
        let lease = borrows.then(|| lease(&daemon, "me", "5m"));
        let run = finished(&daemon, &start(&daemon, json!({"steps": steps, "lease": lease})));
        assert_eq!((&run["passed"], &run["status"]), (&json!(1), &json!("aborted")), "{run}");
        assert!(text(&run["problem"]).contains("may not be safe"), "{run}");
    }
}
