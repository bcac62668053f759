//! `watch` on a pseudo-terminal. What it draws is tested beside its code.

use std::process::Command;

use nix::sys::termios::{Termios, tcgetattr};
use rigd_testkit::{Daemon, Process, Pty, hilctl, run, wait_until};

use crate::{QUIET_RIG, Words, assert_fails, on_demo};

const BACK_FROM_FULL_SCREEN: &str = "\x1b[?25h\x1b[?1049l";

struct Session {
    user: Pty,
    process: Process,
    before: Termios,
}

impl Session {
    fn start(target: &str, line: &str) -> Self {
        let mut user = Pty::open();
        let terminal = user.terminal();
        run(Command::new("stty").words("rows 30 cols 100 -F").arg(user.path())).success();
        let before = tcgetattr(&terminal).unwrap();
        // With a session of its own, it cannot take the size of the terminal that runs the tests.
        let mut command = Command::new("setsid");
        command.arg("--ctty").arg(hilctl().get_program()).arg(target).words(line);
        let process = Process::spawn_with(command.env("TERM", "xterm"), |command| {
            command.stdin(user.terminal()).stdout(user.terminal());
        });
        user.wait_for_text("quit");
        assert_ne!(tcgetattr(&terminal).unwrap(), before);
        Self { user, process, before }
    }

    fn on(daemon: &Daemon) -> Self {
        Self::start(&format!("--socket={}", daemon.bench.socket().display()), "watch can0")
    }

    #[track_caller]
    fn assert_ends(&mut self, code: i32, message: &str) {
        wait_until("its end", || !self.user.received().is_empty() && !self.process.is_running());
        assert_fails(&self.process.finish(), code, message);
        assert!(self.user.received().ends_with(BACK_FROM_FULL_SCREEN.as_bytes()));
        assert_eq!(tcgetattr(self.user.terminal()).unwrap(), self.before);
    }
}

#[test]
fn the_demo_is_decoded_and_keys_are_heard() {
    let mut session = Session::start("--rig=demo", "watch");
    for word in ["BrakeStatus", "Pressure", "18FEF100"] {
        session.user.wait_for_text(word);
    }
    session.user.write(b" ");
    session.user.wait_for_text("PAUSED");
    session.user.write(b"q");
    session.assert_ends(0, "");
}

#[test]
fn every_end_restores_the_terminal() {
    let mut daemon = Daemon::start(QUIET_RIG);
    let mut session = Session::on(&daemon);
    session.user.write(b"/\x03");
    session.assert_ends(0, "");
    let mut session = Session::on(&daemon);
    session.process.hang_up();
    session.assert_ends(0, "");
    let mut session = Session::on(&daemon);
    daemon.restart();
    session.assert_ends(3, "lost the connection");
}

#[test]
fn a_terminal_that_goes_away_ends_it_without_a_panic() {
    let daemon = Daemon::start(QUIET_RIG);
    let Session { user, mut process, .. } = Session::on(&daemon);
    drop(user);
    let finished = process.finish();
    assert!(matches!(finished.code, Some(0 | 1)), "{finished:?}");
}

#[test]
fn a_pipe_is_pointed_to_capture() {
    assert_fails(&run(&mut on_demo("watch")), 2, "hilctl capture --decode");
}

#[test]
fn a_span_of_a_log_gives_the_table_as_it_was_then() {
    let bench = rigd_testkit::Bench::without_rig();
    let lines = ["(1.0) can0 111#01", "(2.0) can0 100#00E8030000000000", "(3.0) can0 333#03"];
    std::fs::write(bench.path("a.log"), lines.join("\n") + "\n").unwrap();
    let line = format!("watch --from 1.5 --to 2.5 --log {}", bench.path("a.log").display());
    let mut session = Session::start("--rig=demo", &line);
    session.user.wait_for_text("Pressure");
    session.user.write(b"q");
    session.assert_ends(0, "");
    let shown = String::from_utf8_lossy(session.user.received()).into_owned();
    assert!(
        shown.contains("1 frame") && !shown.contains("111") && !shown.contains("333"),
        "{shown}"
    );
}
