use std::net::Shutdown;

use rigd_base::limits::CALLS_PER_CONNECTION;
use serde_json::{Value, json};

use crate::server::{Server, call};

fn cancel(id: impl Into<Value>) -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id.into()}})
}

#[test]
fn a_blocked_call_holds_up_no_other() {
    let (server, mut client) = Server::initialized();
    let blocked = client.begin_call("block", json!({}));
    client.ok("echo", json!({}));
    server.release(1);
    assert_eq!(client.finish_call(blocked)["summary"], "block");
}

#[test]
fn calls_past_the_limit_wait_their_turn() {
    let (server, mut client) = Server::initialized();
    for _ in 0..CALLS_PER_CONNECTION {
        client.begin_call("block", json!({}));
    }
    let waiting = client.begin_call("echo", json!({}));
    server.wait_for_blocked(CALLS_PER_CONNECTION);
    server.release(1);
    assert_ne!(client.receive().unwrap()["id"], waiting);
    client.finish_call(waiting);
}

#[test]
fn a_cancelled_call_stops_unanswered_even_with_every_slot_taken() {
    let (server, mut client) = Server::initialized();
    let ids: Vec<_> =
        (0..CALLS_PER_CONNECTION).map(|_| client.begin_call("block", json!({}))).collect();
    server.wait_for_blocked(CALLS_PER_CONNECTION);
    client.send(&cancel(ids[3]));
    server.wait_for_blocked(CALLS_PER_CONNECTION - 1);
    client.ok("echo", json!({}));
}

#[test]
fn an_id_used_twice_gets_two_answers() {
    let (server, mut client) = Server::initialized();
    client.send(&call(7, "block"));
    client.send(&call(7, "echo"));
    assert_eq!(client.finish_call(7)["summary"], "echo");
    server.release(1);
    assert_eq!(client.finish_call(7)["summary"], "block");
}

#[test]
fn a_call_that_runs_when_input_ends_is_still_answered() {
    let (server, mut client) = Server::initialized();
    let id = client.begin_call("block", json!({}));
    client.stream().shutdown(Shutdown::Write).unwrap();
    server.wait_for_blocked(1);
    server.release(1);
    client.finish_call(id);
    assert_eq!(client.receive(), None);
    server.wait_for_end();
}

#[test]
fn a_client_that_cannot_be_written_to_ends_its_other_calls() {
    let (server, mut client) = Server::initialized();
    client.begin_call("block", json!({}));
    client.begin_call("block", json!({}));
    server.wait_for_blocked(2);
    drop(client);
    server.release(1);
    server.wait_for_end();
}

#[test]
fn a_client_that_says_nothing_ends_the_server() {
    let (server, client) = Server::raw();
    drop(client);
    server.wait_for_end();
}

#[test]
fn a_panic_fails_only_its_own_call() {
    let (_server, mut client) = Server::initialized();
    assert_eq!(client.request("tools/call", json!({"name": "panic"}))["error"]["code"], -32603);
    client.ok("echo", json!({}));
}

#[test]
fn null_arguments_are_no_arguments() {
    let (_server, mut client) = Server::initialized();
    assert_eq!(client.ok("echo", Value::Null)["arguments"], json!({}));
}
