//! The real riglab, hilctl and rigd, with real NATS servers on loopback.

mod commands;
mod cuts;
mod fleet;
mod gdb;
mod keys;
mod nodes;
mod on_target;
mod setup;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rigd_testkit::{Client, Daemon, Finished, Lab, Process, run, wait_for, wait_until};
use serde_json::{Value, json};

/// Silent but for what a test sends.
const QUIET_RIG: &str = r#"
name = "quiet"
can.can0.driver = "virtual"
permissions.can_write = true
"#;

/// `hilctl --lab FILE`, with further arguments that hold no spaces.
fn through(lab: &Lab, file: &Path, line: &str) -> Command {
    let mut command = lab.hilctl(file);
    command.args(line.split_whitespace());
    command
}

fn mcp(lab: &Lab, file: &Path, options: &str) -> (Client, Process) {
    let (mut client, server) = Client::spawn_raw(through(lab, file, options).arg("mcp"));
    client.initialize("2025-06-18");
    (client, server)
}

#[track_caller]
fn assert_fails(finished: &Finished, code: i32, message: &str) {
    assert!(finished.code == Some(code) && finished.stderr.contains(message), "{finished:?}");
}

#[track_caller]
fn wait_for_success(mut command: Command) -> String {
    wait_for(&format!("{command:?} to succeed"), || {
        Some(run(&mut command)).filter(|end| end.code == Some(0)).map(|end| end.stdout)
    })
}

fn send(daemon: &Daemon, id: u32, count: u32) -> Value {
    daemon.ok("can_send", json!({"bus": "can0", "id": id, "count": count}))
}

/// A capture of all that the bench `b1` records.
struct Capture {
    process: Process,
    log: PathBuf,
}

impl Capture {
    const OPTIONS: &str = "capture --cursor 0 --format jsonl";

    fn start(lab: &Lab, file: &Path) -> Self {
        let log = file.with_extension("jsonl");
        let mut command = through(lab, file, &format!("--bench b1 {}", Self::OPTIONS));
        let process = Process::spawn(command.arg("-o").arg(&log));
        wait_until("the capture to start", || log.exists());
        Self { process, log }
    }

    fn wait_for_reconnections(&self, count: usize) {
        wait_until("the capture to go on", || {
            self.process.stderr().matches("reconnected").count() >= count
        });
    }

    /// Ends it, and checks that it has every event of the recording exactly once.
    #[track_caller]
    fn assert_whole(mut self, daemon: &Daemon) {
        let text = || fs::read_to_string(&self.log).unwrap();
        send(daemon, 0x7ff, 1);
        wait_until("the last frame", || {
            text().lines().any(|line| line.contains("\"id\":2047") && line.contains("\"data\""))
        });
        self.process.interrupt().success();
        let all = run(daemon.hilctl().args(Self::OPTIONS.split(' ')).arg("--no-follow")).success();
        assert!(all.starts_with(&text()), "the capture differs from the recording");
    }
}
