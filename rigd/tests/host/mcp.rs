//! The handshake, the listing, and somebody else's client.

use rigd_testkit::{Client, Daemon, binary, run};
use serde_json::{Value, json};

use crate::support::{QUIET_RIG, python};

const BENCH_TOOLS: [&str; 14] = [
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
    "fault_inject",
    "fault_clear",
    "job_stop",
    "capture_export",
];

#[test]
fn every_revision_with_a_handshake_is_spoken() {
    let daemon = Daemon::start(QUIET_RIG);
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let mut client = Client::connect_raw(&daemon.bench.socket());
        assert_eq!(client.initialize(revision)["protocolVersion"], revision);
        assert_eq!(client.tools(), BENCH_TOOLS);
        client.ok("rig_status", json!({}));
    }
}

#[test]
fn tools_that_the_rig_cannot_serve_are_not_listed_but_answer() {
    let daemon = Daemon::start("can.body.driver = 'virtual'");
    let mut client = daemon.client();
    let without_ports = BENCH_TOOLS.into_iter().filter(|tool| !tool.starts_with("uart_"));
    assert_eq!(client.tools(), Vec::from_iter(without_ports));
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
        let tools = [&BENCH_TOOLS[..], &["list_rigs", "get_rig_config"]].concat();
        assert_eq!(seen, json!({"revision": revision, "tools": tools}));
    }
    assert_eq!(daemon.history("body").frames.len(), 2);
}
