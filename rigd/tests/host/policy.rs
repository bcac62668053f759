//! The policy gate and its audit trail. The guest's tests watch a real wire too.

use rigd_testkit::{Daemon, Pty, column, count, items, run, text};
use serde_json::{Value, json};

use crate::support::{QUIET_RIG, events, serial_rig};

const GUARDED_RIG: &str = r#"
can.body = { driver = "virtual" }
can.brakes = { driver = "virtual" }
can.tap = { driver = "virtual", listen_only = true }
permissions.can_write = ["body", "tap"]
"#;

#[test]
fn only_a_granted_bus_that_is_not_listen_only_takes_frames() {
    let daemon = Daemon::start(GUARDED_RIG);
    let mut client = daemon.client();
    for (bus, key) in [("brakes", "can_write"), ("tap", "listen")] {
        let refusal = client.fails("can_send", json!({"bus": bus, "id": 1}), "permission_denied");
        assert!(refusal.to_string().contains(key), "{refusal}");
        let arguments = json!({"bus": bus, "id": 1}).to_string();
        assert_eq!(run(daemon.hilctl().args(["call", "can_send", &arguments])).code, Some(1));
    }
    client.ok("can_send", json!({"bus": "body", "id": 1}));

    let status = daemon.status();
    assert_eq!(column(items(&status["buses"]), "writable"), json!([true, false, false]));
    assert_eq!(["body", "brakes", "tap"].map(|bus| daemon.history(bus).frames.len()), [1, 0, 0]);
}

#[test]
fn a_refused_uart_write_reaches_no_device() {
    let mut device = Pty::open();
    let rig = serial_rig(&device) + "uart.aux.driver = 'virtual'\npermissions.uart_write = ['aux']";
    let mut daemon = Daemon::start(&rig);
    let write = json!({"port": "console", "text": "erase\n"});
    daemon.client().fails("uart_write", write, "permission_denied");

    // Nor does the port echo what it receives, as a terminal would.
    device.write(b"hello\n");
    let read = json!({"port": "console", "cursor": 0, "until": "hello", "wait": "30s"});
    daemon.ok("uart_read", read);
    daemon.process.terminate().success();
    assert_eq!(device.received(), b"");
}

#[test]
fn the_audit_trail_has_who_drove_what_and_outlives_the_daemon() {
    let mut daemon = Daemon::start(GUARDED_RIG);
    let mut client = daemon.client();
    client.ok("can_send", json!({"bus": "body", "id": "0x123", "data": "01a2"}));
    client.ok("can_read", json!({"bus": "body"}));
    client.fails("can_send", json!({"bus": "brakes", "id": 7}), "permission_denied");

    let trail = events(&daemon, "action");
    assert_eq!(column(&trail, "tool"), json!(["can_send", "can_send"]));
    assert_eq!(column(&trail, "resource"), json!(["body", "brakes"]));
    assert_eq!(column(&trail, "outcome"), json!(["allowed", "refused"]));
    assert_eq!(column(&trail, "error_type"), json!([null, "permission_denied"]));
    assert_eq!(trail[0]["arguments"]["id"], "0x123");
    assert_eq!(trail[0]["arguments"]["data"], "01a2");
    assert!(text(&trail[0]["caller"]).contains(&std::process::id().to_string()), "{}", trail[0]);
    assert!(count(&trail[0]["seq"]) < count(&daemon.history("body").frames[0]["seq"]));

    daemon.restart();
    assert_eq!(events(&daemon, "action"), trail);
}

#[test]
fn a_write_that_fails_is_audited_as_failed() {
    // It reads nothing, so its buffer fills.
    let device = Pty::open();
    let daemon = Daemon::start(&(serial_rig(&device) + "permissions.uart_write = true"));
    let write = json!({"port": "console", "text": "x".repeat(65_536), "timeout": "100ms"});
    let failure = daemon.client().call("uart_write", write);
    assert_eq!(failure["ok"], false, "{failure}");
    assert!((1..65_536).contains(&count(&failure["written"])), "{failure}");

    let trail = events(&daemon, "action");
    assert_eq!(column(&trail, "outcome"), json!(["allowed", "failed"]));
    assert_eq!(trail[1]["error_type"], failure["error_type"]);
}

#[test]
fn last_error_shows_the_latest_failure_of_any_client() {
    let daemon = Daemon::start(QUIET_RIG);
    assert_eq!(daemon.ok("last_error", json!({}))["error_type"], Value::Null);

    let failure = daemon.client().fails("can_read", json!({"bus": "bdy"}), "unknown_resource");
    assert!(failure.to_string().contains("body"), "{failure}");
    daemon.status();
    let latest = daemon.ok("last_error", json!({}));
    assert_eq!(latest["tool"], "can_read");
    assert_eq!(latest["error_type"], "unknown_resource");
    assert_eq!(latest["likely_causes"], failure["likely_causes"]);
}
