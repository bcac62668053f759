//! A full disk. It is a tmpfs, which only root can mount.

use std::fs::{self, File};
use std::io::Read;

use rigd_testkit::{Bench, Daemon, column, items};
use serde_json::json;

use crate::bus::{
    BUS, Candump, Receive, account_for, assert_frames, cansend, captured, frames_in, vcan,
};
use crate::system::{Undo, assert_not_spinning, exec};

in_guest![
    a_full_disk_stops_the_recording_and_not_the_capture,
    it_starts_on_a_full_disk,
    a_lower_budget_makes_room
];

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
    let wire = Candump::start(BUS);
    // Random, so that they need more than is left of the segment's last page.
    let send_thousand = || exec(&format!("taskset -c 0 cangen {BUS} -g 0 -n 1000 -L 8"));
    send_thousand();
    account_for(&daemon, 1000);
    daemon.wait_for_sync();

    fill(&daemon.bench);
    send_thousand();
    let recorder = wait_for_recorder(&daemon, "failed");
    assert!(recorder["problem"].to_string().contains("space"), "{recorder}");
    assert_eq!(daemon.ok("last_error", json!({}))["error_type"], "recorder_failed");
    send_thousand();
    account_for(&daemon, 3000);
    assert_frames(&captured(&daemon), frames_in(&wire.log(3000)));
    assert_not_spinning(&daemon);

    fs::remove_file(daemon.bench.state().join("filler")).unwrap();
    cansend(BUS, "004#");
    account_for(&daemon, 3001);
    wait_for_recorder(&daemon, "recording");
    daemon.restart();

    // What came in between was still in memory, so the recording has caught up on it.
    let history = daemon.history(BUS);
    assert_eq!(column(&history.gaps, "cause"), json!(["daemon_down"]));
    assert_eq!(history.frames.len(), 3001);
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

fn a_lower_budget_makes_room() {
    let rig = "uart.sink.driver = 'virtual'\npermissions.uart_write = true\n";
    let bench = Bench::new(rig);
    let _disk = small_disk(&bench);
    exec(&format!("mount -o remount,size=2m {}", bench.state().display()));
    let mut daemon = bench.start();
    let (mut random, mut noise) = (File::open("/dev/urandom").unwrap(), vec![0; 65536]);
    for _ in 0..40 {
        random.read_exact(&mut noise).unwrap();
        daemon.ok("uart_write", json!({"port": "sink", "hex": hex::encode(&noise), "timeout": 30}));
    }
    wait_for_recorder(&daemon, "failed");
    fs::write(daemon.bench.path("rig.toml"), format!("{rig}recorder.max_size = '1MiB'")).unwrap();
    daemon.process.hang_up();
    wait_for_recorder(&daemon, "recording");
}
