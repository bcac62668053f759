use std::io::Write;
use std::net::Shutdown;

use rigd_base::limits::{CALLS_PER_CONNECTION, REQUEST_BYTES};
use serde_json::{Value, json};

use crate::server::{Server, answer_to, call};

const PARSE_ERROR: i64 = -32700;
const INVALID_REQUEST: i64 = -32600;
const METHOD_NOT_FOUND: i64 = -32601;
const INVALID_PARAMS: i64 = -32602;

/// Checks the refusal, and that the connection is as good as before. Returns the message.
#[track_caller]
fn refused(line: impl AsRef<[u8]>, code: i64, id: Value) -> String {
    let (_server, mut client) = Server::initialized();
    let answer = answer_to(&mut client, [line.as_ref(), b"\n"].concat());
    assert_eq!((&answer["error"]["code"], answer.get("id")), (&code.into(), Some(&id)), "{answer}");
    client.ok("echo", json!({}));
    answer["error"]["message"].as_str().unwrap().to_owned()
}

fn echo_of(value: &[u8]) -> Vec<u8> {
    let head = br#"{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"echo","arguments":{"x":"#;
    [head, value, b"}}}"].concat()
}

fn echo_of_length(bytes: usize) -> Vec<u8> {
    echo_of(format!("\"{}\"", "a".repeat(bytes - echo_of(b"\"\"").len())).as_bytes())
}

fn nested(depth: usize) -> Vec<u8> {
    echo_of(["[".repeat(depth), "]".repeat(depth)].concat().as_bytes())
}

#[test]
fn what_is_not_json_is_a_parse_error() {
    refused("hello", PARSE_ERROR, Value::Null);
    refused(r#"{"jsonrpc":"2.0","id":"x","method":"#, PARSE_ERROR, json!("x"));
    refused(b"\xff\xfe{\0", PARSE_ERROR, Value::Null);
    assert!(refused(echo_of(b"\"\xc3\x28\""), PARSE_ERROR, json!(9)).contains("UTF-8"));
}

#[test]
fn what_is_not_a_request_is_invalid() {
    for line in ["5", "null", "{}", "[]", r#"{"jsonrpc":"2.0","method":5}"#] {
        refused(line, INVALID_REQUEST, Value::Null);
    }
    refused(r#"{"id":4,"method":"tools/list"}"#, INVALID_REQUEST, json!(4));
    refused(r#"{"jsonrpc":"2.0","id":4}"#, INVALID_REQUEST, json!(4));
}

#[test]
fn a_request_with_an_unusable_id_is_not_taken_for_a_notification() {
    for id in [json!(null), json!(1.5), json!([1]), json!(u64::MAX)] {
        refused(call(id, "echo").to_string(), INVALID_REQUEST, Value::Null);
    }
}

#[test]
fn wrong_params_are_told_from_an_unknown_method() {
    let request = |method, params| {
        json!({"jsonrpc": "2.0", "id": 3, "method": method, "params": params}).to_string()
    };
    refused(request("tools/dance", json!({})), METHOD_NOT_FOUND, json!(3));
    for params in [json!({}), json!({"name": 5}), json!({"name": "echo", "arguments": "{}"})] {
        let message = refused(request("tools/call", params), INVALID_PARAMS, json!(3));
        assert!(message.contains("arguments"), "{message}");
    }
}

#[test]
fn a_handshake_with_fields_missing_is_told_which_it_needs() {
    let (_server, mut client) = Server::raw();
    let answer = client.request("initialize", json!({"protocolVersion": "2025-06-18"}));
    assert_eq!(answer["error"]["code"], INVALID_PARAMS);
    assert!(answer["error"]["message"].as_str().unwrap().contains("\"clientInfo\""), "{answer}");
    client.initialize("2025-06-18");
}

#[test]
fn nesting_is_limited() {
    assert!(refused(nested(100_000), PARSE_ERROR, json!(9)).contains("128"));
    let (_server, mut client) = Server::initialized();
    assert_eq!(
        answer_to(&mut client, [nested(100), b"\n".into()].concat())["result"]["isError"],
        false
    );
}

#[test]
fn the_limit_of_length_is_exact_whatever_the_line_end() {
    for end in ["\n", "\r\n"] {
        let (_server, mut client) = Server::initialized();
        let mut answer =
            |bytes| answer_to(&mut client, [echo_of_length(bytes), end.into()].concat());
        assert_eq!(answer(REQUEST_BYTES + 1)["error"]["code"], INVALID_REQUEST);
        assert_eq!(answer(REQUEST_BYTES)["result"]["isError"], false);
    }
}

#[test]
fn an_oversized_request_is_refused_before_it_ends() {
    let (_server, mut client) = Server::initialized();
    let answer = answer_to(&mut client, echo_of_length(3 * REQUEST_BYTES));
    assert_eq!(answer["id"], 9);
    assert!(answer["error"]["message"].as_str().unwrap().contains(&REQUEST_BYTES.to_string()));
    client.stream().write_all(b"\n").unwrap();
    client.ok("echo", json!({}));
}

#[test]
fn a_batch_is_limited() {
    let batch = Value::from(vec![call(1, "echo"); CALLS_PER_CONNECTION + 1]);
    refused(batch.to_string(), INVALID_REQUEST, Value::Null);
}

#[test]
fn a_byte_order_mark_blank_lines_and_a_missing_last_line_end_do_no_harm() {
    let (_server, mut client) = Server::initialized();
    let text = format!("\u{feff}{}\r\n\r\n  \n", call(1, "echo"));
    assert_eq!(answer_to(&mut client, text)["id"], 1);
    write!(client.stream(), "{}", call(2, "echo")).unwrap();
    client.stream().shutdown(Shutdown::Write).unwrap();
    client.finish_call(2);
}

#[test]
fn responses_and_unknown_notifications_get_no_answer() {
    let (_server, mut client) = Server::raw();
    client.send(&json!({"jsonrpc": "2.0", "id": 1, "result": {}}));
    client.send(&json!({"jsonrpc": "2.0", "method": "notifications/weather"}));
    assert_eq!(client.initialize("2025-06-18")["protocolVersion"], "2025-06-18");
}
