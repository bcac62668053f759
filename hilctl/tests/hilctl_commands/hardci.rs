//! `hilctl mcp --dialect hardci`

mod defects;
mod firmware;

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use rigd_testkit::{Client, Daemon, Process, Pty, column, items, text, wait_until, workspace};
use serde_json::{Value, json};

use crate::import::Project;
use crate::mcp::serve;
use crate::{QUIET_RIG, Words, rig_on};

/// A client of the dialect, which adds the prefix.
struct Agent {
    client: Client,
    server: Process,
    called: BTreeSet<String>,
}

impl Agent {
    fn of(command: &mut Command) -> Self {
        let (client, server) = serve(command);
        Self { client, server, called: BTreeSet::new() }
    }

    fn on(daemon: &Daemon) -> Self {
        Self::of(daemon.hilctl().current_dir(daemon.bench.folder()).words("mcp --dialect hardci"))
    }

    #[track_caller]
    fn ok(&mut self, tool: &str, arguments: Value) -> Value {
        let tool = format!("hardci_{tool}");
        let result = self.client.ok(&tool, arguments);
        assert_eq!(result["tool"], tool);
        self.called.insert(tool);
        result
    }

    #[track_caller]
    fn fails(&mut self, tool: &str, arguments: Value, error_type: &str) -> Value {
        self.client.fails(&format!("hardci_{tool}"), arguments, error_type)
    }

    /// Reads until `end` has come.
    fn read_port(&mut self, port: &str, end: &str) -> String {
        let mut all = String::new();
        wait_until(end, || {
            all += text(
                &self.ok("com_read", json!({"port_id": port, "wait_timeout_s": 1}))["data"]["text"],
            );
            all.contains(end)
        });
        all
    }

    /// Each listed tool that `covers` selects has succeeded.
    #[track_caller]
    fn assert_has_called(&mut self, covers: impl Fn(&str) -> bool) {
        let mut missed = self.client.tools();
        missed.retain(|tool| covers(tool) && !self.called.contains(tool));
        assert_eq!(missed, [""; 0]);
    }
}

fn daemon_on(device: &Pty) -> Daemon {
    let daemon = Daemon::start(&rig_on(device));
    daemon.wait_for_status("the port", |status| status["ports"][0]["state"] == "open");
    daemon
}

fn needs_no_target(tool: &str) -> bool {
    ["_com_", "_can_", "_adapter", "_last_"].iter().any(|part| tool.contains(part))
}

#[test]
#[ignore = "needs Python"]
fn an_imported_config_serves_its_port_its_bus_and_its_adapter() {
    let mut device = Pty::open();
    let project = Project::new(format!(
        "com_ports: {{dut: {{device: {}}}}}\n\
         can_buses: {{body: {{adapter: process, channel: sim, executable: tools/bridge.py}}}}\n\
         adapters: {{ntc: {{executable: ntc.py, channels: [temperature, resistance], faults: [open]}}}}",
        device.path().display()
    ));
    let source = |path: &str| fs::read(workspace().join(path)).unwrap();
    project.write("tools/bridge.py", source("rigd/tests/host/python/bridge.py"));
    project.write("ntc.py", source("rigs/ntc_simulator.py"));
    let result = crate::json(&project.import("-o bench/rig.toml --unbounded --json").success());
    let mut agent =
        Agent::of(&mut project.hilctl(text(&result["next"][1]).trim_start_matches("hilctl")));
    agent.fails("get_last_report", json!({}), "report_not_found");

    let port = json!({"port_id": "dut"});
    agent.fails("com_read", port.clone(), "session_not_active");
    let unknown = agent.fails("com_read", json!({"port_id": "dot"}), "com_port_not_configured");
    assert_eq!(unknown["configured_ports"], json!(["dut"]));
    wait_until("the port", || {
        agent.ok("com_ports_list", json!({}))["available_com_ports"]["ports"][0].is_object()
    });
    assert_eq!(agent.ok("com_session_start", port.clone())["already_active"], false);
    assert_eq!(agent.ok("com_ports_list", json!({}))["ports"]["dut"]["session_active"], true);
    let written = agent.ok("com_write", json!({"port_id": "dut", "hex": "68 69"}));
    assert_eq!((&written["bytes_written"], &written["data"]["text"]), (&json!(2), &json!("hi")));
    device.wait_for_text("hi");
    device.write(b"hello");
    assert_eq!(agent.read_port("dut", "hello"), "hello");
    assert_eq!(agent.ok("com_session_stop", port.clone())["was_active"], true);
    assert_eq!(agent.ok("com_session_stop", port)["was_active"], false);

    let bus = json!({"bus_id": "body"});
    assert_eq!(agent.ok("can_buses_list", json!({}))["buses"]["body"]["adapter"], "process");
    agent.ok("can_session_start", bus.clone());
    let sent =
        agent.ok("can_send", json!({"bus_id": "body", "frame_id": "0x2a0", "data_hex": "01 FF"}));
    let frame = json!({"id": 672, "id_hex": "0x2a0", "extended": false, "rtr": false, "data_hex": "01ff", "dlc": 2});
    assert_eq!(sent["frame"], frame);
    let read =
        agent.ok("can_read", json!({"bus_id": "body", "max_frames": 1, "wait_timeout_s": 60}));
    assert_eq!(column(items(&read["frames"]), "id_hex"), json!(["0x2a1"]));
    assert_eq!(agent.ok("can_read", bus.clone())["frames_read"], 0);
    // The bridge runs in the project's folder, and not in the rig file's.
    project.write("inbox.new", r#"[{"id": "rubbish"}, {"id": 5}]"#);
    fs::rename(project.0.path("inbox.new"), project.0.path("inbox")).unwrap();
    wait_until("the gap", || {
        let read = agent.ok("can_read", json!({"bus_id": "body", "wait_timeout_s": 1}));
        read["overflow_frames"] != 0 && text(&read["summary"]).contains("data may be missing")
    });
    agent.ok("can_session_stop", bus);

    let ntc = json!({"adapter_id": "ntc"});
    let measure = |agent: &mut Agent| {
        let result =
            agent.ok("adapter_measure", json!({"adapter_id": "ntc", "channel": "resistance"}));
        assert_eq!(result["unit"], "ohm");
        result["value"].as_f64().unwrap().round()
    };
    assert_eq!(agent.ok("adapters_list", json!({}))["adapters"]["ntc"]["faults"], json!(["open"]));
    agent.ok("adapter_session_start", ntc.clone());
    let warm = measure(&mut agent);
    agent.ok(
        "adapter_set_value",
        json!({"adapter_id": "ntc", "channel": "temperature", "value": -10, "unit": "degC"}),
    );
    let cold = measure(&mut agent);
    assert!(cold > warm * 3.0, "{cold} and {warm}");
    agent.fails(
        "adapter_measure",
        json!({"adapter_id": "ntc", "channel": "voltage"}),
        "channel_not_configured",
    );
    agent.fails(
        "adapter_inject_fault",
        json!({"adapter_id": "ntc", "fault": "short_to_gnd"}),
        "fault_not_configured",
    );
    for ending in ["adapter_clear_fault", "adapter_session_stop"] {
        agent.ok("adapter_inject_fault", json!({"adapter_id": "ntc", "fault": "open"}));
        assert!(measure(&mut agent) > cold * 10.0);
        agent.ok(ending, ntc.clone());
        agent.ok("adapter_session_start", ntc.clone());
        assert_eq!(measure(&mut agent), cold);
    }
    assert_eq!(agent.ok("classify_last_error", json!({}))["error_type"], "fault_not_configured");
    assert_eq!(agent.ok("get_last_report", json!({}))["report"]["tool"], "hardci_adapter_measure");
    agent.assert_has_called(needs_no_target);
}

#[test]
#[ignore = "needs Python"]
fn a_bridge_gets_the_callers_unit_and_its_errors_have_hardcis_names() {
    let bridge = workspace().join("rigd/tests/host/python/bridge.py");
    let daemon = Daemon::start(&format!(
        "adapter.box = {{ command = ['python3', {bridge:?}], channels.level = {{}}, unbounded = true }}\n\
         adapter.gone.command = ['./absent']\npermissions.channel_write = true"
    ));
    let mut agent = Agent::on(&daemon);
    agent.fails(
        "adapter_session_start",
        json!({"adapter_id": "gone"}),
        "adapter_bridge_process_start_failed",
    );
    agent.ok("adapter_session_start", json!({"adapter_id": "box"}));
    let set = json!({"adapter_id": "box", "channel": "level", "value": 5000, "unit": "mV"});
    assert_eq!(agent.ok("adapter_set_value", set.clone())["unit"], "mV");
    assert!(fs::read_to_string(daemon.bench.path("requests")).unwrap().contains(r#""unit":"mV""#));
    for (trick, error_type) in
        [("decline", "relay_stuck"), ("die", "adapter_bridge_process_exited")]
    {
        fs::write(daemon.bench.path("trick"), trick).unwrap();
        agent.fails("adapter_set_value", set.clone(), error_type);
    }
}

#[test]
fn it_has_35_tools_and_the_prompt() {
    let mut agent = Agent::of(&mut crate::on_demo("mcp --dialect hardci"));
    assert_eq!(agent.client.tools().len(), 35);
    agent.client.fails("rig_status", json!({}), "unknown_tool");
    let prompt = agent.client.request("prompts/get", json!({"name": "hardci_embedded_workflow"}));
    assert!(prompt.to_string().contains("hardci_flash_firmware"), "{prompt}");
}

#[test]
fn driving_takes_the_lease_and_reading_does_not() {
    let daemon = Daemon::start(QUIET_RIG);
    let (mut first, mut second) = (Agent::on(&daemon), Agent::on(&daemon));
    let write = json!({"port_id": "echo", "text": "abcdef"});
    for agent in [&mut first, &mut second] {
        agent.ok("com_session_start", json!({"port_id": "echo"}));
    }
    assert!(daemon.status()["lease"].is_null());
    first.ok("com_write", write.clone());
    second.fails("com_write", write.clone(), "rig_leased");
    let part =
        second.ok("com_read", json!({"port_id": "echo", "max_bytes": 2, "wait_timeout_s": 60}));
    assert_eq!(
        (&part["data"]["hex"], &part["buffer_remaining_bytes"]),
        (&json!("6162"), &json!(4))
    );
    first.server.terminate().success();
    second.ok("com_write", write);
}

#[test]
fn a_port_that_is_unplugged_or_a_daemon_that_restarts_is_never_mere_silence() {
    let device = Pty::open();
    let mut daemon = daemon_on(&device);
    let (mut agent, port) = (Agent::on(&daemon), json!({"port_id": "tty"}));
    agent.ok("com_session_start", port.clone());
    assert_eq!(agent.ok("com_read", port.clone())["overflow_bytes"], 0);
    daemon.process.terminate();
    agent.fails("com_read", port.clone(), "daemon_unreachable");
    daemon.restart();
    daemon.wait_for_status("the port", |status| status["ports"][0]["state"] == "open");
    let read = agent.ok("com_read", port.clone());
    assert!(
        read["overflow_bytes"] != 0 && text(&read["summary"]).contains("data may be missing"),
        "{read}"
    );
    drop(device);
    wait_until("the outage", || agent.ok("com_read", port.clone())["reader_error"].is_object());
    let lost = agent.ok("com_read", port.clone())["overflow_bytes"].clone();
    assert_eq!(agent.ok("com_read", port.clone())["overflow_bytes"], lost);
    agent.fails("com_session_start", port, "com_port_open_failed");
}
