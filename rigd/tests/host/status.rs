//! What `rig_status` measures.

use rigd_testkit::{Daemon, column, float, items, wait_for};
use serde_json::{Value, json};

use crate::support::{QUIET_RIG, send};

#[test]
fn frames_and_bytes_are_counted_and_rates_fall_to_zero() {
    let daemon = Daemon::start(QUIET_RIG);
    send(&daemon, 0..5);
    daemon.ok("uart_write", json!({"port": "console", "text": "abc"}));
    let status = daemon.wait_for_status("a quiet second", |status| {
        let (bus, port) = (&status["buses"][0], &status["ports"][0]);
        port["bytes"] == 3 && port["byte_rate"] == 0.0 && bus["frame_rate"] == 0.0
    });
    let buses = items(&status["buses"]);
    assert_eq!(column(buses, "name"), json!(["body", "chassis"]));
    assert_eq!(column(buses, "frames"), json!([5, 0]));
    assert_eq!(column(buses, "bus_load_percent"), json!([null, null]), "no bitrate is known");
    assert_eq!(status["gaps"], json!([]));
}

#[test]
fn the_frame_rate_is_that_of_the_traffic() {
    // 100 + 50 + 20 + 10 frames a second.
    Daemon::demo().wait_for_bus("can0", "180 frames/s", |bus| {
        (170.0..190.0).contains(&float(&bus["frame_rate"]))
    });
}

/// Load over rate is the time that one frame takes, however many fell into the measured second.
fn microseconds_on_the_wire(mut frame: Value) -> f64 {
    let daemon = Daemon::start(
        "can.body = { driver = 'virtual', bitrate = 500000, data_bitrate = 2000000 }
         permissions.can_write = true",
    );
    frame["bus"] = "body".into();
    frame["count"] = 10.into();
    frame["timeout"] = "30s".into();
    wait_for("a second with 100 frames", || {
        daemon.ok("can_send", frame.clone());
        let bus = &daemon.status()["buses"][0];
        let (load, rate) = (float(&bus["bus_load_percent"]), float(&bus["frame_rate"]));
        (rate >= 100.0 && load < 100.0).then(|| load / 100.0 / rate * 1e6)
    })
}

#[test]
fn bus_load_counts_stuff_bits_and_both_bitrates() {
    let long = "55".repeat(64);
    // With the intermission, a classic frame of 8 bytes has 111 bits before stuffing. An FD frame
    // of 64 has 30 at the nominal rate and 549 in its data phase. Alternating bits need no stuffing.
    for (frame, least, most) in [
        (json!({"id": 0x555, "data": "55".repeat(8)}), 111.0 * 2.0, 116.0 * 2.0),
        (json!({"id": 0, "data": "00".repeat(8)}), 126.0 * 2.0, 131.0 * 2.0),
        (json!({"id": 0x555, "data": long, "fd": true}), 579.0 * 2.0, 582.0 * 2.0),
        (json!({"id": 0x555, "data": long, "fd": true, "brs": true}), 334.5, 338.0),
    ] {
        let measured = microseconds_on_the_wire(frame.clone());
        // The status rounds its figures.
        assert!((least * 0.97..most * 1.03).contains(&measured), "{measured} µs for {frame}");
    }
}
