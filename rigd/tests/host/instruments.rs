//! The SCPI driver, against a simulator on loopback TCP and on pseudo-terminals.

mod models;
mod profiles;
mod rig_files;
mod simulator;

use rigd_testkit::{Daemon, items, run, text, wait_until};
use serde_json::{Value, json};

use self::simulator::{IDENTITY, Quirk, Simulator, Wire};
use crate::support::{events, lease};

fn set(channel: &str, value: impl Into<Value>) -> Value {
    json!({"channel": channel, "value": value.into()})
}

fn read(channel: &str) -> Value {
    json!({"channel": channel})
}

/// The supply `psu`. It is not polled unless `more` says so.
fn supply(wire: Wire, more: &str) -> (Simulator, Daemon) {
    let simulator = Simulator::start(wire);
    let poll = if more.contains("poll") { "" } else { "poll = '60s'" };
    let daemon = Daemon::start(&format!(
        "permissions = {{ channel_write = true, fault_inject = true }}
        [instrument.psu]
        profile = 'supply'
        calibrated = 2026-03-01
        channels.voltage = {{ max = 14, safe = 12 }}
        channels.current_limit.safe = 1.5
        channels.ovp.safe = 15
        {}\n{poll}\n{more}",
        simulator.place
    ));
    (simulator, daemon)
}

fn fails(daemon: &Daemon, tool: &str, arguments: Value, error_type: &str) -> String {
    text(&daemon.client().fails(tool, arguments, error_type)["summary"]).to_owned()
}

#[test]
fn a_supply_is_set_and_read_back_before_it_comes_on_and_goes_off_with_the_lease() {
    for wire in [Wire::Tcp, Wire::Serial] {
        let (psu, daemon) = supply(wire, "");
        let token = lease(&daemon, "a test", "5m");
        psu.put("VOLT", "48");
        psu.put("VOLT:PROT:TRIP", "1");
        psu.instrument.lock().heard.clear();
        daemon.ok("channel_set", json!({"channel": "psu.on", "value": true, "lease": token}));
        let heard = psu.instrument.lock().heard.join(";");
        let expected = "CURR 1.5;CURR?;VOLT:PROT 15;VOLT:PROT?;VOLT:PROT:STAT ON;VOLT:PROT:STAT?;\
                        VOLT 12;VOLT?;VOLT:PROT:TRIP?;VOLT:PROT:CLE;OUTP ON;OUTP?;";
        assert_eq!(heard + ";", expected.replace(';', ";SYST:ERR?;"), "{wire:?}");
        daemon.ok("lease_release", json!({"lease": token}));
        assert_eq!(psu.value("OUTP"), "OFF");
    }
}

#[test]
fn a_supply_stays_off_if_a_setting_does_not_read_back() {
    let (psu, daemon) = supply(Wire::Tcp, "");
    psu.put("VOLT", "48");
    psu.misbehave("VOLT 12", Quirk::Ignore);
    let summary = fails(&daemon, "channel_set", set("psu.on", true), "instrument_error");
    assert!(summary.contains("reads back as 48"), "{summary}");
    assert!(!psu.instrument.lock().heard.contains(&"OUTP ON".to_owned()));
}

#[test]
fn a_supply_that_is_seen_past_its_bounds_is_switched_off() {
    let (psu, daemon) = supply(Wire::Tcp, "");
    daemon.ok("channel_set", set("psu.on", true));
    psu.put("VOLT", "48");
    psu.misbehave("VOLT 5", Quirk::Ignore);
    let summary = fails(&daemon, "channel_set", set("psu.voltage", 5), "instrument_error");
    assert!(summary.contains("so psu.on was switched off"), "{summary}");
    assert_eq!(psu.value("OUTP"), "OFF");
}

#[test]
fn what_is_out_of_bounds_or_no_number_never_reaches_it() {
    let (psu, daemon) = supply(Wire::Tcp, "");
    psu.instrument.lock().heard.clear();
    for call in
        [set("psu.voltage", 48), set("psu.current_limit", 2), set("psu.voltage", "5;OUTP ON")]
    {
        fails(&daemon, "channel_set", call, "invalid_argument");
    }
    assert_eq!(psu.instrument.lock().heard, [""; 0]);
}

#[test]
fn errors_and_overloads_are_never_values() {
    for wire in [Wire::Tcp, Wire::Serial] {
        let (psu, daemon) = supply(wire, "");
        psu.misbehave("VOLT 13", Quirk::Refuse);
        let summary = fails(&daemon, "channel_set", set("psu.voltage", 13), "instrument_error");
        assert!(summary.contains("-222"), "{summary}");
        for odd in ["+9.9E+37", "-9.9E37", "9.91E37"] {
            psu.put("MEAS:CURR", odd);
            fails(&daemon, "channel_read", read("psu.current"), "no_value");
        }
        psu.put("MEAS:CURR", "+2.5E-01");
        let measured =
            daemon.ok("measure", json!({"channel": "psu.current", "limit": {"low": 0, "high": 1}}));
        assert_eq!(measured["value"], 0.25);
        assert_eq!(
            measured["instrument"],
            json!({"name": "psu", "identity": IDENTITY, "calibrated": "2026-03-01", "virtual": false})
        );
    }
}

#[test]
fn a_reply_that_is_missing_or_late_is_not_taken_for_the_next() {
    for wire in [Wire::Tcp, Wire::Serial] {
        let (psu, daemon) = supply(wire, "timeout = '1s'");
        daemon.ok("channel_set", set("psu.on", true));
        psu.put("MEAS:CURR", "0.5");
        psu.put("MEAS:VOLT", "11.9");
        for quirk in [Quirk::Ignore, Quirk::Late] {
            psu.misbehave("MEAS:CURR?", quirk);
            fails(&daemon, "channel_read", read("psu.current"), "instrument_timeout");
            assert_eq!(daemon.ok("channel_read", read("psu.measured_voltage"))["value"], 11.9);
        }
        psu.behave();
        psu.put("MEAS:CURR", "0.5\n0.6");
        fails(&daemon, "channel_read", read("psu.current"), "instrument_error");
        assert_eq!(daemon.ok("channel_read", read("psu.on"))["value"], true);
    }
}

#[test]
fn a_dropped_connection_fails_the_call_and_comes_back_safe() {
    let (psu, daemon) = supply(Wire::Tcp, "");
    daemon.ok("channel_set", set("psu.on", true));
    psu.misbehave("MEAS:CURR?", Quirk::HangUp);
    fails(&daemon, "channel_read", read("psu.current"), "instrument_unavailable");
    wait_until("the supply to be switched off", || psu.value("OUTP") == "OFF");
    assert_eq!(daemon.ok("channel_read", read("psu.on"))["value"], false);
    assert!(events(&daemon, "gap").iter().any(|gap| gap["resource"] == "psu.current"));
}

#[test]
fn a_supply_that_is_lost_while_on_is_a_standing_error() {
    let may_be_on = |status: &Value| text(&status["summary"]).contains("not confirmed off");
    for wire in [Wire::Tcp, Wire::Serial] {
        let (psu, daemon) = supply(wire, "");
        daemon.ok("channel_set", set("psu.on", true));
        psu.unplug(true);
        daemon.wait_for_status("the loss", may_be_on);
        assert_eq!(
            daemon.ok("discover_instruments", json!({}))["instruments"][0]["connected"],
            false
        );
        if wire == Wire::Tcp {
            psu.unplug(false);
            daemon.wait_for_status("its return", |status| !may_be_on(status));
            assert_eq!(psu.value("OUTP"), "OFF");
        }
    }
}

#[test]
fn a_switch_off_that_is_not_confirmed_stands_until_one_is() {
    let (psu, daemon) = supply(Wire::Tcp, "");
    run(daemon.hilctl().args(["power", "on"])).success();
    psu.misbehave("OUTP OFF", Quirk::Ignore);
    fails(&daemon, "channel_set", set("psu.on", false), "safe_state_failed");
    daemon.ok("channel_read", read("psu.current"));
    assert!(text(&daemon.status()["summary"]).contains("psu.on is not confirmed off"));
    psu.behave();
    daemon.ok("rig_stop", json!({}));
    assert!(items(&daemon.status()["channels"]).iter().all(|it| it["problem"].is_null()));
}

#[test]
fn current_and_trips_reach_the_timeline_unasked() {
    let (psu, daemon) = supply(Wire::Tcp, "poll = '10ms'");
    daemon.ok("channel_set", set("psu.on", true));
    for (header, answer, channel, value) in [
        ("MEAS:CURR", "0.75", "psu.current", json!(0.75)),
        ("VOLT:PROT:TRIP", "1", "psu.ovp_tripped", json!(true)),
        ("OUTP", "0", "psu.on", json!(false)),
    ] {
        psu.put(header, answer);
        let is_it = |it: &Value| {
            it["origin"] == "device" && it["value"] == value && it.to_string().contains(channel)
        };
        wait_until(channel, || events(&daemon, "channel").iter().any(is_it));
    }
}

#[test]
fn a_supply_takes_the_faults_of_a_rail() {
    let (psu, daemon) = supply(Wire::Tcp, "");
    daemon.ok("channel_set", set("psu.on", true));
    daemon.ok("fault_inject", json!({"fault": "voltage_drop", "value": 6, "duration": "1m"}));
    daemon.ok("fault_inject", json!({"fault": "power_cycle", "duration": "1m"}));
    assert_eq!([psu.value("VOLT"), psu.value("OUTP")], ["6", "OFF"]);
    daemon.ok("fault_clear", json!({}));
    assert_eq!([psu.value("VOLT"), psu.value("OUTP")], ["12", "ON"]);
}

#[test]
fn another_instrument_than_expected_gets_no_command() {
    let (psu, daemon) = supply(Wire::Tcp, "identity = 'SN43'");
    let summary = fails(&daemon, "channel_set", set("psu.on", true), "instrument_unavailable");
    assert!(summary.contains(IDENTITY), "{summary}");
    assert!(psu.instrument.lock().heard.iter().all(|line| line.ends_with('?')));
}
