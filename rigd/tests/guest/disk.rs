//! A full disk. It is a tmpfs, which only root can mount.

use std::fs;

use rigd_testkit::{Bench, Daemon, column, items};
use serde_json::json;

use crate::bus::{BUS, Burst, Receive, account_for, assert_frames, cansend, captured, vcan};
use crate::system::{Undo, assert_not_spinning, exec};

in_guest![a_full_disk_stops_the_recording_and_not_the_capture, it_starts_on_a_full_disk];

fn small_disk(bench: &Bench) -> Undo {
    let state = bench.state().display().to_string();
    exec(&format!("mount --mkdir -t tmpfs -o size=1m tmpfs {state}"));
    Undo(format!("umount --lazy {state}"))
}

fn fill(bench: &Bench) {
    fs::write(bench.state().join("filler"), vec![1; 2 << 20]).unwrap_err();
}

#[track_caller]
fn wait_for_recorder(daemon: &Daemon, state: &str) -> serde_json::Value {
    daemon.wait_for_status(state, |status| status["recorder"]["state"] == state)["recorder"].take()
}

fn a_full_disk_stops_the_recording_and_not_the_capture() {
    let _bus = vcan(BUS);
    let bench = Bench::new(&Receive::PacketRing.rig(""));
    let _disk = small_disk(&bench);
    let mut daemon = bench.start();
    let [before, during, later] =
        [(1, 10), (2, 10_000), (3, 10)].map(|(id, frames)| Burst { id, frames });
    before.send(Burst::FLAT_OUT);
    account_for(&daemon, 10);
    daemon.wait_for_sync();

    fill(&daemon.bench);
    during.send(Burst::FLAT_OUT);
    let recorder = wait_for_recorder(&daemon, "failed");
    assert!(recorder["problem"].to_string().contains("space"), "{recorder}");
    assert_eq!(daemon.ok("last_error", json!({}))["error_type"], "recorder_failed");
    later.send(Burst::FLAT_OUT);
    account_for(&daemon, 10_020);
    assert_frames(
        &captured(&daemon),
        [before, during, later].into_iter().flat_map(Burst::expected),
    );
    assert_not_spinning(&daemon);

    fs::remove_file(daemon.bench.state().join("filler")).unwrap();
    cansend(BUS, "004#");
    account_for(&daemon, 10_021);
    wait_for_recorder(&daemon, "recording");
    daemon.restart();

    // What came in between was still in memory, so the recording has caught up on it.
    let history = daemon.history(BUS);
    assert_eq!(column(&history.gaps, "cause"), json!(["daemon_down"]));
    assert_eq!(history.frames.len(), 10_021);
}

fn it_starts_on_a_full_disk() {
    let _bus = vcan(BUS);
    let bench = Bench::new(&Receive::PacketRing.rig(""));
    let _disk = small_disk(&bench);
    let mut daemon = bench.start();
    cansend(BUS, "001#");
    account_for(&daemon, 1);
    daemon.wait_for_sync();
    daemon.process.kill();

    fill(&daemon.bench);
    daemon.restart();
    cansend(BUS, "002#");
    account_for(&daemon, 1);
    wait_for_recorder(&daemon, "failed");
    let read = daemon.ok("can_read", json!({"bus": BUS, "cursor": 0}));
    assert_eq!(column(items(&read["frames"]), "id"), json!([1, 2]));
}
