//! Where each step is judged from, and which tests prove nothing.

use rigd_api::runs::Status::{self, Error, Fail, Pass};
use rigd_suite::plan::Test;
use serde_json::{Value, json};

use crate::running::{demand, run, state, statuses, steps, test};

fn status_of(list: Value) -> Status {
    run(vec![test("t", list)])[0].status
}

fn volts(value: u32) -> Value {
    json!({"channel_set": {"channel": "ecu.voltage", "value": value}})
}

fn never(pattern: &str) -> Value {
    json!({"expect": {"pattern": pattern, "never": "200ms"}})
}

#[test]
fn no_sleep_and_no_other_rule_hides_text_or_a_frame_from_never() {
    let request = json!({"can_send": {"bus": "can0", "id": "0x7E0", "data": "023e000000000000"}});
    let no_answer = json!({"expect": {"id": "0x7E8", "never": "50ms"}});
    let cycle = json!({"expect": {"message": "BrakeStatus", "cycle_time": true}});
    for between in [json!({"sleep": "100ms"}), cycle, never("panic")] {
        assert_eq!(status_of(json!([volts(8), between, never("low voltage")])), Fail, "{between}");
        assert_eq!(status_of(json!([request, between, no_answer])), Fail, "{between}");
    }
}

#[test]
fn never_goes_on_from_where_its_own_subject_was_judged() {
    // The first status line comes between the two.
    let between = json!({"expect": {"message": "BrakeStatus", "holds": "1s"}});
    assert_eq!(status_of(json!([never("status"), between, never("status")])), Fail);
    assert_eq!(status_of(json!([never("status"), never("status")])), Pass);
}

#[test]
fn only_a_sleep_lets_a_signal_settle_for_never() {
    let low = json!({"expect": {"signal": "Pressure", "max": 70, "never": "100ms"}});
    let cycle = json!({"expect": {"message": "EngineData", "cycle_time": true}});
    assert_eq!(status_of(json!([demand(80), cycle, low])), Fail);
    assert_eq!(status_of(json!([demand(80), {"sleep": "400ms"}, low])), Pass);
}

#[test]
fn a_sleep_lets_a_device_fall_silent() {
    let silence = json!({"expect": {"id": "0x7E8", "silence": "50ms"}});
    let request = json!({"can_send": {"bus": "can0", "id": "0x7E0", "data": "023e000000000000"}});
    assert_eq!(status_of(json!([request, silence])), Fail);
    assert_eq!(status_of(json!([request, {"sleep": "100ms"}, silence])), Pass);
}

#[test]
fn absences_alone_need_a_sign_of_life() {
    let silence = json!({"expect": {"message": "BrakeStatus", "silence": "100ms"}});
    let no_status = json!({"expect": {"message": "BrakeStatus", "never": "100ms"}});
    assert_eq!(status_of(json!([volts(5), never("panic")])), Error);
    assert_eq!(status_of(json!([volts(5), demand(1), no_status])), Error);
    assert_eq!(status_of(json!([never("panic"), volts(5), never("panic")])), Error);
    assert_eq!(status_of(json!([volts(10), never("panic")])), Pass);
    assert_eq!(status_of(json!([volts(5), silence, never("panic")])), Pass);

    // Neither what a setup has seen nor what a teardown brings back speaks for the steps.
    let framed = Test {
        setup: steps(json!([demand(1), state("Active", "1s")])),
        teardown: steps(json!([volts(12), {"expect": {"pattern": "ready"}}])),
        ..test("framed", json!([volts(5), never("panic")]))
    };
    let results = run(vec![framed]);
    assert_eq!(statuses(&results), [Error]);
    assert!(results[0].reason.as_ref().unwrap().contains("`silence`"));
}

#[test]
fn the_time_before_a_simulation_is_no_silence() {
    let silence = json!({"expect": {"id": "0x555", "silence": "1s", "since": "1h"}});
    assert_eq!(status_of(json!([silence])), Error);
}

#[test]
fn a_session_whose_ecu_stays_silent_is_given_up() {
    let after = |outage: &str| {
        status_of(json!([
            {"uds_request": {"session": "extended", "keep_alive": true}},
            volts(5),
            {"sleep": outage},
            volts(12),
            {"expect": {"id": "0x7E0", "own": true, "within": "10s"}},
        ]))
    };
    assert_eq!([after("100ms"), after("10s")], [Pass, Fail]);
}
