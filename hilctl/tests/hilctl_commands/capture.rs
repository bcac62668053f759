use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::Command;

use rigd_testkit::{Bench, Daemon, Process, Pty, run, wait_until};
use serde_json::{Value, json};

use crate::{QUIET_RIG, Words, assert_fails, on_demo, rig_on};

/// A capture to a file, which appears only once nothing more can be missed.
pub struct Running {
    pub process: Process,
    file: PathBuf,
}

impl Running {
    fn start(daemon: &Daemon, names: &str, file: &str) -> Self {
        Self::of(daemon.hilctl().arg("capture").words(names), daemon.bench.path(file))
    }

    pub fn of(capture: &mut Command, file: PathBuf) -> Self {
        let process = Process::spawn(capture.arg("-o").arg(&file));
        wait_until("the capture to start", || file.exists());
        Self { process, file }
    }

    pub fn text(&self) -> String {
        fs::read_to_string(&self.file).unwrap()
    }
}

pub fn send(daemon: &Daemon, id: u32, count: u32) -> Value {
    daemon.ok("can_send", json!({"bus": "can0", "id": id, "count": count}))["cursor"].take()
}

pub fn frames(log: &str) -> Vec<&str> {
    log.lines().map(|line| line.split(' ').nth(2).unwrap()).collect()
}

#[test]
fn the_demo_rig_shows_its_boot_banner_beside_its_frames() {
    let mut capture = Process::spawn(&mut on_demo("capture can0 console"));
    wait_until("the banner and a frame", || {
        let log = capture.stdout();
        log.contains("ready\n") && log.contains(") can0 18FEF100#")
    });
    let log = capture.interrupt().success();
    assert!(log.lines().all(|line| line.starts_with('(') || line.starts_with("# (")), "{log}");
}

#[test]
fn a_count_of_one_id_misses_no_frame() {
    let log = run(&mut on_demo("capture can0 --id 100 --count 20")).success();
    let counter =
        |frame: &&str| u8::from_str_radix(&frame.strip_prefix("100#").unwrap()[..2], 16).unwrap();
    let counters: Vec<u8> = frames(&log).iter().map(counter).collect();
    assert_eq!(counters, (counters[0]..counters[0] + 20).collect::<Vec<_>>());
}

#[test]
fn history_is_chosen_by_time_cursor_and_id() {
    let daemon = Daemon::start(QUIET_RIG);
    let cursors = [0x10, 0x100, 0x1ff, 0x2ab].map(|id| send(&daemon, id, 1));
    for (options, expected) in [
        ("--since 1h --no-follow", "010# 100# 1FF# 2AB#"),
        ("--since 1h --duration 50ms -o -", "010# 100# 1FF# 2AB#"),
        ("--since 1h --count 2", "010# 100#"),
        ("--duration 50ms", ""),
        (&format!("--cursor {} --no-follow", cursors[2]), "1FF# 2AB#"),
        ("--no-follow --id 100-1ff", "100# 1FF#"),
        ("--no-follow --id 10 --id 0x200:700", "010# 2AB#"),
        ("--no-follow --id 10,1FF", "010# 1FF#"),
    ] {
        let log = run(daemon.hilctl().words("capture can0").words(options)).success();
        assert_eq!(frames(&log).join(" "), expected, "{options}");
    }
}

#[test]
fn json_lines_are_the_frames_that_can_read_gives() {
    let daemon = Daemon::start(QUIET_RIG);
    let cursor = send(&daemon, 0x123, 1);
    let mut expected =
        daemon.ok("can_read", json!({"bus": "can0", "cursor": cursor}))["frames"][0].take();
    expected["kind"] = "can".into();
    for option in ["--json", "--format jsonl"] {
        let line = run(daemon.hilctl().words("capture can0 --no-follow").words(option)).success();
        assert_eq!(crate::json(&line), expected);
    }
}

#[test]
fn a_signal_ends_it_with_all_that_came_before() {
    let daemon = Daemon::start(QUIET_RIG);
    for (file, end) in
        [("int", Process::interrupt as fn(&mut _) -> _), ("term", Process::terminate)]
    {
        let mut capture = Running::start(&daemon, "can0", file);
        send(&daemon, 1, 5000);
        assert_eq!(end(&mut capture.process).success(), "");
        assert_eq!(frames(&capture.text()), ["001#"; 5000]);
    }
}

#[test]
fn a_prompt_shows_without_its_line_end_and_a_split_character_whole() {
    let mut device = Pty::open();
    let daemon = Daemon::start(&rig_on(&device));
    let mut captures = ["log", "log.jsonl"].map(|file| Running::start(&daemon, "tty", file));
    device.write(b"login: \xf0\x9f");
    wait_until("the prompt", || captures.iter().all(|capture| capture.text().contains("login: ")));
    device.write(b"\xa6\x80\x1b[2J");
    let read = || daemon.ok("uart_read", json!({"port": "tty", "cursor": 0}));
    wait_until("the escape", || read()["text"] == "login: 🦀\x1b[2J");
    for capture in &mut captures {
        capture.process.interrupt().success();
    }
    assert!(captures[0].text().ends_with(") tty 🦀\\u{1b}[2J\n"), "{}", captures[0].text());
    let text = |line| crate::json(line)["text"].as_str().unwrap().to_owned();
    assert_eq!(captures[1].text().lines().map(text).collect::<String>(), "login: 🦀\x1b[2J");
}

#[test]
fn a_gap_is_told_at_once_and_fails_the_capture() {
    let device = Pty::open();
    // Given the terminal's own path, the daemon would open whichever test's terminal has it next.
    let bench = Bench::new("uart.tty.device = \"link\"");
    std::os::unix::fs::symlink(device.path(), bench.path("link")).unwrap();
    let daemon = bench.start();
    let mut capture = Running::start(&daemon, "tty", "log");
    fs::remove_file(daemon.bench.path("link")).unwrap();
    drop(device);
    wait_until("the gap", || capture.process.stderr().contains("gap on tty"));
    assert_fails(&capture.process.interrupt(), 1, "has 1 gap,");
}

#[test]
fn a_daemon_that_ends_fails_the_capture_and_leaves_a_cursor_to_go_on_from() {
    let mut daemon = Daemon::start(QUIET_RIG);
    let mut capture = Running::start(&daemon, "can0", "log");
    send(&daemon, 1, 1);
    wait_until("the frame", || !capture.text().is_empty());
    daemon.restart();
    send(&daemon, 2, 1);
    let finished = capture.process.finish();
    assert_fails(&finished, 3, "--cursor");
    let cursor = finished.stderr.split_whitespace().last().unwrap();
    let rest = run(daemon.hilctl().words("capture can0 --no-follow --cursor").arg(cursor));
    assert_fails(&rest, 1, "daemon_down");
    assert_eq!(frames(&(capture.text() + &rest.stdout)), ["001#", "002#"]);
}

#[test]
fn a_capture_that_cannot_start_leaves_the_file_alone() {
    let mut daemon = Daemon::start(QUIET_RIG);
    let file = daemon.bench.path("precious.log");
    fs::write(&file, "yesterday").unwrap();
    let capture = |daemon: &Daemon, line| {
        run(daemon.hilctl().arg("capture").words(line).arg("-o").arg(&file))
    };
    assert_fails(&capture(&daemon, "can7"), 2, "can7");
    assert_fails(&capture(&daemon, "can0 --since soon"), 2, "a duration such as");
    assert_fails(&capture(&daemon, "can0 --id xyz"), 2, "a CAN id");
    daemon.process.terminate();
    assert_fails(&capture(&daemon, "can0"), 3, "no rigd is running");
    assert_eq!(fs::read_to_string(&file).unwrap(), "yesterday");
}

#[test]
fn output_that_cannot_be_written_is_an_error() {
    assert_fails(&run(&mut on_demo("capture can0 -o /dev/full")), 1, "cannot write to /dev/full");
    assert_fails(
        &run(&mut on_demo("capture can0 -o /dev/null/x")),
        2,
        "cannot write to /dev/null/x",
    );
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let (mut capture, _stdin, stdout) = Process::spawn_piped(&mut on_demo("capture can0"));
    assert!(BufReader::new(stdout).lines().next().unwrap().unwrap().contains(" can0 "));
    let finished = capture.finish();
    assert_eq!((finished.code, finished.stderr.as_str()), (Some(0), ""));
}

#[test]
fn a_reader_that_has_stopped_cannot_keep_it_from_ending() {
    let daemon = Daemon::start(QUIET_RIG);
    send(&daemon, 1, 10_000);
    let (mut capture, _stdin, mut stdout) =
        Process::spawn_piped(daemon.hilctl().words("capture can0 --since 1h --json"));
    stdout.read_exact(&mut [0]).unwrap();
    assert_fails(&capture.terminate(), 1, "the output is blocked");
}
