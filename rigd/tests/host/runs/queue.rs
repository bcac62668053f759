use rigd_testkit::{Daemon, column, float, items, text};
use serde_json::json;

use super::{finished, ids_sent, in_the_middle, short_suite, start, statuses, suite};
use crate::support::{QUIET_RIG, lease};

#[test]
fn runs_wait_for_the_lease_in_order_and_one_that_borrows_it_goes_first() {
    let daemon = Daemon::start(QUIET_RIG);
    let held = lease(&daemon, "a person", "5m");
    let queued = [(); 3].map(|()| start(&daemon, suite(&short_suite(), json!({}))));
    let status = daemon.wait_for_status("a queue", |it| items(&it["lease"]["queue"]).len() == 3);
    assert_eq!(column(items(&status["runs"]), "run_id"), json!(queued));
    let waiting = daemon.ok("get_run_summary", json!({"run_id": queued[0], "wait": "10ms"}));
    assert_eq!((&waiting["status"], &waiting["gate"]), (&json!("queued"), &json!(null)));
    assert!(text(&waiting["summary"]).contains("a person"), "{waiting}");

    let borrowing = start(&daemon, suite(&short_suite(), json!({"lease": held})));
    assert_eq!(finished(&daemon, &borrowing)["passed"], 1);
    daemon.ok("cancel_run", json!({"run_id": queued[1]}));
    let cancelled = finished(&daemon, &queued[1]);
    assert_eq!(
        (&cancelled["status"], &cancelled["started_at"]),
        (&json!("cancelled"), &json!(null))
    );

    daemon.ok("lease_release", json!({"lease": held}));
    let [first, last] = [&queued[0], &queued[2]].map(|id| finished(&daemon, id));
    assert_eq!([&first["passed"], &last["passed"]], [1, 1]);
    assert!(float(&first["started_at"]) < float(&last["started_at"]));
}

#[test]
fn a_run_gives_up_after_its_time_in_the_queue_and_the_queue_has_a_limit() {
    let daemon = Daemon::start(QUIET_RIG);
    lease(&daemon, "a person", "5m");
    let run = finished(&daemon, &start(&daemon, suite(&short_suite(), json!({"queue": "10ms"}))));
    assert_eq!((&run["status"], &run["gate"]["passed"]), (&json!("aborted"), &json!(false)));
    assert!(text(&run["problem"]).contains("a person"), "{run}");

    let mut client = daemon.client();
    for _ in 0..64 {
        client.ok("run_test_suite", suite(&short_suite(), json!({})));
    }
    client.fails("run_test_suite", suite(&short_suite(), json!({})), "too_many_jobs");
}

#[test]
fn nobody_else_drives_during_a_run() {
    let daemon = Daemon::start(QUIET_RIG);
    let id = in_the_middle(&daemon, json!({}));
    daemon.client().fails("can_send", json!({"bus": "body", "id": 9}), "rig_leased");
    let run = daemon.ok("get_run_summary", json!({"run_id": id}));
    assert_eq!(
        [&run["current"], &run["total"], &run["planned"]],
        [&json!("long/long"), &json!(1), &json!(3)]
    );
    let shown = rigd_testkit::run(daemon.hilctl().arg("status")).success();
    assert!(shown.contains("long: long/long"), "{shown}");
}

#[test]
fn a_borrowed_lease_is_kept_until_the_teardown_is_done() {
    let daemon = Daemon::start(QUIET_RIG);
    let held = lease(&daemon, "me", "5m");
    let id = in_the_middle(&daemon, json!({"lease": held}));
    let behind = start(&daemon, suite(&short_suite(), json!({"lease": held})));
    daemon.ok("lease_release", json!({"lease": held}));
    assert_eq!(column(items(&daemon.status()["runs"]), "status"), json!(["running", "queued"]));

    daemon.ok("cancel_run", json!({"run_id": id}));
    assert_eq!(statuses(&daemon, &finished(&daemon, &behind)), json!(["pass"]));
    assert_eq!((ids_sent(&daemon), &daemon.status()["lease"]), (json!([1, 2]), &json!(null)));
}

#[test]
fn a_run_renews_the_lease_that_it_has_borrowed() {
    let daemon = Daemon::start(QUIET_RIG);
    let held = lease(&daemon, "me", "3s");
    in_the_middle(&daemon, json!({"lease": held}));
    let status = daemon.wait_for_status("the lease to outlive its ttl", |status| {
        status["lease"].is_null() || float(&status["lease"]["held_for"]) > 3.2
    });
    assert_eq!(status["runs"][0]["status"], "running", "{status}");
}
