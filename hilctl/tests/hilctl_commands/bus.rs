//! `hilctl replay`, `load` and `audit`.

use std::fs;
use std::process::Command;

use rigd_testkit::{
    Bench, Daemon, Process, column, count, float, hilctl, items, run, wait_until, workspace,
};
use serde_json::{Value, json};

use crate::{Words, assert_fails, json, on_demo};

const DBC: &str = r#"
BO_ 256 Brake: 2 Ecu
 SG_ Counter : 0|4@1+ (1,0) [0|15] "" Rig
 SG_ Checksum : 8|8@1+ (1,0) [0|255] "" Rig
"#;

const RIG: &str = r#"
permissions.can_write = true
[can.body]
driver = "virtual"
fd = false
bitrate = 500000
dbc = ["body.dbc"]
protect.Brake = { counter = "Counter", checksum = "Checksum", algorithm = "xor" }
"#;

const GOOD: &str = "(1.000000) body 100#0000\n(1.050000) body 100#0101\n(1.100000) body 100#0202\n";

fn start(rig: &str, log: &str) -> Daemon {
    let bench = Bench::new(rig);
    fs::write(bench.path("body.dbc"), DBC).unwrap();
    fs::write(bench.path("a.log"), log).unwrap();
    bench.start()
}

/// The mock bridge answers each frame with the next id.
fn bridged_rig() -> String {
    let bridge = workspace().join("rigd/tests/host/python/bridge.py");
    format!(
        "permissions.can_write = true
        can.body = {{ driver = 'bridge', command = ['python3', {bridge:?}], timeout = '4s' }}"
    )
}

fn on(daemon: &Daemon, line: &str) -> Command {
    let mut command = daemon.hilctl();
    command.current_dir(daemon.bench.folder()).words(line);
    command
}

fn result(daemon: &Daemon, line: &str) -> Value {
    json(&run(on(daemon, line).arg("--json")).stdout)
}

#[test]
fn replay_plays_every_format_and_no_frame_is_early() {
    let daemon = start(RIG, GOOD);
    for name in ["a.log", "b.asc", "b.blf", "b.pcapng", "b.mcap"] {
        if name != "a.log" {
            run(on(&daemon, "convert a.log").arg(name)).success();
        }
        let report = result(&daemon, &format!("replay body {name} --max-late 1m"));
        assert_eq!(json!([report["state"], report["sent"]]), json!(["finished", 3]), "{report}");
        let read = daemon.ok("can_read", json!({"bus": "body", "cursor": report["cursor"]}));
        let frames = items(&read["frames"]);
        assert_eq!(column(frames, "data"), json!(["0000", "0101", "0202"]));
        let span = float(&frames[2]["timestamp"]) - float(&frames[0]["timestamp"]);
        assert!((span - 0.1).abs() <= float(&report["late_max"]) + 1e-4, "{span}: {report}");
    }
}

#[test]
fn replay_counts_all_that_it_skips() {
    let rest = [
        "other 001#",
        "body 7FF#",
        "body 20000004#0004000000000000",
        "body 002##100",
        "body 003#z",
    ];
    let log = rest.iter().fold(GOOD.to_owned(), |log, line| format!("{log}(1.1) {line}\n"));
    let report =
        result(&start(RIG, &log), "replay body a.log --exclude 7FF --repeat 2 --max-late 1m");
    let skipped = json!({
        "other_channels": 1, "filtered": 1, "error_frames": 1, "fd_frames": 1, "invalid_frames": 0,
        "unreadable": 1,
    });
    assert_eq!((&report["skipped"], &report["sent"]), (&skipped, &json!(6)), "{report}");
}

#[test]
fn a_looping_replay_ends_with_ctrl_c_or_the_safe_state() {
    let daemon = start(RIG, GOOD);
    for by_ctrl_c in [true, false] {
        let before = daemon.history("body").frames.len();
        let mut replay = Process::spawn(&mut on(&daemon, "replay body a.log --loop --max-late 1m"));
        wait_until("a second pass", || daemon.history("body").frames.len() > before + 3);
        assert_eq!(column(items(&daemon.status()["jobs"]), "name"), json!(["a.log"]));
        if by_ctrl_c {
            assert!(replay.interrupt().success().starts_with("stopped after"));
        } else {
            daemon.ok("rig_stop", json!({}));
            assert_fails(&replay.finish(), 3, "the safe state ended it");
        }
        assert_eq!(daemon.status()["jobs"], json!([]));
    }
}

#[test]
fn replay_drops_the_frames_that_it_was_held_up_for_and_fails() {
    let mut daemon = start(RIG, GOOD);
    let mut replay =
        Process::spawn(&mut on(&daemon, "--json replay body a.log --loop --max-late 50ms"));
    wait_until("a frame", || !daemon.history("body").frames.is_empty());
    daemon.process.pause();
    // The time that passes is what is tested.
    std::thread::sleep(std::time::Duration::from_millis(300));
    daemon.process.resume();
    let sent = daemon.history("body").frames.len();
    wait_until("more frames", || daemon.history("body").frames.len() > sent);
    let report = json(&replay.interrupt().stdout);
    assert!(
        report["error_type"] == "rate_not_reached" && count(&report["dropped"]) >= 4,
        "{report}"
    );
}

#[test]
#[ignore = "needs Python"]
fn a_stalled_bus_ends_a_replay_or_a_load_with_a_named_error() {
    for (trick, line, error_type) in [
        ("hang", "replay body a.log --loop", "bridge_timeout"),
        ("decline", "load body 001# --rate 50 --duration 1m", "bridge_error"),
    ] {
        let daemon = start(&bridged_rig(), GOOD);
        fs::write(daemon.bench.path("trick"), trick).unwrap();
        let report = result(&daemon, line);
        assert_eq!(report["error_type"], error_type, "{report}");
        assert_eq!(daemon.status()["jobs"], json!([]));
    }
}

#[test]
fn a_log_is_not_firmware_and_firmware_is_not_a_log() {
    let daemon = start(RIG, GOOD);
    fs::write(daemon.bench.path("app.bin"), "code").unwrap();
    fs::write(daemon.bench.path("notes.log"), "hello\n").unwrap();
    assert_fails(&run(&mut on(&daemon, "replay body app.bin")), 2, "app.bin is firmware");
    assert_fails(&run(&mut on(&daemon, "replay body notes.log")), 2, "nor a CAN log");
    assert_fails(&run(&mut on(&daemon, "replay body a.log --speed 0")), 2, "--speed is 0");
    let daemon = start(&format!("mcp.toolsets = ['bus']\n{RIG}"), "");
    let listed = daemon.client().tools();
    assert!(["artifact_upload", "can_replay"].iter().all(|it| listed.contains(&(*it).to_owned())));
}

#[test]
fn load_reports_what_the_timeline_holds_and_fails_if_nothing_answers() {
    let daemon = start(RIG, "");
    let report = result(&daemon, "load body 000# --percent 5.3% --duration 1s --tolerance 99");
    assert_eq!(json!([report["ok"], report["planned"]]), json!([true, 500]), "{report}");
    assert_eq!(report["sent"], daemon.history("body").frames.len());
    let line =
        "load body 001# --rate 20 --duration 500ms --tolerance 99 --response 2 --timeout 50ms";
    assert_fails(&run(&mut on(&daemon, line)), 1, "nothing answered with id 0x2");
}

#[test]
#[ignore = "needs Python"]
fn load_measures_latency_against_its_limit() {
    let daemon = start(&bridged_rig(), "");
    let line = "load body 7E0#01 --rate 20 --duration 500ms --tolerance 99 --response 7E1";
    let report = result(&daemon, &format!("{line} --timeout 30s --max-p99 30s"));
    assert_eq!(report["ok"], true, "{report}");
    assert_eq!(report["responses"]["answered"], report["sent"]);
    let strict = run(&mut on(&daemon, &format!("{line} --timeout 30s --max-p50 1us")));
    assert_fails(&strict, 1, "p50 is above 1us");
}

#[test]
fn audit_finds_the_demo_rig_clean() {
    assert!(run(&mut on_demo("audit can0 --duration 1s")).success().starts_with("clean: "));
}

#[test]
fn audit_finds_the_same_in_history_as_in_a_log() {
    let daemon = start(RIG, &format!("{GOOD}(1.2) body 100#0504\n(1.2) body 333#\n"));
    assert_fails(&run(&mut on(&daemon, "audit body")), 1, "nothing was judged");
    run(&mut on(&daemon, "replay body a.log --max-late 1m")).success();
    assert_fails(&run(&mut on(&daemon, "audit body --since 5m")), 1, "that the rig itself sent");
    for line in ["audit body --since 5m --own", "audit a.log"] {
        let kinds = column(items(&result(&daemon, line)["findings"]), "kind");
        assert_eq!(kinds, json!(["checksum", "counter", "unknown_id"]), "{line}");
    }
}

#[test]
fn audit_of_history_is_not_clean_across_a_restart() {
    let mut daemon = start(RIG, GOOD);
    run(&mut on(&daemon, "replay body a.log --max-late 1m")).success();
    assert_eq!(result(&daemon, "audit body --since 5m --own")["protected"], 1);
    daemon.restart();
    run(&mut on(&daemon, "replay body a.log --max-late 1m")).success();
    assert_eq!(result(&daemon, "audit body --since 5m --own")["error_type"], "inconclusive");
}

#[test]
fn audit_of_a_log_needs_no_daemon() {
    let bench = Bench::without_rig();
    fs::write(bench.path("body.dbc"), DBC).unwrap();
    let audit = |log: &str| {
        fs::write(bench.path("a.log"), log).unwrap();
        run(hilctl().current_dir(bench.folder()).words("audit a.log --dbc body.dbc"))
    };
    assert!(audit(GOOD).success().starts_with("clean: 1 message"));
    let short = audit(&format!("{GOOD}(1.2) body 100#03\n"));
    assert_fails(&short, 1, "1 finding (1 wrong_length)");
    assert!(short.stdout.contains("1.200000  1 byte, and the DBC says 2"), "{short:?}");
    assert_fails(&audit(&format!("{GOOD}(1.2) other 100#03\n")), 2, "it has: body, other");
    assert_fails(&audit(""), 1, "nothing was judged");
}
