//! The wall clock steps back an hour.

use std::time::{SystemTime, UNIX_EPOCH};

use rigd_testkit::{Daemon, column, float, items};
use serde_json::json;

use crate::bus::{BUS, Receive, account_for, cansend, vcan};
use crate::system::{Undo, assert_not_spinning, exec};

on_both_paths![order_and_waits_ignore_a_step, a_step_while_frames_are_queued_misdates_none];

const HOUR: f64 = 3600.0;
/// `date` reads the clock and then sets it, and loses what passes in between.
const SLACK: f64 = 30.0;

fn step_back() -> Undo {
    exec("date --set=-1hour");
    Undo("date --set=+1hour".into())
}

fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64()
}

/// Checks a timeline of frame 1, a step back and frame 2.
#[track_caller]
fn check_step(daemon: &Daemon) {
    account_for(daemon, 2);
    let timeline = daemon.ok("timeline", json!({"since": "10m"}));
    let events = items(&timeline["events"]);
    assert_eq!(column(events, "kind"), json!(["can", "clock", "can"]), "{timeline}");
    assert_eq!(column(events, "id"), json!([1, null, 2]));
    assert_eq!(timeline["gaps"], json!([]));
    assert!((float(&events[1]["step"]) + HOUR).abs() < SLACK, "{timeline}");
    assert!((float(&events[0]["timestamp"]) - HOUR - now()).abs() < 4.0 * SLACK, "{timeline}");
    assert!((float(&events[2]["timestamp"]) - now()).abs() < 4.0 * SLACK, "{timeline}");
}

fn order_and_waits_ignore_a_step(receive: Receive) {
    let _bus = vcan(BUS);
    let mut daemon = receive.start("");
    cansend(BUS, "001#");
    account_for(&daemon, 1);
    let mut client = daemon.client();
    let waiting = client.begin_call("can_read", json!({"bus": BUS, "ids": [9], "wait": "1s"}));
    let _clock = step_back();
    cansend(BUS, "002#");
    assert_eq!(client.finish_call(waiting)["frames"], json!([]));
    check_step(&daemon);
    assert_not_spinning(&daemon);

    // The newer segment now bears the older date.
    let before = daemon.history(BUS).frames;
    daemon.restart();
    cansend(BUS, "003#");
    account_for(&daemon, 1);
    daemon.restart();
    let read = daemon.ok("can_read", json!({"bus": BUS, "since": "10m"}));
    assert_eq!(column(items(&read["frames"]), "id"), json!([1, 2, 3]));
    assert_eq!(items(&read["frames"])[..2], before);
}

fn a_step_while_frames_are_queued_misdates_none(receive: Receive) {
    let _bus = vcan(BUS);
    let mut daemon = receive.start("");
    daemon.process.pause();
    cansend(BUS, "001#");
    let _clock = step_back();
    cansend(BUS, "002#");
    daemon.process.resume();
    check_step(&daemon);
}
