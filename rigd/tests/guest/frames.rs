//! A frame keeps its kind, its origin and the kernel's timestamp.

use std::path::PathBuf;
use std::{env, fs};

use rigd_testkit::{column, float, run};
use serde_json::{Value, json};

use crate::bus::{
    BUS, Candump, PEER, Receive, account_for, assert_frames, cansend, captured, frames_in, tunnel,
    vcan,
};
use crate::system::{command, exec};

on_both_paths![
    every_kind_of_frame_is_kept_as_it_was,
    the_three_origins_are_told_apart,
    timestamps_are_the_kernels,
    canplayer_replays_a_capture,
    a_drive_from_the_corpus_is_captured_unchanged,
];

fn every_kind_of_frame_is_kept_as_it_was(receive: Receive) {
    let _bus = tunnel();
    let daemon = receive.start("");
    let long = "5a".repeat(64);
    let cases = [
        ("123#", json!({"id": 0x123, "dlc": 0})),
        ("7FF#0102030405060708", json!({"id": 0x7ff, "dlc": 8, "data": "0102030405060708"})),
        ("00000123#AB", json!({"id": 0x123, "dlc": 1, "data": "ab", "extended": true})),
        ("123#R3", json!({"id": 0x123, "dlc": 3, "remote": true})),
        ("1FFFFFFF#R", json!({"id": 0x1fff_ffff, "dlc": 0, "remote": true, "extended": true})),
        ("123##0AB", json!({"id": 0x123, "dlc": 1, "data": "ab", "fd": true})),
        ("123##2", json!({"id": 0x123, "dlc": 0, "fd": true, "esi": true})),
        (
            &format!("123##1{}", long.to_uppercase()),
            json!({"id": 0x123, "dlc": 15, "data": long, "fd": true, "brs": true}),
        ),
        // A stuff error.
        (
            "20000008#0000040000000000",
            json!({"id": 8, "dlc": 8, "data": "0000040000000000", "error": true}),
        ),
    ];
    for (frame, _) in &cases {
        cansend(PEER, frame);
    }
    assert_eq!(account_for(&daemon, cases.len() as u64)["error_frames"], 1);

    let plain = json!({
        "id": null, "dlc": null, "data": "", "extended": false, "remote": false, "error": false,
        "fd": false, "brs": false, "esi": null, "channel": BUS, "origin": "device",
    });
    for (found, (frame, differences)) in daemon.history(BUS).frames.iter().zip(&cases) {
        for (field, usual) in plain.as_object().unwrap() {
            assert_eq!(
                &found[field],
                differences.get(field).unwrap_or(usual),
                "{field} of {frame}"
            );
        }
    }
    assert_frames(&captured(&daemon), cases.iter().map(|(frame, _)| (*frame).to_owned()));
}

fn the_three_origins_are_told_apart(receive: Receive) {
    let _bus = tunnel();
    let daemon = receive.start("");
    // The same frame every time, so that nothing can be told from its content.
    let origins = ["rig", "local", "device", "local", "rig", "rig", "device", "local"];
    for (sent, origin) in (1..).zip(origins) {
        match origin {
            "rig" => drop(daemon.ok("can_send", json!({"bus": BUS, "id": 0x123, "timeout": 30}))),
            "local" => cansend(BUS, "123#"),
            _ => cansend(PEER, "123#"),
        }
        account_for(&daemon, sent);
    }
    let frames = daemon.history(BUS).frames;
    assert_eq!(column(&frames, "origin"), json!(origins));
    let directions = origins.map(|origin| if origin == "rig" { "tx" } else { "rx" });
    assert_eq!(column(&frames, "direction"), json!(directions));
}

fn timestamps_are_the_kernels(receive: Receive) {
    let _bus = tunnel();
    let mut daemon = receive.start("");
    let candump = Candump::start(BUS);
    // Stopped, it can know the times only from the kernel.
    daemon.process.pause();
    exec(&format!("cangen {PEER} -g 50 -n 4"));
    daemon.process.resume();
    account_for(&daemon, 4);

    let ours: Value = column(&daemon.history(BUS).frames, "timestamp");
    for (index, line) in candump.log(4).lines().enumerate() {
        let theirs: f64 = line[1..].split_once(')').unwrap().0.parse().unwrap();
        assert!((float(&ours[index]) - theirs).abs() < 0.001, "{} for {line}", ours[index]);
    }
}

fn canplayer_replays_a_capture(receive: Receive) {
    const FRAMES: usize = 1001;
    let _buses = (vcan(BUS), vcan("replay"));
    let daemon = receive.start("");
    let (original, replayed) = (Candump::start(BUS), Candump::start("replay"));
    exec(&format!("taskset -c 0 cangen {BUS} -m -g 0 -n {}", FRAMES - 1));
    cansend(BUS, "20000008#0000040000000000");
    account_for(&daemon, FRAMES as u64);

    let log = daemon.bench.path("capture.log");
    fs::write(&log, captured(&daemon)).unwrap();
    run(command(&format!("taskset -c 0 canplayer -t replay={BUS} -I")).arg(log)).success();
    assert_frames(&replayed.log(FRAMES), frames_in(&original.log(FRAMES)));
}

fn a_drive_from_the_corpus_is_captured_unchanged(receive: Receive) {
    let corpus = PathBuf::from(env::var_os("RIGD_CORPUS").expect("RIGD_CORPUS is not set"));
    let drive = corpus.join("logs/vehicle_drive.log");
    let frames = frames_in(&fs::read_to_string(&drive).unwrap());
    let _bus = vcan(BUS);
    let daemon = receive.start("");
    run(command(&format!("taskset -c 0 canplayer -t {BUS}=can0 -I")).arg(drive)).success();
    account_for(&daemon, frames.len() as u64);
    assert_frames(&captured(&daemon), frames);
}
