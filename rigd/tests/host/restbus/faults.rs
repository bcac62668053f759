//! The faults on messages. `libs/sim` tests their exact times.

use rigd_testkit::{Daemon, column, float, items, text, wait_until};
use serde_json::{Value, json};

use super::{PEDAL, VIRTUAL, assert_intact, assert_silent, at_least, bench, frames, now, pedal};
use crate::support::{events, lease};

fn sending() -> Daemon {
    let daemon = bench(VIRTUAL).start();
    let started = daemon.ok("signal_set", json!({"signal": "Travel", "value": 20}));
    at_least(&daemon, 1, PEDAL, &started["cursor"]);
    daemon
}

fn every_fault() -> [Value; 6] {
    [
        json!({"fault": "dropout", "message": "Pedal"}),
        json!({"fault": "delay", "message": "Pedal", "delay": "50ms"}),
        json!({"fault": "stuck_signal", "signal": "Pedal.Travel", "value": 77}),
        json!({"fault": "bit_noise", "message": "Pedal", "seed": 4}),
        json!({"fault": "wrong_checksum", "message": "Pedal"}),
        json!({"fault": "frozen_counter", "message": "Pedal"}),
    ]
}

fn with(mut call: Value, key: &str, value: &str) -> Value {
    call[key] = value.into();
    call
}

fn assert_healthy(daemon: &Daemon) {
    let after = at_least(daemon, 4, PEDAL, &now(daemon));
    assert_intact(&after);
    assert!(after.iter().all(|frame| pedal(frame).0 == 20));
}

#[test]
fn each_fault_shows_in_the_frames_until_it_is_cleared() {
    let daemon = sending();
    for call in every_fault() {
        let fault = text(&call["fault"]);
        let injected = daemon.ok("fault_inject", with(call.clone(), "duration", "1h"));
        let cursor = now(&daemon);
        let seen = || Vec::from_iter(at_least(&daemon, 5, PEDAL, &cursor).iter().map(pedal));
        match fault {
            "dropout" => assert_silent(&daemon, PEDAL, &cursor),
            "delay" => {
                let set = daemon.ok("signal_set", json!({"signal": "Travel", "value": 21}));
                let call = json!({"cursor": set["cursor"], "limit": 1, "kinds": ["action"]});
                let asked = float(&daemon.ok("timeline", call)["events"][0]["timestamp"]);
                let late = at_least(&daemon, 1, PEDAL, &set["cursor"]);
                let changed = rigd_testkit::wait_for("the new value", || {
                    frames(&daemon, PEDAL, &late[0]["seq"]).into_iter().find(|it| pedal(it).0 == 21)
                });
                // It was due up to a period before it was made.
                assert!(float(&changed["timestamp"]) - asked >= 0.039);
                daemon.ok("signal_set", json!({"signal": "Travel", "value": 20}));
            }
            "stuck_signal" => assert!(seen().iter().all(|it| matches!(it, (77, _, true)))),
            "bit_noise" => assert!(seen().iter().all(|it| !it.2 && (it.0 ^ 20).count_ones() < 2)),
            "wrong_checksum" => assert!(seen().iter().all(|it| matches!(it, (20, _, false)))),
            _ => assert!(seen().windows(2).all(|pair| pair[0] == pair[1] && pair[0].2)),
        }
        let cleared = daemon.ok("fault_clear", json!({"fault": fault}));
        assert_eq!(cleared["cleared"], json!([injected["job"]]));
        assert_healthy(&daemon);
    }
}

#[test]
fn each_fault_ends_with_its_time_and_both_ends_are_on_the_timeline() {
    let daemon = sending();
    for call in every_fault() {
        daemon.ok("fault_inject", with(call, "duration", "100ms"));
    }
    let named = |name: &str| {
        events(&daemon, "action").iter().filter(|it| it.to_string().contains(name)).count()
    };
    wait_until("the faults to end", || named("job_ended") == 6);
    assert!(named("fault_inject") >= 6);
    assert_eq!(column(items(&daemon.status()["jobs"]), "kind"), json!(["restbus"]));
    assert_healthy(&daemon);
}

#[test]
fn sends_and_faults_end_with_their_lease() {
    let daemon = bench(VIRTUAL).start();
    let token = lease(&daemon, "ci", "10m");
    daemon.ok("sim_start", json!({"message": "Pedal", "lease": token}));
    for call in every_fault() {
        daemon.ok("fault_inject", with(with(call, "duration", "1h"), "lease", &token));
    }
    assert_eq!(items(&daemon.status()["jobs"]).len(), 7);
    daemon.ok("lease_release", json!({"lease": token}));
    assert_eq!(daemon.status()["jobs"], json!([]));
    assert_silent(&daemon, PEDAL, &now(&daemon));
    daemon.ok("signal_set", json!({"signal": "Travel", "value": 20}));
    assert_healthy(&daemon);
}

#[test]
fn a_fault_that_the_rig_cannot_apply_is_refused() {
    let daemon = sending();
    daemon.ok("sim_start", json!({"message": "Lamp"}));
    for (call, error_type, cause) in [
        (json!({"fault": "dropout", "message": "Answer"}), "not_supported", "not sending Answer"),
        (json!({"fault": "wrong_checksum", "message": "Lamp"}), "not_supported", "declares none"),
        (json!({"fault": "frozen_counter", "message": "Lamp"}), "not_supported", "declares none"),
        (json!({"fault": "dropout"}), "invalid_argument", "needs a `message`"),
        (json!({"fault": "delay", "message": "Lamp"}), "invalid_argument", "needs a `delay`"),
        (json!({"fault": "delay", "message": "Lamp", "delay": 2}), "invalid_argument", "would end"),
        (
            json!({"fault": "dropout", "message": "Lamp", "seed": 1}),
            "invalid_argument",
            "no `seed`",
        ),
        (
            json!({"fault": "stuck_signal", "signal": "Mode", "value": 4}),
            "invalid_argument",
            "range",
        ),
    ] {
        let refusal = daemon.client().fails("fault_inject", call, error_type);
        assert!(text(&refusal["summary"]).contains(cause), "{refusal}");
    }
    assert_eq!(items(&daemon.status()["jobs"]).len(), 2);
}
