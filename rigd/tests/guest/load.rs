//! Under load every frame is recorded, or counted as lost.

use std::time::{Duration, Instant};

use rigd_testkit::{Daemon, Process, count, items, run, wait_until};

use crate::bus::{BUS, Burst, Receive, account_for, assert_frames, cansend, captured, vcan};
use crate::system::command;

on_both_paths![
    a_flood_arrives_once_each_and_in_order,
    a_flood_arrives_beside_busy_loops,
    a_stop_of_half_a_second_loses_nothing,
    an_overflow_is_counted_exactly,
    capture_tells_of_a_gap_and_fails,
];

const FLOOD: Burst = Burst { id: 0x123, frames: 100_000 };

/// `hilctl capture` of this many frames, from the daemon's start on.
fn follow(daemon: &Daemon, frames: u64) -> Process {
    let frames = frames.to_string();
    Process::spawn(daemon.hilctl().args(["capture", BUS, "--since", "1h", "--count", &frames]))
}

fn a_flood_arrives_once_each_and_in_order(receive: Receive) {
    let _bus = vcan(BUS);
    let mut daemon = receive.start("");
    let mut live = follow(&daemon, FLOOD.frames);
    FLOOD.send(Burst::FLAT_OUT);
    let bus = account_for(&daemon, FLOOD.frames);
    assert_eq!(bus["gaps"], 0, "{}", daemon.status());
    let log = live.finish().success();
    assert_frames(&log, FLOOD.expected());

    daemon.restart();
    let from_disk = follow(&daemon, FLOOD.frames).finish().stdout;
    assert!(from_disk == log, "the recording differs from the live capture");
}

fn a_flood_arrives_beside_busy_loops(receive: Receive) {
    let _bus = vcan(BUS);
    let daemon = receive.start("");
    let busy_loops = [0, 0, 1, 1]
        .map(|cpu| Process::spawn(&mut command(&format!("taskset -c {cpu} sha1sum /dev/zero"))));
    FLOOD.send(Burst::FLAT_OUT);
    let bus = account_for(&daemon, FLOOD.frames);
    drop(busy_loops);
    assert_eq!(bus["gaps"], 0, "{}", daemon.status());
    assert_frames(&captured(&daemon), FLOOD.expected());
}

fn a_stop_of_half_a_second_loses_nothing(receive: Receive) {
    let _bus = vcan(BUS);
    let mut daemon = receive.start("");
    let [before, during, after] = [1, 2, 3].map(|id| Burst { id, frames: 5000 });
    before.send(Burst::AT_8000_A_SECOND);
    daemon.process.pause();
    let stopped = Instant::now();
    during.send(Burst::AT_8000_A_SECOND);
    assert!(stopped.elapsed() >= Duration::from_millis(500));
    daemon.process.resume();
    after.send(Burst::AT_8000_A_SECOND);

    account_for(&daemon, 15_000);
    assert_frames(
        &captured(&daemon),
        [before, during, after].into_iter().flat_map(Burst::expected),
    );
}

fn an_overflow_is_counted_exactly(receive: Receive) {
    let _bus = vcan(BUS);
    let mut daemon = receive.start("");
    let room = count(&daemon.status()["buses"][0]["buffer_frames"]);
    let burst = Burst { id: 1, frames: room * 2 };
    let mut lost = 0;
    // Twice, since the kernel's counters are running totals on one path and reset on the other.
    // No frame follows either burst to bring the news of its loss.
    for round in 1..=2 {
        daemon.process.pause();
        burst.send(Burst::FLAT_OUT);
        daemon.process.resume();
        let total = count(&account_for(&daemon, burst.frames * round)["lost"]);
        assert!((1..=room).contains(&(total - lost)), "{total} lost with room for {room}");
        lost = total;
    }

    let status = daemon.status();
    let gaps = items(&status["gaps"]);
    assert!(gaps.iter().all(|gap| gap["cause"] == "socket_overflow"), "{status}");
    assert_eq!(gaps.iter().map(|gap| count(&gap["lost"])).sum::<u64>(), lost);
    let log = run(daemon.hilctl().args(["capture", BUS, "--since", "1h", "--no-follow"]));
    assert_eq!(log.code, Some(1), "{}", log.stderr);
    assert_eq!(log.stdout.lines().count() as u64 + lost, burst.frames * 2);
}

fn capture_tells_of_a_gap_and_fails(receive: Receive) {
    let _bus = vcan(BUS);
    let mut daemon = receive.start("buffer_frames = 256");
    let mut capture = Process::spawn(daemon.hilctl().args(["capture", BUS, "--since", "1h"]));
    cansend(BUS, "001#");
    wait_until("the capture to follow", || capture.stdout().contains("001#"));
    daemon.process.pause();
    Burst { id: 2, frames: 5000 }.send(Burst::FLAT_OUT);
    daemon.process.resume();
    let lost = count(&account_for(&daemon, 5001)["lost"]);
    cansend(BUS, "003#");
    wait_until("the capture to go on", || capture.stdout().contains("003#"));

    let ended = capture.interrupt();
    assert_eq!(ended.code, Some(1), "{}", ended.stderr);
    assert!(ended.stderr.contains(&format!("gap on {BUS}: {lost} lost")), "{}", ended.stderr);
    let kept = Burst { id: 2, frames: 5000 - lost }.expected();
    assert_frames(&ended.stdout, ["001#".into()].into_iter().chain(kept).chain(["003#".into()]));
}
