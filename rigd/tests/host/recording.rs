//! The recorder, and history that is served from it. The guest's tests fill its disk.

mod long;
mod power_cuts;

use std::fs::{self, OpenOptions};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{BufRead, BufReader};

use rigd_testkit::{Bench, Daemon, binary, column, count, float, items, run, text, wait_until};
use serde_json::{Value, json};

use crate::support::{FLOOD, QUIET_RIG, SMALL_MEMORY, flood, python, send};

const MEBIBYTE: u64 = 1 << 20;

fn causes(gaps: &[Value]) -> Value {
    column(gaps, "cause")
}

/// Kills the demo rig in mid-recording, and starts it again. Also gives the frames that it had
/// shown, and the last `synced`.
fn crashed_demo() -> (Daemon, Vec<Value>, u64) {
    let mut daemon = Daemon::demo();
    daemon.wait_for_bus("can0", "2.5 s of traffic", |bus| count(&bus["frames"]) > 450);
    daemon.wait_for_sync();
    let synced = count(&daemon.status()["recorder"]["synced"]);
    let shown = daemon.history("can0").frames;
    daemon.process.kill();
    daemon.restart();
    (daemon, shown, synced)
}

#[test]
fn what_was_reported_as_synced_survives_kill_9() {
    let (daemon, shown, synced) = crashed_demo();
    let promised = shown.partition_point(|frame| count(&frame["seq"]) < synced);
    assert!(promised > 450);
    assert_eq!(daemon.history("can0").frames[..promised], shown[..promised]);
}

#[test]
fn kill_9_loses_at_most_the_last_second() {
    let mut daemon = Daemon::demo();
    // The worst moment is just before a sync, so the kills fall at different phases of it.
    for frames in [260, 300, 340] {
        daemon.wait_for_bus("can0", "traffic", |bus| count(&bus["frames"]) > frames);
        let shown = daemon.ok("can_read", json!({"bus": "can0", "since": "1.4s", "limit": 1000}));
        daemon.process.kill();
        daemon.restart();

        let shown = items(&shown["frames"]);
        let end = float(&shown.last().unwrap()["timestamp"]);
        let older = shown.partition_point(|frame| float(&frame["timestamp"]) < end - 1.0);
        assert!(older > 0);
        let again = json!({"bus": "can0", "cursor": shown[0]["seq"], "limit": older});
        assert_eq!(items(&daemon.ok("can_read", again)["frames"]), &shown[..older]);
    }
}

#[test]
fn positions_are_not_reused_after_kill_9() {
    let mut daemon = Daemon::start(QUIET_RIG);
    for id in 0..3 {
        // Killed at once, it has given out positions that never reached the disk.
        flood(&daemon, id);
        let end = daemon.status()["cursor"].clone();
        daemon.process.kill();
        daemon.restart();

        let sent = daemon.ok("can_send", json!({"bus": "body", "id": 0x7ff}));
        assert!(count(&sent["cursor"]) >= count(&end), "{sent} after {end}");
        let resumed = daemon.ok("can_read", json!({"bus": "body", "cursor": end}));
        assert_eq!(column(items(&resumed["frames"]), "id"), json!([0x7ff]));
        // A `not_kept` gap may come first, for the positions that the crash took with it.
        assert_eq!(items(&resumed["gaps"]).last().unwrap()["cause"], "daemon_down", "{resumed}");
    }
}

#[test]
#[ignore = "needs Python's mcap: run tools/test"]
fn pythons_reader_opens_clean_and_repaired_segments() {
    let (mut daemon, ..) = crashed_demo();
    daemon.wait_for_bus("can0", "traffic", |bus| count(&bus["frames"]) > 0);
    daemon.process.terminate().success();
    let [repaired, clean] = <[_; 2]>::try_from(daemon.bench.recordings()).unwrap().map(|segment| {
        let found = run(python("read_mcap.py").arg(segment)).success();
        serde_json::from_str::<Value>(&found).unwrap()
    });
    for found in [&repaired, &clean] {
        assert!(count(&found["streamed"]) > 0, "{found}");
        assert_eq!(found["opened"], found["streamed"]);
    }
}

#[test]
fn history_outlives_restarts_with_a_gap_for_each() {
    let mut daemon = Daemon::start(QUIET_RIG);
    send(&daemon, [1]);
    daemon.ok("uart_write", json!({"port": "console", "text": "first life\n"}));
    let echo = json!({"port": "console", "cursor": 0, "until": "\n", "wait": 30});
    daemon.ok("uart_read", echo.clone());
    let before = daemon.history("body").frames;
    for id in [2, 3] {
        daemon.restart();
        send(&daemon, [id]);
    }

    let history = daemon.history("body");
    assert_eq!(column(&history.frames, "id"), json!([1, 2, 3]));
    assert_eq!(history.frames[..1], before);
    assert_eq!(causes(&history.gaps), json!(["daemon_down", "daemon_down"]));
    for (gap, around) in history.gaps.iter().zip(history.frames.windows(2)) {
        assert_eq!(gap["resource"], "rig");
        let times = [&around[0]["timestamp"], &gap["from"], &gap["to"], &around[1]["timestamp"]];
        assert!(times.map(float).is_sorted(), "{times:?}");
    }
    let recent = daemon.ok("can_read", json!({"bus": "body", "since": "1h"}));
    assert_eq!(items(&recent["frames"]), history.frames);
    assert_eq!(daemon.ok("uart_read", echo)["text"], "first life\n");
}

#[test]
fn a_torn_tail_costs_only_itself_and_is_a_gap() {
    let mut daemon = Daemon::start(QUIET_RIG);
    send(&daemon, [1]);
    daemon.wait_for_sync();
    let segment = daemon.bench.recordings().pop().unwrap();
    // The rest of the file is room that has been reserved.
    let intact = fs::read(&segment).unwrap().iter().rposition(|&byte| byte != 0).unwrap() as u64;
    send(&daemon, [2]);
    daemon.wait_for_sync();
    daemon.process.kill();

    // A power cut can leave part of a write, and zeros in place of the rest.
    let file = OpenOptions::new().write(true).open(segment).unwrap();
    file.set_len(intact + 20).unwrap();
    file.set_len(intact + 4096).unwrap();
    daemon.restart();
    send(&daemon, [3]);

    let history = daemon.history("body");
    assert_eq!(column(&history.frames, "id"), json!([1, 3]));
    assert!(!history.gaps.is_empty());
}

#[test]
fn a_segment_that_is_ruined_later_is_never_read_as_silence() {
    let mut daemon = Daemon::start(QUIET_RIG);
    send(&daemon, [1]);
    daemon.restart();
    send(&daemon, [2]);
    daemon.process.terminate().success();
    fs::write(&daemon.bench.recordings()[0], "not a recording").unwrap();
    daemon.restart();

    let history = daemon.history("body");
    assert_eq!(column(&history.frames, "id"), json!([2]));
    assert!(history.gaps.iter().any(|gap| gap["cause"] == "not_kept"), "{history:?}");
}

/// Floods that are far more than [`SMALL_MEMORY`] holds, as the test without a recorder shows.
const FLOODS: u64 = 4;

#[test]
fn history_beyond_memory_comes_from_disk() {
    let daemon = Daemon::start(&format!("{QUIET_RIG}{SMALL_MEMORY}"));
    for id in 0..FLOODS {
        flood(&daemon, id);
        daemon.wait_for_sync();
    }
    let history = daemon.history("body");
    assert_eq!(causes(&history.gaps), json!([]));
    let ids = history.frames.iter().map(|frame| count(&frame["id"]));
    assert!(ids.eq((0..FLOODS * FLOOD).map(|index| index / FLOOD)));
    assert!(history.frames.is_sorted_by(|a, b| count(&a["seq"]) < count(&b["seq"])));
}

#[test]
fn without_a_recorder_nothing_is_written_and_forgotten_history_is_a_gap() {
    let mut daemon = Daemon::start(&format!("{QUIET_RIG}{SMALL_MEMORY}recorder.enabled = false"));
    (0..FLOODS).for_each(|id| flood(&daemon, id));
    let oldest = daemon.ok("can_read", json!({"bus": "body", "cursor": 0}));
    assert_eq!(causes(items(&oldest["gaps"])), json!(["not_kept"]));
    assert!(count(&oldest["frames"][0]["id"]) > 0);

    let status = daemon.status();
    assert_eq!(status["recorder"]["state"], "off");
    daemon.process.kill();
    daemon.restart();
    assert!(count(&daemon.status()["cursor"]) >= count(&status["cursor"]));
    assert!(daemon.bench.recordings().is_empty());
}

/// 32 KiB that do not compress, as hex.
fn noise(seed: u64) -> String {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    (0..4096).map(|index| format!("{:016x}", hasher.hash_one((seed, index)))).collect()
}

const TWO_RESOURCES: &str = "
uart.sink.driver = 'virtual'
can.body.driver = 'virtual'
permissions = { can_write = true, uart_write = true }
";

/// Writes so many mebibytes of noise to the port `sink`, and after each sends its number on `body`.
fn chatter(daemon: &Daemon, mebibytes: u32, between: impl Fn()) {
    let mut client = daemon.client();
    for mebibyte in 0..mebibytes {
        for part in 0..32 {
            let noise = noise((mebibyte * 32 + part).into());
            client.ok("uart_write", json!({"port": "sink", "hex": noise}));
        }
        send(daemon, [mebibyte]);
        between();
    }
}

/// Checks that after [`chatter`] only the port lacks anything, and says so from wherever one reads.
fn assert_only_the_port_gave_way(daemon: &Daemon, mebibytes: u32) {
    let mut history = daemon.history("body");
    assert_eq!(column(&history.frames, "id"), Value::from_iter(0..mebibytes));
    // A restart has a gap of its own.
    history.gaps.retain(|gap| gap["cause"] != "daemon_down");
    assert_eq!(causes(&history.gaps), json!([]));
    let actions = json!({"cursor": 0, "kinds": ["action"], "resources": ["body"]});
    assert_eq!(items(&daemon.ok("timeline", actions)["events"]).len(), mebibytes as usize);

    let first = count(&history.frames[0]["seq"]);
    for cursor in [0, first / 2, first, first + 50_000] {
        let frames = daemon.ok("can_read", json!({"bus": "body", "cursor": cursor, "limit": 1}));
        assert!(!causes(items(&frames["gaps"])).to_string().contains("not_kept"), "{frames}");
        let read = daemon.ok("uart_read", json!({"port": "sink", "cursor": cursor}));
        let gap = &read["gaps"][0];
        assert_eq!((text(&gap["resource"]), text(&gap["cause"])), ("sink", "not_kept"));
        assert!(float(&gap["to"]) > float(&history.frames[0]["timestamp"]), "{gap}");
    }
}

#[test]
fn the_budget_holds_and_a_chatty_port_pushes_out_only_its_own_history() {
    let mut daemon = Daemon::start(&format!("{TWO_RESOURCES}recorder.max_size = '1MiB'"));
    chatter(&daemon, 4, || {
        daemon.wait_for_sync();
        assert!(count(&daemon.status()["recorder"]["bytes"]) <= MEBIBYTE);
    });
    daemon.process.terminate().success();
    let segments = daemon.bench.recordings();
    let bytes: u64 = segments.iter().map(|path| fs::metadata(path).unwrap().len()).sum();
    assert!((MEBIBYTE / 2..=MEBIBYTE).contains(&bytes), "{bytes} bytes in {segments:?}");
    assert!(segments.len() < 32, "what is left of old segments is joined: {segments:?}");

    daemon.restart();
    assert_only_the_port_gave_way(&daemon, 4);
}

#[test]
fn a_chatty_port_pushes_nothing_else_out_of_memory() {
    let daemon = Daemon::start(&format!("{TWO_RESOURCES}{SMALL_MEMORY}recorder.enabled = false"));
    chatter(&daemon, 4, || {});
    assert_only_the_port_gave_way(&daemon, 4);
    assert_eq!(daemon.status()["recorder"]["losses"], 0);
}

#[test]
fn a_log_that_nobody_reads_holds_up_no_call() {
    let into_pipe = r#"mkfifo "$2.log" && exec "$0" "$@" 2<>"$2.log""#;
    let launcher = ["sh".into(), "-c".into(), into_pipe.into(), binary("rigd")];
    let daemon = Bench::new(QUIET_RIG).launched_by(launcher).start();
    // Each call logs a line of over 60 bytes, and a pipe holds 64 KiB.
    send(&daemon, 0..1500);
    daemon.ok("rig_stop", json!({}));

    let log = BufReader::new(fs::File::open(daemon.bench.path("rig.toml.log")).unwrap());
    let sends = log.lines().map(Result::unwrap).filter(|line| line.contains("can_send on body"));
    assert_eq!(sends.take(1500).count(), 1500);
}

#[test]
fn a_recording_that_is_deleted_under_the_daemon_is_reported_and_begun_again() {
    let daemon = Daemon::demo();
    wait_until("a segment", || !daemon.bench.recordings().is_empty());
    daemon.bench.recordings().iter().for_each(|segment| fs::remove_file(segment).unwrap());
    wait_until("the report", || {
        daemon.ok("last_error", json!({})).to_string().contains("has been deleted")
    });
    daemon.wait_for_status("the recording", |status| status["recorder"]["state"] == "recording");
    assert!(!daemon.bench.recordings().is_empty());
}
