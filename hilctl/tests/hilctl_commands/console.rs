use std::io::Write;
use std::process::Command;

use nix::sys::termios::{Termios, tcgetattr};
use rigd_testkit::{Daemon, Process, Pty, run};
use serde_json::json;

use crate::{QUIET_RIG, Words, assert_fails, on_demo, rig_on};

const LEAVE: &[u8] = b"\x1d";

/// A console on a terminal, with the test at the keyboard.
struct Session {
    user: Pty,
    process: Process,
    before: Termios,
}

impl Session {
    fn start(command: &mut Command) -> Self {
        let mut user = Pty::open();
        let terminal = user.terminal();
        let before = tcgetattr(&terminal).unwrap();
        let process = Process::spawn_with(command.env("TERM", "xterm"), |command| {
            command.stdin(user.terminal()).stdout(user.terminal()).stderr(user.terminal());
        });
        user.wait_for_text("Ctrl-] leaves");
        assert_ne!(tcgetattr(&terminal).unwrap(), before);
        Self { user, process, before }
    }

    #[track_caller]
    fn assert_ends(&mut self, code: i32) {
        let ended = self.process.finish().code;
        assert_eq!(ended, Some(code), "{}", String::from_utf8_lossy(self.user.received()));
        assert_eq!(tcgetattr(self.user.terminal()).unwrap(), self.before);
    }
}

#[test]
fn the_demo_console_boots_and_answers() {
    let mut session = Session::start(&mut on_demo("console console"));
    session.user.wait_for_text("ready");
    session.user.write(b"reboot\r");
    rigd_testkit::wait_until("a second boot", || {
        String::from_utf8_lossy(session.user.received()).matches("ready").count() == 2
    });
    session.user.write(LEAVE);
    session.assert_ends(0);
}

#[test]
fn every_key_before_the_last_reaches_the_device() {
    let mut device = Pty::open();
    let daemon = Daemon::start(&rig_on(&device));
    let mut session = Session::start(daemon.hilctl().words("console tty"));
    session.user.write(b"a\x03\x1a\x13\xff\r.\x1dnever");
    session.assert_ends(0);
    device.wait_for_text(".");
    assert_eq!(device.received(), b"a\x03\x1a\x13\xff\r.");
}

#[test]
fn a_device_commands_the_terminal_only_with_raw() {
    let mut device = Pty::open();
    let daemon = Daemon::start(&rig_on(&device));
    let mut safe = Session::start(daemon.hilctl().words("console tty"));
    let mut raw = Session::start(daemon.hilctl().words("console tty --raw"));
    let sent = "\x1b[31mred\x1b[2J\x1b]0;title\x07\nend";
    device.write(sent.as_bytes());
    raw.user.wait_for_text(sent);
    safe.user.wait_for_text("\x1b[31mred\\u{1b}]0;title\r\nend");
}

#[test]
fn the_terminal_is_restored_after_a_signal_and_after_the_daemon_ends() {
    let mut daemon = Daemon::start(QUIET_RIG);
    let mut session = Session::start(daemon.hilctl().words("console echo"));
    session.process.terminate();
    session.assert_ends(0);
    let mut session = Session::start(daemon.hilctl().words("console echo"));
    daemon.process.kill();
    session.assert_ends(3);
    session.user.wait_for_text("lost the connection");
}

#[test]
fn leaving_works_while_the_daemon_hangs() {
    let mut daemon = Daemon::start(QUIET_RIG);
    let mut session = Session::start(daemon.hilctl().words("console echo"));
    daemon.process.pause();
    session.user.write(b"a\x1d");
    session.assert_ends(0);
}

#[test]
fn a_port_that_may_not_be_written_is_shown_read_only() {
    let daemon = Daemon::start(QUIET_RIG);
    let mut session = Session::start(daemon.hilctl().words("console locked"));
    session.user.wait_for_text("read-only");
    session.user.write(b"reboot\r\x03");
    session.assert_ends(0);
    assert_eq!(daemon.ok("timeline", json!({"cursor": 0}))["events"], json!([]));
}

#[test]
fn piped_input_is_all_data_and_is_answered() {
    let daemon = Daemon::start(QUIET_RIG);
    let pipe = |port: &str| {
        let (input, mut writer) = std::io::pipe().unwrap();
        writer.write_all(b"a\x1db\n").unwrap();
        drop(writer);
        Process::spawn_with(daemon.hilctl().args(["console", port, "--raw"]), |command| {
            command.stdin(input);
        })
        .finish()
    };
    assert_eq!(pipe("echo").success(), "a\x1db\n");
    assert_fails(&pipe("locked"), 1, "uart_write");
    let again = run(daemon.hilctl().words("console echo --since 1h")).success();
    assert_eq!(again, "a\\u{1d}b\n");
}

#[test]
fn a_bus_is_no_console() {
    assert_fails(&run(&mut on_demo("console can0")), 2, "hilctl capture can0");
}

#[test]
fn a_private_rig_on_a_used_state_folder_shows_only_its_present_session() {
    let bench = rigd_testkit::Bench::new(QUIET_RIG);
    let private = |line: &str| {
        let mut command = rigd_testkit::hilctl();
        command.arg("--rig").arg(bench.path("rig.toml")).arg("--state").arg(bench.state());
        run(command.words(line))
    };
    private(r#"call uart_write {"port":"echo","text":"earlier"}"#).success();
    assert_eq!(private("console echo --linger 10ms").success(), "");
    assert!(private("capture echo --cursor 0 --no-follow").stdout.contains("earlier"));
}
