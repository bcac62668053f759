//! A disk that is full, and one that stalls. Only root can mount them.

use std::fs::{self, File};
use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use rigd_testkit::{Bench, Daemon, column, count, items, text, wait_until};
use serde_json::json;

use crate::bus::{
    BUS, Candump, Receive, account_for, assert_frames, cansend, captured, frames_in, vcan,
};
use crate::system::{Undo, assert_not_spinning, exec};

in_guest![
    a_full_disk_stops_the_recording_and_not_the_capture,
    it_starts_on_a_full_disk,
    a_lower_budget_makes_room,
    a_run_that_a_full_disk_ended_is_put_right,
    a_stall_shows_and_holds_up_only_the_calls_that_need_the_disk,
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
    // Random, so that they need more than is left of the segment's reserved room.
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

    // Repair would give the segment's reserved room back, and the disk would not be full.
    let segment = fs::File::options().write(true).open(&daemon.bench.recordings()[0]).unwrap();
    segment.set_len(4096).unwrap();
    fill(&daemon.bench);
    daemon.restart();
    cansend(BUS, "002#");
    account_for(&daemon, 1);
    wait_for_recorder(&daemon, "failed");
    let read = daemon.ok("can_read", json!({"bus": BUS, "cursor": 0}));
    assert_eq!(column(items(&read["frames"]), "id"), json!([1, 2]));
}

fn a_run_that_a_full_disk_ended_is_put_right() {
    let bench = Bench::new("can.body.driver = 'virtual'");
    let _disk = small_disk(&bench);
    let daemon = bench.start();
    let steps = json!([{"expect": {"bus": "body", "id": 1, "within": "10ms"}}]);
    daemon.ok("run_test_suite", json!({"steps": steps, "repeat": 5000, "clock": "real"}));
    fill(&daemon.bench);
    daemon.wait_for_status("the run to end", |status| status["runs"] == json!([]));

    fs::remove_file(daemon.bench.state().join("filler")).unwrap();
    wait_until("its end to be recorded", || {
        daemon.ok("list_runs", json!({}))["runs"][0]["status"] == "aborted"
    });
    let run = daemon.ok("get_run_summary", json!({"run_id": 1}));
    assert!(text(&run["problem"]).contains("full"), "{run}");
}

fn a_stall_shows_and_holds_up_only_the_calls_that_need_the_disk() {
    let rig = "can.body = { driver = 'virtual', fd = true }
        permissions = { can_write = true }
        timeline.memory = '1MiB'\n";
    let bench = Bench::new(rig);
    let (image, state) = (bench.path("disk").display().to_string(), bench.state());
    let state = state.display();
    exec("modprobe -a loop ext4");
    exec(&format!("mkfs.ext4 -q {image} 16M"));
    exec(&format!("mount --mkdir -o loop {image} {state}"));
    let _disk = Undo(format!("umount --lazy {state}"));
    let mut daemon = bench.start();
    let upload = json!({"name": "a.log", "data": BASE64_STANDARD.encode("(1.0) can0 123#11\n")});
    let log = daemon.ok("artifact_upload", upload.clone())["artifact"].clone();
    daemon.ok("list_runs", json!({}));

    exec(&format!("fsfreeze --freeze {state}"));
    let frozen = Undo(format!("fsfreeze --unfreeze {state}"));
    let steps =
        json!([{"can_send": {"bus": "body", "id": 2}}, {"expect": {"bus": "body", "id": 2}}]);
    let needing_it = [
        ("artifact_upload", upload),
        ("bus_audit", json!({"bus": "body", "artifact": log})),
        ("can_replay", json!({"bus": "body", "artifact": log})),
        ("run_test_suite", json!({"steps": steps, "clock": "real"})),
        ("create_project", json!({"key": "door"})),
    ];
    let waiting = needing_it.map(|(tool, arguments)| {
        let mut client = daemon.client();
        (client.begin_call(tool, arguments), client)
    });
    let recorder = wait_for_recorder(&daemon, "stalled");
    assert!(text(&recorder["problem"]["what"]).contains("stalled"), "{recorder}");
    for (call, mut client) in waiting {
        let result = client.finish_call(call);
        assert_eq!(result["error_type"], "disk_stalled", "{result}");
    }

    fs::write(daemon.bench.path("rig.toml"), format!("{rig}name = 'reloaded'")).unwrap();
    daemon.process.hang_up();
    daemon.wait_for_status("the reload", |status| status["name"] == "reloaded");
    let flood = json!({"bus": "body", "id": 1, "count": 10_000, "timeout": "50s"});
    wait_until("memory to overflow", || {
        daemon.ok("can_send", flood.clone());
        count(&daemon.status()["recorder"]["losses"]) > 0
    });
    wait_until("last_error to tell of the loss", || {
        text(&daemon.ok("last_error", json!({}))["summary"]).contains("without being recorded")
    });

    drop(frozen);
    wait_for_recorder(&daemon, "recording");
    assert_eq!(daemon.status()["gaps"][0]["cause"], "not_kept");
    wait_until("the refused run to be over", || {
        daemon.ok("list_runs", json!({}))["runs"][0]["status"] == "aborted"
    });
    let sent = daemon.ok("can_read", json!({"bus": "body", "cursor": 0, "ids": [2]}));
    assert_eq!((&sent["frames"], &sent["gaps"][0]["cause"]), (&json!([]), &json!("not_kept")));

    daemon.wait_for_sync();
    exec(&format!("fsfreeze --freeze {state}"));
    let _frozen = Undo(format!("fsfreeze --unfreeze {state}"));
    daemon.ok("rig_stop", json!({}));
    for told in ["has stalled", "without being recorded", "answers again"] {
        assert!(daemon.process.stderr().contains(told), "{told}");
    }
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
