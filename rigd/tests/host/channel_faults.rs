//! The faults that hold a rail, a voltage or a GPIO line.

use rigd_testkit::{Daemon, column, float, items, wait_for, wait_until};
use serde_json::{Value, json};

use crate::support::{FILE_RAIL, adapter_rig, bridge_requests, events, lease};

const ALLOWED: &str = "permissions = { channel_write = true, fault_inject = true }\n";

fn values(daemon: &Daemon) -> Value {
    column(&events(daemon, "channel"), "value")
}

#[test]
fn a_power_cycle_silences_the_device_for_its_time() {
    let daemon = Daemon::demo();
    daemon.ok("can_read", json!({"bus": "can0", "wait": "30s"}));
    let cursor =
        daemon.ok("fault_inject", json!({"fault": "power_cycle", "duration": "600ms"}))["cursor"]
            .clone();
    let [off, on] = wait_for("the power to come back", || {
        let changes = daemon.ok(
            "timeline",
            json!({"cursor": cursor, "resources": ["ecu.on"], "kinds": ["channel"]}),
        );
        <[Value; 2]>::try_from(items(&changes["events"]).to_vec()).ok()
    });
    assert_eq!((&off["value"], &on["value"]), (&json!(false), &json!(true)));
    assert!(float(&on["timestamp"]) - float(&off["timestamp"]) >= 0.6);
    let next = daemon
        .ok("can_read", json!({"bus": "can0", "cursor": off["seq"], "wait": "30s", "limit": 1}));
    assert!(float(&next["frames"][0]["timestamp"]) >= float(&on["timestamp"]) - 0.1, "{next}");
    assert_eq!(daemon.status()["jobs"], json!([]));
}

#[test]
fn a_rail_whose_lease_ends_in_a_power_cycle_does_not_come_on_again() {
    let daemon = Daemon::start(&format!("{FILE_RAIL}{ALLOWED}"));
    let token = lease(&daemon, "ci", "10m");
    let cycle = json!({"fault": "power_cycle", "duration": "1h", "lease": token});
    daemon.client().fails("fault_inject", cycle.clone(), "not_supported");
    daemon.ok("channel_set", json!({"channel": "ecu.on", "value": true, "lease": token}));
    daemon.ok("fault_inject", cycle);
    daemon.ok("lease_release", json!({"lease": token}));
    assert_eq!(values(&daemon), json!([false, true, false, false]));
    assert_eq!(daemon.status()["jobs"], json!([]));
}

#[test]
fn a_stuck_line_ignores_what_it_is_set_to_until_the_fault_ends() {
    let daemon = Daemon::start(&format!("gpio.boot.driver = 'virtual'\n{ALLOWED}"));
    let stick = json!({"fault": "stuck_gpio", "duration": "1h"});
    let job = daemon.ok("fault_inject", stick.clone())["job"].clone();
    assert_eq!(daemon.ok("channel_set", json!({"channel": "boot", "value": true}))["value"], false);
    daemon.ok("job_stop", json!({"job": job}));
    assert_eq!(values(&daemon), json!([false, false, true]));
    daemon.client().fails("job_stop", json!({"job": job}), "unknown_resource");

    daemon.ok("fault_inject", json!({"fault": "stuck_gpio", "value": false, "duration": "1h"}));
    daemon.client().fails("fault_inject", stick, "not_supported");
    assert_eq!(
        items(&daemon.ok("fault_clear", json!({"fault": "stuck_gpio"}))["cleared"]).len(),
        1
    );
    assert_eq!(values(&daemon), json!([false, false, true, false, true]));
}

#[test]
#[ignore = "needs Python"]
fn a_voltage_drops_within_its_bounds_and_comes_back() {
    let daemon = Daemon::start(&adapter_rig());
    daemon.ok("channel_set", json!({"channel": "box.level", "value": 12}));
    let drop_to = |volts: i32| json!({"fault": "voltage_drop", "value": volts, "duration": "20ms"});
    for volts in [-1, 12] {
        daemon.client().fails("fault_inject", drop_to(volts), "invalid_argument");
    }
    daemon.ok("fault_inject", drop_to(6));
    wait_until("the voltage to come back", || values(&daemon) == json!([1.0, 12.0, 6.0, 12.0]));
    assert!(!json!(bridge_requests(&daemon)).to_string().contains("voltage_drop"));
}

#[test]
fn a_fault_that_the_rig_cannot_apply_or_allow_is_refused() {
    let daemon = Daemon::start(
        "power.ecu = { driver = 'virtual', safe = true }
        power.aux = { driver = 'virtual', safe = true }
        permissions = { channel_write = true, fault_inject = ['aux'] }",
    );
    for (arguments, error_type) in [
        (json!({"fault": "voltage_drop", "value": 6}), "not_supported"),
        (json!({"fault": "stuck_gpio", "channel": "ecu.on"}), "not_supported"),
        (json!({"fault": "power_cycle"}), "invalid_argument"),
        (json!({"fault": "power_cycle", "channel": "ecu"}), "permission_denied"),
        (json!({"fault": "power_cycle", "channel": "other"}), "unknown_resource"),
        (json!({"fault": "powercycle"}), "unknown_resource"),
    ] {
        daemon.client().fails("fault_inject", arguments, error_type);
    }
    assert_eq!(values(&daemon), json!([true, true]));
    daemon.ok("fault_inject", json!({"fault": "power_cycle", "channel": "aux"}));
}
