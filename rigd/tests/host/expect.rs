//! `expect` on a live rig. The rules themselves are tested in libs/suite.

use rigd_testkit::{Daemon, items, run};
use serde_json::json;

use crate::support::lease;

#[test]
fn a_stimulus_is_judged_from_its_own_time_however_late_the_question_comes() {
    let daemon = Daemon::demo();
    daemon.ok("signal_set", json!({"signal": "Demand", "value": 0}));
    daemon.ok("expect", json!({"signal": "Pressure", "equals": 0, "within": "30s"}));
    let cursor =
        daemon.ok("signal_set", json!({"signal": "Demand", "value": 80}))["cursor"].clone();
    let reached = daemon.ok("expect", json!({"signal": "Pressure", "min": 75, "within": "30s"}));
    // The pump needs 75 ms.
    assert!(reached["elapsed"].as_f64().unwrap() > 0.075, "{reached}");

    let too_soon = json!({"signal": "Pressure", "min": 75, "within": "50ms", "cursor": cursor});
    let failed = daemon.client().call("expect", too_soon);
    assert_eq!(
        (&failed["error_type"], &failed["verdict"]),
        (&json!("expectation_failed"), &json!("fail"))
    );
    assert_eq!(failed["from"], reached["from"]);
}

#[test]
fn only_frames_newer_than_the_stimulus_count_and_the_rigs_own_only_when_asked() {
    let daemon = Daemon::demo();
    let send = |mode| {
        daemon.ok("can_send", json!({"bus": "can0", "message": "Lamp", "signals": {"Mode": mode}}))
    };
    let is = |mode, own| {
        let arguments =
            json!({"signal": "Lamp.Mode", "equals": mode, "own": own, "within": "100ms"});
        let mut arguments = arguments;
        arguments["cursor"] = send("Blink")["cursor"].clone();
        daemon.client().call("expect", arguments)["ok"] == true
    };
    send("On");
    assert_eq!([is("On", true), is("Blink", false), is("Blink", true)], [false, false, true]);
}

#[test]
fn an_answer_that_came_before_the_question_is_found_and_the_command_exits_by_the_verdict() {
    let daemon = Daemon::demo();
    daemon.ok("uart_read", json!({"port": "console", "until": "ready", "wait": "30s"}));
    daemon.ok("uart_write", json!({"port": "console", "text": "version\n"}));
    run(daemon.hilctl().args(["expect", "--pattern", r"firmware 1\.0\.0", "--within", "1m"]))
        .success();
    let again = run(daemon.hilctl().args(["expect", "--pattern", "firmware", "--within", "50ms"]));
    assert_eq!(again.code, Some(1));
}

#[test]
fn an_ended_lease_passes_nothing() {
    let daemon = Daemon::demo();
    let silence = |more: (&str, &str)| json!({"id": "0x555", "silence": "10ms", more.0: more.1});
    let token = lease(&daemon, "a test", "1m");
    daemon.ok("expect", silence(("lease", &token)));
    daemon.ok("lease_release", json!({"lease": token}));
    assert_eq!(
        daemon.client().call("expect", silence(("lease", &token)))["error_type"],
        "lease_expired"
    );
}

#[test]
fn samples_come_whole_and_in_pages() {
    let daemon = Daemon::demo();
    let first = daemon
        .ok("signal_samples", json!({"signal": "BrakeStatus.Counter", "wait": "30s", "limit": 1}));
    let next = json!({"signal": "BrakeStatus.Counter", "wait": "30s", "cursor": first["cursor"]});
    let counter = |page: &serde_json::Value| items(&page["samples"])[0]["value"].as_u64().unwrap();
    assert_eq!(counter(&daemon.ok("signal_samples", next)), (counter(&first) + 1) % 256);
}

#[test]
fn a_step_neither_misses_its_own_answer_nor_passes_on_an_earlier_one() {
    let daemon = Daemon::demo();
    daemon.ok("uart_read", json!({"port": "console", "until": "ready", "wait": "30s"}));
    for steps in [
        json!([{"uart_read": {"port": "console", "until": "ready", "wait": "50ms"}}]),
        json!([
            {"can_send": {"bus": "can0", "id": "0x7E0", "data": "023e000000000000"}},
            {"expect": {"id": "0x7E8", "never": "200ms"}},
        ]),
    ] {
        let run =
            daemon.ok("run_test_suite", json!({"steps": steps, "clock": "real", "wait": "1m"}));
        assert_eq!(run["failed"], 1, "{steps}");
    }
}

#[test]
fn the_time_before_the_first_recording_is_no_silence() {
    let daemon = Daemon::demo();
    for absence in [
        json!({"message": "BrakeStatus", "silence": "1s", "since": "1h"}),
        json!({"port": "console", "pattern": "ready", "never": "300ms", "since": "1h"}),
    ] {
        let reply = daemon.client().call("expect", absence);
        assert_eq!(reply["error_type"], "inconclusive", "{reply}");
        assert_eq!(reply["gaps"][0]["cause"], "daemon_down", "{reply}");
    }
}
