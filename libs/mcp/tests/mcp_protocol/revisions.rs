use rigd_api::ops::TOOLS;
use serde_json::{Value, json};

use crate::server::{Server, answer_to, call};

const WITH_HANDSHAKE: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
const WITHOUT_HANDSHAKE: &str = "2026-07-28";

fn meta(revision: &str) -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": revision,
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
    })
}

#[test]
fn these_tests_cover_every_revision_that_is_served() {
    let (_server, mut client) = Server::raw();
    let refusal = client.request("tools/list", json!({"_meta": meta("2099-01-01")}));
    let covered = [&WITH_HANDSHAKE[..], &[WITHOUT_HANDSHAKE]].concat();
    assert_eq!(refusal["error"]["data"]["supported"], json!(covered));
}

#[test]
fn only_the_revision_without_a_handshake_gets_its_own_fields() {
    let (_server, mut client) = Server::initialized();
    let mut fields = |params| {
        let answer = client.request("tools/list", params);
        json!(["resultType", "ttlMs", "cacheScope"].map(|key| &answer["result"][key]))
    };
    assert_eq!(fields(json!({})), json!([null, null, null]));
    assert_eq!(
        fields(json!({"_meta": meta(WITHOUT_HANDSHAKE)})),
        json!(["complete", 0, "private"])
    );
}

#[test]
fn each_revision_with_a_handshake_lists_and_calls() {
    for revision in WITH_HANDSHAKE {
        let (_server, mut client) = Server::raw();
        let hello = client.initialize(revision);
        assert_eq!(hello["protocolVersion"], revision);
        assert_eq!(hello["serverInfo"]["name"], "rigd");
        assert!(hello["capabilities"]["tools"].is_object());
        assert_eq!(client.tools().len(), TOOLS.len());
        assert_eq!(client.ok("echo", json!({"a": 1}))["arguments"], json!({"a": 1}));
        client.fails("nothing", json!({}), "unknown_tool");
    }
}

#[test]
fn an_unknown_revision_is_offered_the_newest_handshake() {
    let (_server, mut client) = Server::raw();
    assert_eq!(client.initialize("2099-01-01")["protocolVersion"], "2025-11-25");
}

#[test]
fn the_revision_without_a_handshake_discovers_lists_and_calls() {
    let (_server, mut client) = Server::raw();
    let meta = meta(WITHOUT_HANDSHAKE);
    let found = client.request("server/discover", json!({"_meta": meta}));
    let offered = found["result"]["supportedVersions"].as_array().unwrap();
    assert_eq!(offered.len(), WITH_HANDSHAKE.len() + 1, "{found}");
    let listing = client.request("tools/list", json!({"_meta": meta}));
    assert_eq!(listing["result"]["tools"].as_array().unwrap().len(), TOOLS.len());
    let id = client.begin("tools/call", json!({"name": "echo", "_meta": meta}));
    assert_eq!(client.finish_call(id)["summary"], "echo");
}

#[test]
fn a_request_with_no_usable_revision_is_refused_and_a_handshake_can_follow() {
    let (_server, mut client) = Server::raw();
    assert!(client.request("tools/list", json!({}))["error"].is_object());
    assert!(
        client.request("tools/list", json!({"_meta": meta("2099-01-01")}))["error"].is_object()
    );
    client.initialize("2025-06-18");
    client.ok("echo", json!({}));
}

#[test]
fn a_batch_is_answered_as_one() {
    let (_server, mut client) = Server::raw();
    client.initialize("2025-03-26");
    let notification = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let batch = json!([call("a", "echo"), notification, 5, call("b", "echo")]);
    let answers = answer_to(&mut client, format!("{batch}\n"));
    let mut ids: Vec<_> =
        answers.as_array().unwrap().iter().map(|one| one["id"].to_string()).collect();
    ids.sort();
    assert_eq!(ids, [r#""a""#, r#""b""#, "null"]);
}

#[test]
fn hints_tell_reading_from_driving() {
    let (_server, mut client) = Server::initialized();
    let listing = client.request("tools/list", json!({}));
    let tools = listing["result"]["tools"].as_array().unwrap();
    let read_only = |name: &str| {
        &tools.iter().find(|tool| tool["name"] == name).unwrap()["annotations"]["readOnlyHint"]
    };
    assert_eq!([read_only("can_read"), read_only("can_send")], [true, false]);
    assert!(tools.iter().all(|tool| tool["inputSchema"]["type"] == "object"));
}
