//! `capture --trigger`, `triggers`, and `capture_export` to a file.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use rigd_testkit::{Bench, Daemon, Process, Pty, float, hilctl, run, wait_until};
use serde_json::{Value, json};

use crate::capture::{Running, frames, send};
use crate::{QUIET_RIG, Words, assert_fails, json, on_demo, rig_on};

pub fn armed(capture: &mut Command, condition: &str) -> Process {
    let process = Process::spawn(capture.arg("--trigger").arg(condition));
    wait_until("the trigger to be armed", || process.stderr().contains("Waiting for"));
    process
}

fn converted(file: &std::path::Path) -> String {
    run(hilctl().arg("convert").arg(file).words("- --format candump")).success()
}

#[test]
fn the_window_lies_around_the_first_frame_that_meets_the_condition() {
    let options = "capture can0 console --json --pre 300ms --post 200ms --trigger";
    let finished = run(on_demo(options).arg("BrakeStatus.Pressure>75"));
    let told = finished.stderr.clone();
    let events: Vec<Value> = finished.success().lines().map(json).collect();
    let brakes: Vec<&Value> = events.iter().filter(|event| event["id"] == 0x100).collect();
    let is_high = |frame: &&Value| {
        u16::from_str_radix(&frame["data"].as_str().unwrap()[2..6], 16).unwrap().swap_bytes() > 750
    };
    // The demo sends one every 10 ms, to the microsecond.
    assert_eq!((brakes.iter().position(is_high), brakes.len()), (Some(30), 51));
    let (time, seq) = (float(&brakes[30]["timestamp"]), &brakes[30]["seq"]);
    let expected = format!("Triggered at {time:.6}, cursor {seq}: BrakeStatus.Pressure was 75.");
    assert!(told.contains(&expected), "{told}");
}

#[test]
fn a_pattern_fires_across_reads_and_not_on_what_the_rig_wrote() {
    let mut device = Pty::open();
    let daemon = Daemon::start(&rig_on(&device));
    let mut capture = armed(daemon.hilctl().words("capture --pre 1h --post 0"), r"tty ~ panic \d");
    daemon.ok("uart_write", json!({"port": "tty", "text": "panic 1\n"}));
    device.write(b"pan");
    daemon.ok("uart_read", json!({"port": "tty", "cursor": 0, "until": "pan", "wait": "60s"}));
    device.write(b"ic 2");
    let finished = capture.finish();
    assert!(finished.stderr.contains(r#"tty said "panic 2""#), "{finished:?}");
    assert!(finished.success().contains("tty< panic 1"));
}

#[test]
fn every_format_holds_a_window_of_history() {
    let daemon = Daemon::start(QUIET_RIG);
    send(&daemon, 1, 3);
    daemon.ok("uart_write", json!({"port": "echo", "text": "now\n"}));
    send(&daemon, 2, 1);
    for name in ["a.log", "a.asc", "a.blf", "a.pcapng", "a.mcap"] {
        let file = daemon.bench.path(name);
        let options = "capture can0 --since 1h --pre 1h --post 0 --trigger echo~now -o";
        run(daemon.hilctl().words(options).arg(&file)).success();
        assert_eq!(frames(&converted(&file)), ["001#"; 3], "{name}");
    }
}

#[test]
fn giving_up_says_whether_the_condition_could_have_been_missed() {
    let daemon = Daemon::start(&format!("{QUIET_RIG}uart.gone.device = 'absent'"));
    let capture = |options| run(daemon.hilctl().arg("capture").words(options));
    let quiet = capture("can0 --trigger error_frame --duration 50ms");
    assert_fails(&quiet, 1, "the trigger did not fire: `error_frame` was not seen\n");
    let blind = capture("can0 --trigger gone~boot --duration 50ms");
    assert_fails(&blind, 1, "could have been missed in 1 gap\n  - gap on gone");
    let mut waiting = armed(daemon.hilctl().arg("capture"), "error_frame");
    assert_fails(&waiting.interrupt(), 1, "did not fire");

    let file = daemon.bench.path("log");
    let mut running = Running::of(daemon.hilctl().words("capture --trigger echo~x --post 0"), file);
    daemon.ok("uart_write", json!({"port": "echo", "text": "x"}));
    assert_fails(&running.process.finish(), 1, "the capture has 1 gap");
    assert!(running.text().contains("echo x"));
}

#[test]
fn a_wrong_condition_is_refused_before_the_file_is_touched() {
    let daemon = Daemon::demo();
    let file = daemon.bench.path("log");
    for (options, message) in [
        ("--trigger BrakeStatus.Presure>75", "did you mean `BrakeStatus.Pressure`"),
        ("--trigger error_frame --pre 2h", "at most 1h"),
        ("--pre 1s", "--trigger"),
    ] {
        assert_fails(
            &run(daemon.hilctl().words("capture -o").arg(&file).words(options)),
            2,
            message,
        );
    }
    assert!(!file.exists());
}

#[test]
fn a_kept_capture_is_listed_and_fetched() {
    let trigger = "trigger.boot = { when = 'echo ~ up', pre = '1h', post = 0 }";
    let daemon = Daemon::start(&format!("{QUIET_RIG}{trigger}"));
    send(&daemon, 7, 2);
    daemon.ok("uart_write", json!({"port": "echo", "text": "up\n"}));
    let hilctl = |line: &str| run(daemon.hilctl().current_dir(daemon.bench.folder()).words(line));
    wait_until("the capture", || hilctl("triggers").success().contains("complete"));
    let id = json(&hilctl("--json triggers list boot").success())["captures"][0]["id"].take();
    let id = id.as_str().unwrap();
    assert!(hilctl("status").success().contains(id));
    assert!(hilctl("triggers fetch boot echo").success().contains(") echo up\n"));
    hilctl(&format!("triggers fetch {id} -o kept.blf")).success();
    assert_eq!(frames(&converted(&daemon.bench.path("kept.blf"))), ["007#"; 2]);
    assert_fails(&hilctl("triggers fetch bot -o kept.blf"), 2, "did you mean `boot`");
    assert_fails(&hilctl("triggers fetch boot -o kept.doc"), 2, "does not say which format");
}

#[test]
fn a_path_gets_the_whole_export_in_a_new_file_and_an_agents_stays_under_its_roots() {
    let daemon = Daemon::start(QUIET_RIG);
    send(&daemon, 7, 10_000);
    send(&daemon, 7, 2000);
    let (work, outside) = (daemon.bench.path("work"), Bench::without_rig());
    fs::create_dir_all(work.join("logs")).unwrap();
    symlink(outside.folder(), work.join("away")).unwrap();
    symlink(outside.path("x.log"), work.join("link.log")).unwrap();
    let export = |path: &str| {
        let arguments = json!({"since": "1h", "path": path}).to_string();
        run(daemon.hilctl().current_dir(&work).words("call capture_export").arg(arguments))
    };
    let (result, file) = (json(&export("logs/a.blf").success()), work.join("logs/a.blf"));
    assert_eq!((&result["frames"], &result["truncated"]), (&json!(12_000), &json!(false)));
    assert_eq!(result["bytes"], fs::metadata(&file).unwrap().len());
    assert_eq!(frames(&converted(&file)).len(), 12_000);
    for (path, message) in [
        ("logs/a.blf", "it exists"),
        ("link.log", "it exists"),
        ("new/", "names no file"),
        ("absent/b.log", "its folder"),
        ("b.doc", "does not say which format"),
    ] {
        assert_fails(&export(path), 2, message);
    }
    let (mut agent, _server) = crate::mcp::serve(daemon.hilctl().current_dir(&work).arg("mcp"));
    for path in ["../b.log", "away/b.log", "link.log", outside.path("b.log").to_str().unwrap()] {
        agent.fails("capture_export", json!({"since": "1h", "path": path}), "path_not_allowed");
    }
    assert_eq!(fs::read_dir(outside.folder()).unwrap().count(), 0);
    assert_eq!(fs::read_dir(&work).unwrap().count(), 3);
}
