//! What may be set, and what the restbus may send.

use std::fs;

use rigd_testkit::{Bench, Daemon, column, items, text};
use serde_json::{Value, json};

use crate::support::{adapter_rig, bridge_requests, mock_bridge};

fn set(channel: &str, value: f64) -> Value {
    json!({"channel": channel, "value": value})
}

fn methods(daemon: &Daemon) -> Value {
    column(&bridge_requests(daemon), "method")
}

#[test]
fn a_number_can_be_set_only_with_the_owners_bounds_and_a_safe_value() {
    let daemon = Daemon::start(&format!(
        "permissions.channel_write = true
        adapter.box.command = {}
        adapter.box.channels = {{ bare = {{}}, unsafe = {{ min = 0, max = 1 }}, open = {{ min = 0, safe = 0 }} }}
        instrument.wide = {{ driver = 'virtual', profile = 'load' }}
        instrument.load = {{ driver = 'virtual', profile = 'load', channels.current.max = 2 }}",
        mock_bridge()
    ));
    let mut client = daemon.client();
    for (channel, missing) in [
        ("box.bare", ": min, max, safe"),
        ("box.unsafe", ": safe"),
        ("box.open", ": max"),
        ("wide.current", ": max"),
    ] {
        let refusal = client.fails("channel_set", set(channel, 1.0), "permission_denied");
        assert!(text(&refusal["likely_causes"][0]).ends_with(missing), "{refusal}");
    }
    client.fails("channel_set", set("load.current", 2.5), "invalid_argument");
    client.ok("channel_set", set("load.current", 2.0));
    assert!(bridge_requests(&daemon).iter().all(|request| request["params"]["value"] != 1.0));
}

#[test]
fn the_safe_state_restarts_an_unbounded_adapter_that_was_driven() {
    let daemon = Daemon::start(&format!(
        "permissions.channel_write = true
        adapter.box = {{ command = {}, unbounded = true, channels.level = {{}} }}",
        mock_bridge()
    ));
    let mut client = daemon.client();
    client.ok("rig_stop", json!({}));
    client.ok("channel_set", set("box.level", 1e9));
    client.ok("rig_stop", json!({}));
    assert_eq!(methods(&daemon), json!(["open", "set_value", "close", "open"]));
    assert_eq!(daemon.status()["channels"][0]["value"], Value::Null);
}

#[test]
fn stopping_one_fault_of_an_adapter_leaves_the_other_applied() {
    let daemon = Daemon::start(&adapter_rig());
    let kept =
        daemon.ok("fault_inject", json!({"fault": "open", "channel": "level"}))["job"].take();
    let ended = daemon.ok("fault_inject", json!({"fault": "open"}))["job"].take();
    assert_eq!(daemon.ok("job_stop", json!({"job": ended}))["stopped"], json!([ended]));
    assert_eq!(column(items(&daemon.status()["jobs"]), "id"), json!([kept]));
    let last = bridge_requests(&daemon).pop().unwrap();
    assert_eq!(last["method"], "inject_fault");
    assert_eq!(last["params"], json!({"fault": "open", "channel": "level"}));
}

const DBC: &str = r#"
BO_ 256 Own: 8 Body
 SG_ A : 0|8@1+ (1,0) [0|0] "" Dut
BO_ 257 Shared: 8 Body
BO_ 258 Unowned: 8 Vector__XXX
BO_ 259 Other: 8 Wheels
BO_ 2016 Request: 8 Body
 SG_ Byte : 0|8@1+ (1,0) [0|0] "" Dut
BO_TX_BU_ 257 : Body,Dut;
BO_TX_BU_ 258 : Variant Dut;
"#;

fn restbus_rig(more: &str) -> Daemon {
    let bench = Bench::new(&format!(
        "can.body = {{ driver = 'virtual', bitrate = 125000, dbc = ['body.dbc'] }}
        uds.dut = {{ request_id = 0x7e0, response_id = 0x7e8 }}
        permissions = {{ can_write = true, fault_inject = true, channel_write = ['fan'] }}
        power.ecu = {{ driver = 'virtual', safe = true }}
        power.fan = {{ driver = 'virtual', safe = true }}
        {more}"
    ));
    fs::write(bench.path("body.dbc"), DBC).unwrap();
    bench.start()
}

#[test]
fn the_restbus_sends_nothing_of_the_device_and_no_diagnostic_request() {
    let daemon = restbus_rig("");
    let mut client = daemon.client();
    let started = client.ok("sim_start", json!({"all_but": ["Dut"], "period": "1s"}));
    assert_eq!(started["messages"], json!(["Own", "Other"]));
    client.fails("sim_start", json!({"message": "Request"}), "permission_denied");
    client.fails("signal_set", json!({"signal": "Byte", "value": 2}), "permission_denied");
}

#[test]
fn the_restbus_refuses_a_load_that_the_bus_cannot_carry() {
    let daemon = restbus_rig("");
    // A frame of 8 bytes takes about 1 ms at this bitrate.
    daemon.ok("sim_start", json!({"message": "Own", "period": "1500us"}));
    let more = json!({"message": "Other", "period": "2ms"});
    let refusal = daemon.client().fails("sim_start", more, "invalid_argument");
    assert!(text(&refusal["summary"]).contains("cannot carry"), "{refusal}");
    daemon.ok("sim_start", json!({"message": "Other", "period": "10ms"}));
}

#[test]
fn a_fault_on_an_output_needs_the_right_to_set_it() {
    let daemon = restbus_rig("callers.robot.permissions.fault_inject = true");
    let cycle = |rail: &str| json!({"fault": "power_cycle", "channel": rail});
    daemon.client().fails("fault_inject", cycle("ecu"), "permission_denied");
    daemon.ok("fault_inject", cycle("fan"));

    daemon.ok("sim_start", json!({"message": "Own"}));
    let stuck = json!({"fault": "stuck_signal", "signal": "Own.A", "value": 255});
    super::named(&daemon, "robot").fails("fault_inject", stuck.clone(), "permission_denied");
    daemon.ok("fault_inject", stuck);
}
