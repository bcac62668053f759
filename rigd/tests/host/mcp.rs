//! The handshake, the listing, and somebody else's client.

use rigd_testkit::{Client, Daemon, binary, run};
use serde_json::{Value, json};

use crate::support::{QUIET_RIG, python};

const DAEMONS_TOOLS: [&str; 24] = [
    "rig_status",
    "timeline",
    "last_error",
    "lease_acquire",
    "lease_release",
    "rig_stop",
    "can_read",
    "can_send",
    "uart_read",
    "uart_write",
    "expect",
    "find",
    "stats",
    "describe_tool",
    "job_stop",
    "capture_export",
    "run_test_suite",
    "get_run_summary",
    "cancel_run",
    "list_runs",
    "get_results",
    "describe_failure",
    "get_signal_trace",
    "get_run_report",
];

fn sorted<T: ToString>(tools: impl IntoIterator<Item = T>) -> Vec<String> {
    let mut tools = Vec::from_iter(tools.into_iter().map(|tool| tool.to_string()));
    tools.sort();
    tools
}

#[test]
fn every_revision_with_a_handshake_is_spoken() {
    let daemon = Daemon::start(QUIET_RIG);
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let mut client = Client::connect_raw(&daemon.bench.socket());
        assert_eq!(client.initialize(revision)["protocolVersion"], revision);
        assert_eq!(sorted(client.tools()), sorted(DAEMONS_TOOLS));
        client.ok("rig_status", json!({}));
    }
}

#[test]
fn tools_that_the_rig_cannot_serve_are_not_listed_but_answer() {
    let daemon = Daemon::start("can.body.driver = 'virtual'");
    let mut client = daemon.client();
    let is_served = |tool: &&str| !tool.starts_with("uart_") && *tool != "can_send";
    assert_eq!(sorted(client.tools()), sorted(DAEMONS_TOOLS.into_iter().filter(is_served)));
    client.fails("uart_read", json!({"port": "console"}), "unknown_resource");
}

#[test]
#[ignore = "needs Python's mcp: run tools/test"]
fn the_official_python_client_lists_and_calls_through_hilctl() {
    let daemon = Daemon::start(QUIET_RIG);
    for (mode, revision) in [("auto", "2026-07-28"), ("legacy", "2025-11-25")] {
        let mut client = python("mcp_client.py");
        client.arg(mode).arg(binary("hilctl")).arg("--socket").arg(daemon.bench.socket());
        let seen: Value = serde_json::from_str(&run(client.arg("mcp")).success()).unwrap();
        let tools = [&DAEMONS_TOOLS[..], &["list_rigs", "get_rig_config", "list_tests"]].concat();
        let listed = seen["tools"].as_array().unwrap().iter().filter_map(Value::as_str);
        assert_eq!((&seen["revision"], sorted(listed)), (&json!(revision), sorted(tools)));
    }
    assert_eq!(daemon.history("body").frames.len(), 2);
}
