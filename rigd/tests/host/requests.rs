//! Requests that are too large, malformed or past a limit.

use std::io::{Read, Write};
use std::net::Shutdown;

use rigd_testkit::{Client, Daemon, text};
use serde_json::{Value, json};

use crate::support::QUIET_RIG;

const REQUEST_BYTES: usize = 1 << 20;
const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;

fn answer_to(client: &mut Client, bytes: &[u8]) -> Value {
    client.stream().write_all(bytes).unwrap();
    client.receive().expect("the connection was closed without an answer")
}

#[test]
fn a_malformed_line_gets_an_error_and_the_connection_goes_on() {
    let daemon = Daemon::start(QUIET_RIG);
    let mut client = daemon.client();
    let deep = "[".repeat(100_000) + "\n";
    for (line, code, id) in [
        (&b"hello\n"[..], PARSE_ERROR, Value::Null),
        (b"{\"jsonrpc\":\"2.0\",\"id\":41,\"method\":\n", PARSE_ERROR, json!(41)),
        (b"{\"jsonrpc\":\"2.0\",\"id\":42,\"method\":\"\xff\xfe\"}\n", PARSE_ERROR, json!(42)),
        (deep.as_bytes(), PARSE_ERROR, Value::Null),
        (b"{\"id\":43}\n", INVALID_REQUEST, json!(43)),
        (b"7\n", INVALID_REQUEST, Value::Null),
        (b"[]\n", INVALID_REQUEST, Value::Null),
    ] {
        let answer = answer_to(&mut client, line);
        assert_eq!((&answer["error"]["code"], &answer["id"]), (&json!(code), &id), "{answer}");
        client.ok("rig_status", json!({}));
    }
}

#[test]
fn a_malformed_first_line_gets_an_error_too() {
    let daemon = Daemon::start(QUIET_RIG);
    let mut client = Client::connect_raw(&daemon.bench.socket());
    assert_eq!(answer_to(&mut client, b"\xff\xfe\n")["error"]["code"], PARSE_ERROR);
    client.initialize("2025-06-18");
    client.ok("rig_status", json!({}));
}

#[test]
fn an_oversized_line_is_refused_before_it_ends_and_is_not_kept() {
    let daemon = Daemon::start(QUIET_RIG);
    let mut client = daemon.client();
    let mut line = br#"{"jsonrpc":"2.0","id":41,"method":"ping"}"#.to_vec();
    line.resize(REQUEST_BYTES, b' ');
    assert_eq!(answer_to(&mut client, &[&line, &b"\n"[..]].concat())["result"], json!({}));

    let answer = answer_to(&mut client, &[&line, &b" "[..]].concat());
    assert_eq!(answer["id"], 41);
    assert!(text(&answer["error"]["message"]).contains(&REQUEST_BYTES.to_string()), "{answer}");

    let before = daemon.process.resident_bytes();
    for _ in 0..64 {
        client.stream().write_all(&line).unwrap();
    }
    assert!(daemon.process.resident_bytes() < before + (16 << 20));
    client.stream().write_all(b"\n").unwrap();
    client.ok("rig_status", json!({}));
}

#[test]
fn a_broken_binary_stream_is_closed_at_once() {
    let daemon = Daemon::start(QUIET_RIG);
    // The opening byte, a length, and a greeting of protocol 1 from version "x".
    let hello = b"\0\x03\0\0\0\x01\x01x";
    for bytes in [
        b"\0\xff\xff\xff\xff".to_vec(),
        b"\0\x02\0\0\0\xff\xff".to_vec(),
        [hello, &b"\xff\xff\xff\x7f"[..]].concat(),
        [hello, &b"\x01\0\0\0\x7f"[..]].concat(),
    ] {
        let client = Client::connect_raw(&daemon.bench.socket());
        client.stream().write_all(&bytes).unwrap();
        let closed = client.stream().read_to_end(&mut Vec::new());
        assert!(closed.is_ok(), "{closed:?} after {bytes:?}");
    }
    daemon.status();
}

#[test]
fn a_client_that_has_ended_its_input_still_gets_its_answer() {
    let daemon = Daemon::start(QUIET_RIG);
    let mut client = daemon.client();
    let id = client.begin_call("can_read", json!({"bus": "body", "wait": "200ms"}));
    client.stream().shutdown(Shutdown::Write).unwrap();
    assert_eq!(client.finish_call(id)["ok"], true);
    assert_eq!(client.receive(), None);
}

#[test]
fn a_wrong_argument_is_named_and_nothing_is_driven() {
    let daemon = Daemon::start(QUIET_RIG);
    let mut client = daemon.client();
    for (tool, arguments, named) in [
        ("can_send", json!({"bus": "body", "id": 1, "dta": "00"}), "`data`"),
        ("can_send", json!({"bus": "body", "id": "0x800"}), "extended"),
        ("can_send", json!({"bus": "body", "id": 1, "data": "00".repeat(9)}), "fd"),
        ("can_send", json!({"bus": "body", "id": 1, "data": "00".repeat(11), "fd": true}), "11"),
        ("can_send", json!({"bus": "body", "id": 1, "count": 10_001}), "10000"),
        ("can_read", json!({"bus": "body", "limit": 10_001}), "10000"),
        ("can_read", json!({"bus": "body", "wait": "301s"}), "wait"),
        ("can_read", json!({"bus": "body", "since": "1s", "cursor": 0}), "cursor"),
        ("uart_read", json!({"port": "console", "until": "a".repeat(4097)}), "4096"),
        ("uart_write", json!({"port": "console", "text": "a".repeat(65_537)}), "65536"),
    ] {
        let failure = client.fails(tool, arguments, "invalid_argument");
        assert!(failure.to_string().contains(named), "{failure}");
    }
    client.fails("can_sned", json!({}), "unknown_tool");
    client.fails("can_read", json!({"bus": "console"}), "unknown_resource");
    client.fails("timeline", json!({"resources": ["nowhere"]}), "unknown_resource");
    let driven = client.ok("timeline", json!({"cursor": 0, "kinds": ["can", "uart"]}));
    assert_eq!(driven["events"], json!([]));
}

#[test]
fn the_longest_since_reaches_the_first_frame() {
    let daemon = Daemon::start(QUIET_RIG);
    daemon.ok("can_send", json!({"bus": "body", "id": 1}));
    let read = daemon.ok("can_read", json!({"bus": "body", "since": 1e19}));
    assert_eq!(read["frames"][0]["id"], 1, "{read}");
}
