//! The wall clock steps back an hour.

use std::ops::Range;
use std::time::{SystemTime, UNIX_EPOCH};

use rigd_testkit::{Daemon, column, float, items};
use serde_json::{Value, json};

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

/// Sends a frame, and returns the wall times between which it was on the bus.
fn send_timed(frame: &str) -> Range<f64> {
    let before = now();
    cansend(BUS, frame);
    before..now()
}

/// Checks the timeline of a frame before the step and one after it, and returns its kinds of event.
#[track_caller]
fn check_step(daemon: &Daemon, sent: [Range<f64>; 2]) -> Value {
    account_for(daemon, 2);
    let timeline = daemon.ok("timeline", json!({"since": "10m"}));
    assert_eq!(timeline["gaps"], json!([]));
    let events = items(&timeline["events"]);
    let place = events.iter().position(|event| event["kind"] == "clock").expect("no clock event");
    let step = float(&events[place]["step"]);
    assert!((step + HOUR).abs() < SLACK, "{timeline}");

    // Timestamps are by the old clock before the clock event, and by the new one after it.
    let old = events[..place].iter().map(|frame| float(&frame["timestamp"]));
    let new = events[place + 1..].iter().map(|frame| float(&frame["timestamp"]) - step);
    let by_old_clock: Vec<f64> = old.chain(new).collect();
    assert_eq!(by_old_clock.len(), 2, "{timeline}");
    assert!(sent[0].contains(&by_old_clock[0]), "{sent:?} {timeline}");
    assert!(sent[1].contains(&(by_old_clock[1] + step)), "{sent:?} {timeline}");
    column(events, "kind")
}

fn order_and_waits_ignore_a_step(receive: Receive) {
    let _bus = vcan(BUS);
    let mut daemon = receive.start("");
    let first = send_timed("001#");
    account_for(&daemon, 1);
    let mut client = daemon.client();
    let waiting = client.begin_call("can_read", json!({"bus": BUS, "ids": [9], "wait": "1s"}));
    let _clock = step_back();
    assert_eq!(client.finish_call(waiting)["frames"], json!([]));
    client.ok("timeline", json!({"cursor": 0, "kinds": ["clock"], "wait": 30}));
    let second = send_timed("002#");
    assert_eq!(check_step(&daemon, [first, second]), json!(["can", "clock", "can"]));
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
    let first = send_timed("001#");
    let _clock = step_back();
    let second = send_timed("002#");
    daemon.process.resume();
    // Stopped, it cannot know when the step was, so the clock event may follow both frames.
    check_step(&daemon, [first, second]);
}
