//! The restbus that a rig file declares.

use std::fs;

use rigd_testkit::{Bench, Daemon, column, items, run, wait_until};
use serde_json::{Value, json};

use super::{PEDAL, VIRTUAL, at_least, bench, frames, now, pedal, rig};

const HORN: u32 = 0x120;
const TABLES: &str = "
    restbus.'*' = { period = '5ms', autostart = true, all_but = ['Dut'] }
    restbus.'Sp*|L?mp' = { autostart = false, signals.Mode = 'Blink' }
    restbus.Pedal.signals.Travel = 30
    restbus.Horn = { event = true, repeat = 2 }";

fn write(bench: &Bench, tables: &str) {
    fs::write(bench.path("rig.toml"), rig(VIRTUAL) + tables).unwrap();
}

fn start() -> Daemon {
    let bench = bench(VIRTUAL);
    write(&bench, TABLES);
    bench.start()
}

fn sending(daemon: &Daemon) -> Value {
    column(items(&daemon.status()["restbus"]), "messages")
}

fn assert_travel(daemon: &Daemon, travel: u8) {
    let last = at_least(daemon, 3, PEDAL, &now(daemon)).pop().unwrap();
    assert!(matches!(pedal(&last), (found, _, true) if found == travel), "{last}");
}

#[test]
fn it_starts_by_itself_and_afresh_with_each_lease_and_ends_with_a_stop() {
    let daemon = start();
    assert_travel(&daemon, 30);
    assert_eq!(sending(&daemon), json!([["Pedal"]]));
    daemon.ok("signal_set", json!({"signal": "Travel", "value": 60}));
    assert_travel(&daemon, 60);

    let lease = daemon.ok("lease_acquire", json!({"holder": "ann"}))["lease"].take();
    assert_travel(&daemon, 30);
    daemon.ok("rig_stop", json!({"lease": lease}));
    daemon.ok("lease_release", json!({"lease": lease}));
    assert_eq!(sending(&daemon), json!([]));
    daemon.ok("rig_resume", json!({}));
    assert_travel(&daemon, 30);
}

#[test]
fn a_reload_starts_what_is_new_and_leaves_what_was_stopped() {
    let mut daemon = start();
    daemon.ok("job_stop", json!({"message": "Pedal"}));
    write(&daemon.bench, &TABLES.replace("autostart = false, ", ""));
    daemon.process.hang_up();
    assert_eq!(at_least(&daemon, 1, 0x110, &now(&daemon))[0]["data"], "02");
    assert_eq!(sending(&daemon), json!([["Lamp", "Speed"]]));

    write(&daemon.bench, "");
    daemon.process.hang_up();
    wait_until("the end", || !sending(&daemon).to_string().contains("Lamp"));
}

#[test]
fn an_event_message_is_sent_only_when_it_is_set() {
    let daemon = start();
    let started = daemon.ok("sim_start", json!({"node": "Body"}));
    assert_eq!(started["skipped"], json!({"Horn": "it is an event message"}));
    for (value, count) in [(1, 2), (0, 4)] {
        daemon.ok("signal_set", json!({"signal": "Loud", "value": value}));
        at_least(&daemon, count, HORN, &started["cursor"]);
    }
    at_least(&daemon, 5, PEDAL, &now(&daemon));
    let sent = frames(&daemon, HORN, &started["cursor"]);
    assert_eq!(column(&sent, "data"), json!(["01", "01", "00", "00"]));
}

#[test]
fn a_slip_is_refused_with_its_key() {
    let bench = bench(VIRTUAL);
    for (right, wrong, message) in [
        ("can_write = true", "can_write = false", "restbus.*.autostart: it sends on body"),
        ("['Dut']", "['Dot']", "restbus.*.all_but: no message is sent by a node `Dot`"),
        ("Sp*|L?mp", "X*", "restbus.X*: the DBCs of body have no such message"),
        ("Travel = 30", "Travel = 101", "restbus.Pedal.signals: Travel cannot be 101"),
        ("Travel = 30", "Travl = 1", "did you mean `Travel`?"),
        ("Travel = 30", "Alive = 1", "which the rig fills in"),
        ("'5ms'", "'0ms'", "restbus.*.period"),
        ("event = true", "pages = [1]", "the message has no multiplexer"),
        ("dbc =", "bitrate = 5000\ndbc =", "body cannot carry that"),
        ("protect.Pedal", "protect.'L*'", "no message that is left to it has its signals"),
    ] {
        fs::write(bench.path("rig.toml"), (rig(VIRTUAL) + TABLES).replace(right, wrong)).unwrap();
        let log = run(&mut bench.rigd()).stderr;
        assert!(log.contains(message), "{log}");
    }
}
