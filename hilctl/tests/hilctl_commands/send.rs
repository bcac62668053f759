use rigd_testkit::{Daemon, run};
use serde_json::json;

use crate::{QUIET_RIG, Words, assert_fails};

#[test]
fn a_frame_is_captured_as_it_was_typed() {
    let daemon = Daemon::start(QUIET_RIG);
    let frames = ["123#DEADBEEF", "00000123#01", "7FF#", "123#R", "123#R4", "123##1AABB", "123##0"];
    for frame in frames {
        run(daemon.hilctl().words("send can0").arg(frame)).success();
    }
    let log = run(daemon.hilctl().words("capture can0 --no-follow")).success();
    assert_eq!(log.lines().map(|line| line.split(' ').nth(2).unwrap()).collect::<Vec<_>>(), frames);
}

#[test]
fn what_is_refused_puts_nothing_on_a_bus() {
    let daemon = Daemon::start(QUIET_RIG);
    for (line, code, message) in [
        ("can1 123#00", 1, "can_write"),
        ("can 123#00", 2, "did you mean `can"),
        ("can0 123", 2, "ID#DATA"),
        ("can0 800#00", 2, "11 bits"),
        ("can0 123#0", 2, "pairs of hex digits"),
        ("can0 20000040#0000000000000000", 2, "no error frame"),
        ("can0 123##3AA", 2, "ESI"),
        ("can0 123#0001020304050607_E", 2, "DLC above 8"),
        ("can0 --hex 00", 2, "serial port"),
        ("echo --hex 0", 2, "pairs of hex digits"),
        ("locked hello", 1, "uart_write"),
    ] {
        assert_fails(&run(daemon.hilctl().arg("send").words(line)), code, message);
    }
    assert_eq!(run(daemon.hilctl().words("capture --no-follow")).success(), "");
}

#[test]
fn text_gets_a_line_end_and_hex_gets_none() {
    let daemon = Daemon::start(QUIET_RIG);
    let first = crate::json(&run(daemon.hilctl().words("--json send echo a")).success());
    for line in ["b --eol CRLF", "c --eol cr", "d --eol none", "--hex 65:21"] {
        run(daemon.hilctl().words("send echo").words(line)).success();
    }
    let read =
        daemon.ok("uart_read", json!({"port": "echo", "cursor": first["cursor"], "until": "!"}));
    assert_eq!(read["text"], "a\nb\r\nc\rde!");
}
