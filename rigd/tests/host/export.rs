//! `capture_export` of history, for a client that talks straight to the daemon.

use std::fs;

use rigd_testkit::{Daemon, column, items, text, wait_until};
use serde_json::json;

use crate::support::{QUIET_RIG, send};

pub fn ids(log: &str) -> Vec<u32> {
    let id = |line: &str| u32::from_str_radix(&line.split(' ').nth(2).unwrap()[..3], 16).unwrap();
    log.lines().map(id).collect()
}

#[test]
fn the_parts_of_an_export_join_up_and_stop_at_its_end() {
    let daemon = Daemon::start(QUIET_RIG);
    send(&daemon, 1..=9);
    daemon.ok("can_send", json!({"bus": "chassis", "id": 0x7ff}));
    let mut call = json!({"since": "1h", "resources": ["body"], "limit": 4});
    let (mut log, mut parts) = (String::new(), 0);
    loop {
        let part = daemon.ok("capture_export", call);
        log += text(&part["content"]);
        parts += 1;
        if part["truncated"] == false {
            assert_eq!(part["cursor"], part["end_cursor"]);
            break;
        }
        send(&daemon, [0x500]);
        call = json!({
            "cursor": part["cursor"], "end_cursor": part["end_cursor"], "resources": ["body"], "limit": 4,
        });
    }
    assert!(parts > 2);
    assert_eq!(ids(&log), (1..=9).collect::<Vec<_>>());
}

#[test]
fn serial_text_is_in_the_log_or_said_to_be_left_out() {
    let daemon = Daemon::start(QUIET_RIG);
    daemon.ok("uart_write", json!({"port": "console", "text": "hello"}));
    let jsonl = daemon.ok("capture_export", json!({"format": "jsonl"}));
    assert!(text(&jsonl["content"]).contains(r#""text":"hello""#), "{jsonl}");
    let blf = daemon.ok("capture_export", json!({"format": "blf"}));
    assert!(text(&blf["summary"]).contains("serial text is left out"), "{blf}");
    // `LOGG`
    assert!(text(&blf["content_base64"]).starts_with("TE9HR"), "{blf}");
}

#[test]
fn an_outage_around_the_whole_stretch_is_reported_and_a_later_one_is_not() {
    let mut daemon = Daemon::start(QUIET_RIG);
    send(&daemon, [1]);
    let before = daemon.status()["cursor"].take();
    send(&daemon, [2]);
    let reload = |daemon: &mut Daemon, rig: &str, count: usize| {
        fs::write(daemon.bench.path("rig.toml"), rig).unwrap();
        daemon.process.hang_up();
        wait_until("the reload", || daemon.process.stderr().matches("reloaded").count() == count);
    };
    reload(&mut daemon, &QUIET_RIG.replace("can.chassis", "# "), 1);
    let start = daemon.status()["cursor"].take();
    send(&daemon, [3]);
    let end = daemon.status()["cursor"].take();
    send(&daemon, [4]);
    reload(&mut daemon, QUIET_RIG, 2);
    let during = daemon.ok("capture_export", json!({"cursor": start, "end_cursor": end}));
    assert_eq!(ids(text(&during["content"])), [3]);
    assert_eq!(column(items(&during["gaps"]), "resource"), json!(["chassis"]));
    assert!(text(&during["summary"]).contains("data may be missing"));
    let earlier = daemon.ok("capture_export", json!({"cursor": 0, "end_cursor": before}));
    assert_eq!((ids(text(&earlier["content"])), &earlier["gaps"]), (vec![1], &json!([])));
}

#[test]
fn the_daemon_takes_no_path_and_no_backward_stretch() {
    let daemon = Daemon::start(QUIET_RIG);
    let file = daemon.bench.path("out.log");
    for (arguments, expected) in [
        (json!({"path": file}), "rigd writes no file"),
        (json!({"since": "1s", "end": "2s"}), "not after the start"),
        (json!({"cursor": 0, "end_cursor": 1_000_000}), "past the end"),
        (json!({"capture": "../ledger"}), "no capture `../ledger` is kept"),
        (json!({"format": "trc"}), "unknown name `trc`"),
    ] {
        let refusal = daemon.client().fails("capture_export", arguments, "invalid_argument");
        assert!(text(&refusal["summary"]).contains(expected), "{refusal}");
    }
    assert!(!file.exists());
}
