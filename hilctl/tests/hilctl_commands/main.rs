//! Every command of the real hilctl, against the real rigd.

mod agent_costs;
mod analyze;
mod artifacts;
mod author;
mod bus;
mod call;
mod capture;
mod capture_decode;
mod check;
mod client_library;
mod console;
mod convert;
mod debug;
mod decode;
mod doctor;
mod evidence;
mod flash;
mod gdb;
mod generate;
mod hardci;
mod help;
mod import;
mod init;
mod lease;
mod litmus;
mod mcp;
mod mcp_config;
mod measure;
mod metrics;
mod on_target;
mod past;
mod plot;
mod power;
mod providers;
mod python;
mod remote;
mod rigs;
mod run;
mod selftest;
mod send;
mod signals;
mod sim;
mod status;
mod suites;
mod target;
mod terms;
mod triggers;
mod uds;
mod ui;
mod verify;
mod watch;

use std::process::Command;

use rigd_testkit::{Finished, hilctl};
use serde_json::Value;

/// Silent but for what a test sends: `can1` and `locked` cannot be written, and `echo` loops back.
const QUIET_RIG: &str = r#"
name = "quiet"
can.can0 = { driver = "virtual", fd = true }
can.can1 = { driver = "virtual" }
uart.echo = { driver = "virtual", loopback = true }
uart.locked = { driver = "virtual" }
permissions = { can_write = ["can0"], uart_write = ["echo"] }
"#;

/// A rig whose port `tty` is this pseudo-terminal.
fn rig_on(device: &rigd_testkit::Pty) -> String {
    format!("uart.tty.device = {:?}\npermissions.uart_write = true", device.path())
}

trait Words {
    /// Adds arguments that hold no spaces.
    fn words(&mut self, line: &str) -> &mut Self;
}

impl Words for Command {
    fn words(&mut self, line: &str) -> &mut Self {
        self.args(line.split_whitespace())
    }
}

fn on_demo(line: &str) -> Command {
    let mut command = hilctl();
    command.words("--rig demo").words(line);
    command
}

#[track_caller]
fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{error}: {text:?}"))
}

#[track_caller]
fn assert_fails(finished: &Finished, code: i32, message: &str) {
    assert!(finished.code == Some(code) && finished.stderr.contains(message), "{finished:?}");
}
