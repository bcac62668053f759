//! What an agent has to read and to call.

use std::fs;

use rigd_api::ops::{TOOLS, Tool};
use rigd_mcp::Listing;
use rigd_project::tools::local_files;
use rigd_rigfile::{RigFile, Toolset};
use rigd_testkit::{Client, Daemon, float, items, run, workspace};
use serde_json::{Value, json};

use crate::mcp::serve;
use crate::{QUIET_RIG, Words, on_demo};

const MOST_BYTES: usize = 20_000;

fn list(client: &mut Client) -> Value {
    client.request("tools/list", json!({}))
}

// Most of them name real hardware, so they are not started.
#[test]
fn every_example_rig_lists_its_tools_within_20_kb_and_none_has_to_give_way() {
    let files = fs::read_dir(workspace().join("rigs")).unwrap().map(|file| file.unwrap().path());
    let mut rigs = 0;
    for path in files.filter(|path| path.extension().is_some_and(|ending| ending == "toml")) {
        let rig = RigFile::parse(&fs::read_to_string(&path).unwrap(), &path).unwrap();
        let is_listed = |tool: &&Tool| tool.spec.is_listed(&rig.mcp.toolsets, &rig, false);
        let tools = Vec::from_iter(TOOLS.iter().filter(is_listed));
        let alone = tools.iter().flat_map(|tool| Listing::abridge(&[tool], local_files::offered));
        let bytes = Value::from_iter(alone.map(|listing| listing.to_json())).to_string().len();
        assert!(bytes < Listing::LIST_BYTES, "{} takes {bytes} bytes", path.display());
        // Some clients take no more than 40 tools of a server.
        assert!(tools.iter().filter(|tool| tool.spec.toolset != Toolset::Debug).count() <= 40);
        rigs += 1;
    }
    assert!(rigs > 10);
}

#[test]
fn a_list_has_every_argument_with_its_type_and_describe_tool_has_the_rest() {
    let (mut client, _server) = serve(&mut on_demo("mcp"));
    let listed = list(&mut client);
    assert!(listed.to_string().len() <= MOST_BYTES);
    let expect = items(&listed["result"]["tools"]).iter().find(|tool| tool["name"] == "expect");
    let brief = &expect.unwrap()["inputSchema"]["properties"];
    assert_eq!(brief["within"], json!({"type": "string"}));
    assert!(brief["holds"]["description"].is_string());
    let whole = client.ok("describe_tool", json!({"tool": "expect"}));
    for (name, argument) in whole["arguments"]["properties"].as_object().unwrap() {
        assert!(argument["description"].is_string() && !brief[name]["type"].is_null(), "{name}");
    }
    client.fails("describe_tool", json!({"tool": "exepct"}), "unknown_tool");
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_rig_with_a_bus_and_a_debugger_fits_too() {
    let dbc = workspace().join("rigs/demo.dbc");
    let daemon = Daemon::start(&format!(
        "can.can0 = {{ driver = 'virtual', dbc = [{dbc:?}] }}
         target.mcu.driver = 'virtual'
         uart.console = {{ driver = 'virtual', target = 'mcu' }}
         permissions = {{ can_write = true, uart_write = true, flash = true, reset = true, debug = true }}"
    ));
    let (mut client, _server) = serve(daemon.hilctl().arg("mcp"));
    let listed = list(&mut client).to_string();
    assert!(listed.len() <= MOST_BYTES, "{}", listed.len());
    assert!(listed.contains(r#""debug_start""#) && listed.contains(r#""can_send""#));
}

#[test]
fn the_list_follows_the_permissions_and_the_client_is_told_of_a_change() {
    let rig = "uart.echo = { driver = 'virtual', loopback = true }\n";
    let mut daemon = Daemon::start(rig);
    let (mut through_hilctl, _server) = serve(daemon.hilctl().arg("mcp"));
    let mut direct = daemon.client();
    let write = json!({"text": "x"});
    for client in [&mut through_hilctl, &mut direct] {
        let is_useless = |tool: &String| {
            ["can_", "signal_", "debug_", "fault_", "uart_write"]
                .iter()
                .any(|start| tool.starts_with(start))
        };
        assert_eq!(client.tools().into_iter().find(is_useless), None);
        client.fails("uart_write", write.clone(), "permission_denied");
    }
    fs::write(daemon.bench.path("rig.toml"), format!("{rig}permissions.uart_write = true"))
        .unwrap();
    daemon.process.hang_up();
    for client in [&mut through_hilctl, &mut direct] {
        assert_eq!(client.receive().unwrap()["method"], "notifications/tools/list_changed");
        assert!(client.tools().contains(&"uart_write".to_owned()));
    }
}

#[test]
fn one_call_writes_a_command_to_the_only_port_and_returns_its_answer() {
    let daemon = Daemon::start(
        "uart.echo = { driver = 'virtual', loopback = true }\npermissions.uart_write = true",
    );
    let client = &mut daemon.client();
    client.ok("uart_write", json!({"text": "earlier ok\n"}));
    client.ok("uart_read", json!({"until": "earlier ok\n"}));
    let answered =
        client.ok("uart_write", json!({"text": "now ok\nmore", "until": "ok\n", "wait": "50s"}));
    assert_eq!(answered["text"], "now ok\n");
    let missed = json!({"text": "no\n", "until": "ok", "wait": "100ms"});
    let missed = client.fails("uart_write", missed, "timeout");
    assert_eq!(client.ok("uart_read", json!({"cursor": missed["cursor"]}))["text"], "no\n");
    client.fails("uart_write", json!({"text": "unsent\n", "until": "("}), "invalid_argument");
    assert!(!client.ok("uart_read", json!({}))["text"].to_string().contains("unsent"));
    let printed = run(daemon.hilctl().words("send echo hello --wait 50s")).success();
    assert_eq!(printed, "hello\nwrote 6 bytes to echo, and echo sent 6 bytes\n");

    let several = Daemon::start(QUIET_RIG);
    let refused = several.client().fails("uart_read", json!({}), "invalid_argument");
    assert_eq!(refused["likely_causes"][0], "it has: echo, locked");
}

#[test]
fn a_holder_shows_with_its_client_and_the_time_until_it_lets_go() {
    let daemon = Daemon::start(QUIET_RIG);
    let (mut client, _server) = serve(daemon.hilctl().words("mcp --lease-idle 30m"));
    client.ok("can_send", json!({"bus": "can0", "id": 1}));
    let lease = &daemon.status()["lease"];
    assert!(
        lease["holder"].as_str().unwrap().ends_with(&format!(" for {}", Client::NAME)),
        "{lease}"
    );
    assert!(float(&lease["expires_in"]) <= 15.0 && float(&lease["free_in"]) > 1500.0, "{lease}");
}

#[test]
fn the_guide_is_short_enough_for_every_client_and_its_suite_passes() {
    assert!(rigd_mcp::INSTRUCTIONS.chars().count() <= 2048);
    let suite = rigd_mcp::INSTRUCTIONS.split("```").nth(1).unwrap().trim_start_matches("yaml");
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("suite.yaml"), suite).unwrap();
    run(on_demo("run suite.yaml").current_dir(folder.path())).success();
}
