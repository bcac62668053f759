use std::net::Shutdown;
use std::process::Command;

use rigd_api::ops::{TOOLS, Tool};
use rigd_rigfile::Toolset;
use rigd_testkit::{Bench, Client, Daemon, Process, hilctl, run};
use serde_json::json;

use crate::{QUIET_RIG, Words, assert_fails, on_demo};

pub fn serve(command: &mut Command) -> (Client, Process) {
    let (mut client, process) = Client::spawn_raw(command);
    client.initialize("2025-06-18");
    (client, process)
}

#[test]
fn it_serves_the_demo_rig_until_its_input_ends() {
    let (mut client, mut server) = serve(&mut on_demo("mcp --tools bench,runs"));
    assert!(client.tools().contains(&"uart_read".to_owned()));
    let last = client.begin_call("uart_read", json!({"port": "console", "until": "ready"}));
    client.stream().shutdown(Shutdown::Write).unwrap();
    assert_eq!(client.finish_call(last)["ok"], true);
    server.finish().success();
}

#[test]
fn only_what_the_rig_can_serve_is_listed() {
    let daemon = Daemon::start("can.can0.driver = \"virtual\"");
    let (mut client, _server) = serve(daemon.hilctl().arg("mcp"));
    let (ours, daemons): (Vec<_>, Vec<_>) = client
        .tools()
        .into_iter()
        .partition(|tool| ["list_rigs", "get_rig_config", "list_tests"].contains(&&**tool));
    assert_eq!((ours.len(), daemons), (3, daemon.client().tools()));
    let bench = serve(daemon.hilctl().words("mcp --tools bench")).0.tools();
    let has = |tool: &str| bench.contains(&tool.to_owned());
    assert_eq!(
        ["can_read", "uart_read", "list_runs", "list_rigs"].map(has),
        [true, false, false, false]
    );
    client.fails("can_send", json!({"bus": "can0", "id": 1}), "permission_denied");
}

#[test]
fn a_blocked_call_holds_up_no_other() {
    let daemon = Daemon::start(QUIET_RIG);
    let (mut client, _server) = serve(daemon.hilctl().arg("mcp"));
    let wait = json!({"port": "echo", "since": "1h", "until": "go", "wait": "5m"});
    let blocked = client.begin_call("uart_read", wait);
    client.ok("rig_status", json!({}));
    daemon.ok("uart_write", json!({"port": "echo", "text": "go"}));
    assert_eq!(client.finish_call(blocked)["text"], "go");
}

#[test]
fn it_outlasts_a_daemon_that_is_missing_dies_and_comes_back() {
    let bench = Bench::new(QUIET_RIG);
    let (mut client, _server) = serve(hilctl().arg("--socket").arg(bench.socket()).arg("mcp"));
    let by_default =
        |tool: &&Tool| tool.spec.listed && Toolset::DEFAULT.contains(&tool.spec.toolset);
    assert_eq!(client.tools().len(), TOOLS.iter().filter(by_default).count());
    let missing = client.fails("rig_status", json!({}), "daemon_unreachable");
    assert!(missing["likely_causes"][0].as_str().unwrap().contains("rigd --rig"), "{missing}");
    let mut daemon = bench.start();
    let blocked = client.begin_call("can_read", json!({"bus": "can0", "wait": "5m"}));
    client.ok("rig_status", json!({}));
    daemon.process.kill();
    assert_eq!(client.finish_call(blocked)["error_type"], "daemon_unreachable");
    daemon.restart();
    client.ok("rig_status", json!({}));
}

#[test]
fn an_unknown_toolset_is_wrong_usage() {
    assert_fails(&run(on_demo("mcp").words("--tools bench,nope")), 2, "unknown toolset `nope`");
}
