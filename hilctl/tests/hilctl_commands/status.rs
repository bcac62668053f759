use rigd_testkit::{Daemon, Process, Pty, run};

use crate::{QUIET_RIG, Words, json};

#[test]
fn the_table_has_a_row_for_each_bus_and_port() {
    let daemon = Daemon::start(QUIET_RIG);
    let shown = run(daemon.hilctl().arg("status")).success();
    let row = |name: &str| shown.lines().find(|line| line.starts_with(name)).unwrap();
    let column = row("BUS ").find("ACCESS").unwrap();
    assert!(row("can0 ")[column..].starts_with("read-write"), "{shown}");
    assert!(row("can1 ")[column..].starts_with("read-only"), "{shown}");
    assert!(
        row("locked ").contains("read-only") && row("Recorder").contains("recording"),
        "{shown}"
    );
    assert!(!shown.contains(['\x1b', '\r']), "{shown:?}");
}

#[test]
fn a_problem_comes_with_its_remedy() {
    let daemon = Daemon::start("uart.tty.device = \"absent\"");
    let status = json(&run(daemon.hilctl().words("status --json")).success());
    let shown = run(daemon.hilctl().arg("status")).success();
    for part in ["what", "remedy"] {
        assert!(shown.contains(status["ports"][0]["problem"][part].as_str().unwrap()), "{shown}");
    }
}

#[test]
fn a_terminal_gets_colour_but_no_commands_from_the_rig() {
    let daemon = Daemon::start(&format!("{QUIET_RIG}uart.tty.device = \"a\\u001b[2Jb\""));
    let mut user = Pty::open();
    let mut status =
        Process::spawn_with(daemon.hilctl().env("TERM", "xterm").arg("status"), |command| {
            command.stdout(user.terminal());
        });
    let shown = user.wait_for_text("Recorder");
    assert!(shown.contains("\x1b[32m") && !shown.contains("\x1b[2J"), "{shown:?}");
    status.finish().success();
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let daemon = Daemon::start(QUIET_RIG);
    let closed = std::io::pipe().unwrap().1;
    let finished = Process::spawn_with(daemon.hilctl().arg("status"), |command| {
        command.stdout(closed);
    })
    .finish();
    assert_eq!((finished.code, finished.stderr.as_str()), (Some(0), ""));
}
