//! Rails, lines, and the channels and faults of adapters.

use std::fs;

use rigd_testkit::{Daemon, column, float, hilctl, items, run, text, wait_until, workspace};
use serde_json::{Value, json};

use crate::support::{FILE_RAIL, adapter_rig, bridge_requests, events, rail};

fn set(channel: &str, value: impl Into<Value>) -> Value {
    json!({"channel": channel, "value": value.into()})
}

#[test]
fn every_change_is_on_the_timeline_and_in_the_recording() {
    let status = "power.ecu.status = ['grep', '-qx', 'on', 'rail']\n";
    let mut daemon =
        Daemon::start(&format!("{FILE_RAIL}{status}permissions.channel_write = ['ecu']"));
    for value in [json!(true), json!(0), json!("ON")] {
        daemon.ok("channel_set", set("ecu.on", value));
    }
    daemon.client().fails("channel_set", set("ecu.on", 2), "invalid_argument");
    fs::write(daemon.bench.path("rail"), "off").unwrap();
    for _ in 0..2 {
        assert_eq!(daemon.ok("channel_read", json!({"channel": "ecu.on"}))["value"], false);
    }
    let changes = events(&daemon, "channel");
    assert_eq!(column(&changes, "value"), json!([false, true, false, true, false]));
    assert_eq!(column(&changes, "origin"), json!(["rig", "rig", "rig", "rig", "device"]));
    daemon.restart();
    assert_eq!(events(&daemon, "channel")[..5], changes);
}

#[test]
fn a_command_that_fails_hangs_or_is_missing_is_named() {
    let daemon = Daemon::start(
        "permissions.channel_write = true
        [power]
        fails = { driver = 'command', off = ['true'], on = ['sh', '-c', 'echo no hub >&2; exit 4'] }
        hangs = { driver = 'command', off = ['true'], on = ['sleep', '1000'], timeout = '2s' }
        missing = { driver = 'command', off = ['true'], on = ['./absent'] }",
    );
    for (rail, said) in [("fails.on", "no hub"), ("hangs.on", "killed"), ("missing.on", "No such")]
    {
        let failure = daemon.client().fails("channel_set", set(rail, true), "command_failed");
        assert!(text(&failure["summary"]).contains(said), "{failure}");
        daemon.client().fails("channel_read", json!({"channel": rail}), "value_unknown");
    }
}

#[test]
fn an_absent_gpio_chip_is_an_error_and_a_gap() {
    let rig = "gpio.boot = { chip = '/nonexistent/gpiochip0', line = 3 }\npermissions.channel_write = true";
    let daemon = Daemon::start(rig);
    daemon.client().fails("channel_set", set("boot", true), "gpio_unavailable");
    let status = daemon.status();
    assert!(text(&status["channels"][0]["problem"]["what"]).contains("line 3"), "{status}");
    assert_eq!(column(items(&status["gaps"]), "resource"), json!(["boot"]));
}

#[test]
fn a_reload_leaves_an_unchanged_rail_and_makes_a_removed_one_safe() {
    let rig = format!("{FILE_RAIL}permissions.channel_write = true\n");
    let mut daemon = Daemon::start(&rig);
    daemon.ok("channel_set", set("ecu.on", true));
    for (file, channels, level) in [
        (rig + "gpio.boot.driver = 'virtual'", json!(["boot", "ecu.on"]), "on"),
        ("gpio.boot.driver = 'virtual'".to_owned(), json!(["boot"]), "off"),
    ] {
        fs::write(daemon.bench.path("rig.toml"), file).unwrap();
        daemon.process.hang_up();
        daemon
            .wait_for_status("the reload", |it| column(items(&it["channels"]), "name") == channels);
        assert_eq!(rail(&daemon), level);
    }
}

#[test]
#[ignore = "needs Python"]
fn only_what_the_rig_file_lists_and_bounds_reaches_an_adapter() {
    let daemon = Daemon::start(&adapter_rig());
    let opening = bridge_requests(&daemon);
    assert_eq!(column(&opening, "id"), json!([1, 2, 3]));
    assert_eq!(
        opening[0]["params"],
        json!({"channels": ["level", "sense"], "faults": ["open", "short"]})
    );
    let mut client = daemon.client();
    for (tool, arguments, error_type) in [
        ("channel_set", set("box.level", 1e9), "invalid_argument"),
        ("channel_set", set("box.level", -0.001), "invalid_argument"),
        ("channel_set", set("box.level", "NaN"), "invalid_argument"),
        ("channel_set", set("box.level", true), "invalid_argument"),
        (
            "channel_set",
            json!({"channel": "box.level", "value": 5, "unit": "mV"}),
            "invalid_argument",
        ),
        ("channel_set", set("box.sense", 1), "permission_denied"),
        ("channel_set", set("box.other", 1), "unknown_resource"),
        ("channel_read", json!({"channel": "box.other"}), "unknown_resource"),
        ("fault_inject", json!({"fault": "melt"}), "unknown_resource"),
        ("fault_inject", json!({"fault": "open", "channel": "other"}), "unknown_resource"),
    ] {
        client.fails(tool, arguments, error_type);
    }
    assert_eq!(bridge_requests(&daemon), opening);

    let typed = serde_json::from_str(r#"{"channel": "box.level", "value": 1.20e1}"#).unwrap();
    assert_eq!(client.ok("channel_set", typed)["summary"], "box.level is 12 V");
    let sent = bridge_requests(&daemon).pop().unwrap();
    assert_eq!(sent["params"], json!({"channel": "level", "value": 12.0, "unit": "V"}));
    assert_eq!(client.ok("channel_read", json!({"channel": "box.sense"}))["value"], 0.5);
}

#[test]
#[ignore = "needs Python"]
fn a_timed_fault_ends_by_itself_and_leaves_the_others() {
    let daemon = Daemon::start(&adapter_rig());
    let lasting = daemon.ok("fault_inject", json!({"fault": "short", "channel": "box.level"}));
    daemon.ok("fault_inject", json!({"fault": "open", "duration": "10ms"}));
    wait_until("the fault to end", || items(&daemon.status()["jobs"]).len() == 1);
    assert_eq!(bridge_requests(&daemon).pop().unwrap()["params"], json!({"fault": "open"}));
    assert_eq!(events(&daemon, "action").pop().unwrap()["caller"], "rigd");
    assert_eq!(daemon.ok("fault_clear", json!({}))["cleared"], json!([lasting["job"]]));
}

#[test]
#[ignore = "needs Python"]
fn the_ntc_simulator_follows_its_temperature_and_its_faults() {
    let script = r#"read_ohms() { "$0" --json channel ntc.resistance; }
        read_ohms; "$0" channel ntc.temperature -10 >&2; read_ohms
        "$0" call fault_inject '{"fault": "open"}' >&2; read_ohms
        "$0" call fault_clear >&2; read_ohms"#;
    let mut command = hilctl();
    command.arg("--rig").arg(workspace().join("rigs/ntc.toml"));
    command.args(["lease", "--", "sh", "-ec", script]).arg(hilctl().get_program());
    let printed = run(&mut command).success();
    let ohms = printed.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let ohms: Vec<f64> = ohms.map(|reading| float(&reading["value"]).round()).collect();
    assert_eq!(ohms, [10_000.0, 58_246.0, 1e9, 58_246.0]);
}
