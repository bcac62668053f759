use std::fs::{self, File};

use rigd_api::ops::TOOLS;
use rigd_testkit::{Daemon, Finished, Process, run};

use crate::{QUIET_RIG, Words, assert_fails, json};

fn call_with_stdin(daemon: &Daemon, tool: &str, input: &[u8]) -> Finished {
    let path = daemon.bench.path("input");
    fs::write(&path, input).unwrap();
    Process::spawn_with(daemon.hilctl().args(["call", tool, "-"]), |command| {
        command.stdin(File::open(path).unwrap());
    })
    .finish()
}

#[test]
fn the_help_has_the_example_of_every_tool() {
    let help = run(rigd_testkit::hilctl().words("call --help")).success();
    for tool in TOOLS {
        assert!(help.contains(&format!("hilctl call {} '{{", tool.spec.name)), "{help}");
    }
}

#[test]
fn a_failure_is_a_result_and_an_exit_status() {
    let daemon = Daemon::start(QUIET_RIG);
    for (line, code, error_type) in [
        (r#"can_send {"bus":"can1","id":1}"#, 1, "permission_denied"),
        (r#"uart_read {"port":"echo","until":"x","wait":0.01}"#, 1, "timeout"),
        (r#"can_read {"bus":"can9"}"#, 2, "unknown_resource"),
        (r#"can_read {"buss":"can0"}"#, 2, "invalid_argument"),
        ("can_read {bus:can0}", 2, "invalid_argument"),
        ("can_read [1]", 2, "invalid_argument"),
        ("can_reed", 2, "unknown_tool"),
    ] {
        let finished = run(daemon.hilctl().arg("call").words(line));
        let result = json(&finished.stdout);
        assert_eq!(result["error_type"], error_type, "{line}");
        assert_fails(&finished, code, result["summary"].as_str().unwrap());
    }
}

#[test]
fn arguments_come_from_stdin_within_limits() {
    let daemon = Daemon::start(QUIET_RIG);
    let saved = "\u{feff}{\r\n\"bus\": \"can0\", \"id\": 1\r\n}\r\n";
    assert_eq!(json(&call_with_stdin(&daemon, "can_send", saved.as_bytes()).success())["sent"], 1);
    assert_fails(
        &call_with_stdin(&daemon, "can_send", &vec![b' '; 2 << 20]),
        2,
        "limit of 1048576",
    );
    assert_fails(&call_with_stdin(&daemon, "can_send", &[b'['; 9999]), 2, "not JSON");
    assert_fails(&call_with_stdin(&daemon, "can_send", b"\"\xff\""), 2, "not JSON");
}

#[test]
fn controls_from_a_device_are_escaped() {
    let daemon = Daemon::start(QUIET_RIG);
    run(daemon.hilctl().args(["send", "echo", "\x1b\u{9b}\x7f."])).success();
    let read = r#"call uart_read {"port":"echo","until":"\\."}"#;
    assert!(run(daemon.hilctl().words(read)).success().contains(r#""\u001b\u009b\u007f.""#));
}
