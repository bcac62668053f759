//! What HardCI 0.2.0 gets wrong, done right through its own tools.

use std::fs;

use rigd_testkit::{Daemon, Pty, text, workspace};
use serde_json::json;

use super::{Agent, daemon_on};
use crate::QUIET_RIG;

#[test]
fn two_servers_on_one_port_each_get_every_byte_once() {
    let mut device = Pty::open();
    let daemon = daemon_on(&device);
    let mut agents = [Agent::on(&daemon), Agent::on(&daemon)];
    for agent in &mut agents {
        agent.ok("com_session_start", json!({"port_id": "tty"}));
    }
    let sent: String = (0..400).map(|count| format!("{count:04} ")).collect();
    device.write(sent.as_bytes());
    for agent in &mut agents {
        assert_eq!(agent.read_port("tty", "0399 "), sent);
        assert_eq!(agent.ok("com_read", json!({"port_id": "tty"}))["bytes_read"], 0);
    }
}

#[test]
fn bytes_from_before_and_between_sessions_are_there_unless_cleared() {
    let mut device = Pty::open();
    let daemon = daemon_on(&device);
    let mut agent = Agent::on(&daemon);
    let mut total = 0;
    for (said, clear, read) in [("boot", false, "boot"), ("more", false, "more"), ("old", true, "")]
    {
        device.write(said.as_bytes());
        total += said.len();
        daemon.wait_for_status("the bytes", |status| status["ports"][0]["bytes"] == total);
        agent.ok("com_session_start", json!({"port_id": "tty", "clear_buffer": clear}));
        let result = agent.ok("com_read", json!({"port_id": "tty"}));
        assert_eq!(result["data"]["text"], read);
        agent.ok("com_session_stop", json!({"port_id": "tty"}));
    }
}

#[test]
fn an_argument_outside_the_schema_is_refused_and_nothing_is_sent() {
    let daemon = Daemon::start(QUIET_RIG);
    let mut agent = Agent::on(&daemon);
    agent.ok("can_session_start", json!({"bus_id": "can0"}));
    let refusal = agent.fails(
        "can_send",
        json!({"bus_id": "can0", "frame_id": 1, "data": "01"}),
        "invalid_argument",
    );
    assert!(text(&refusal["summary"]).contains("did you mean `data_hex`?"), "{refusal}");
    agent.fails(
        "can_send",
        json!({"bus_id": "can0", "frame_id": 1, "rtr": "false"}),
        "invalid_argument",
    );
    agent.fails("can_send", json!({"bus_id": "can0", "frame_id": "0x800"}), "invalid_argument");
    agent.fails("can_read", json!({"bus_id": "can0", "wait_timeout_s": -1}), "invalid_argument");
    for tool in agent.client.tools() {
        let refusal = agent.client.fails(&tool, json!({"surplus": 1}), "invalid_argument");
        assert!(text(&refusal["summary"]).contains("`surplus`"), "{refusal}");
    }
    assert_eq!(daemon.status()["buses"][0]["frames"], 0);
}

#[test]
fn a_listen_only_bus_sends_nothing() {
    let daemon = Daemon::start(
        "can.spy = { driver = 'virtual', listen_only = true }\npermissions.can_write = true",
    );
    let mut agent = Agent::on(&daemon);
    agent.ok("can_session_start", json!({"bus_id": "spy"}));
    agent.fails("can_send", json!({"bus_id": "spy", "frame_id": 1}), "permission_denied");
    assert_eq!(daemon.status()["buses"][0]["frames"], 0);
}

#[test]
fn four_magic_bytes_are_no_elf() {
    let daemon = Daemon::start(QUIET_RIG);
    let upload = json!({"filename": "app.elf", "data_base64": "f0VMRg=="});
    Agent::on(&daemon).fails("artifact_upload", upload, "artifact_validation_failed");
}

#[test]
#[ignore = "needs Python"]
fn a_value_past_a_channels_bounds_is_refused() {
    let rig = workspace().join("rigs/ntc.toml");
    let mut agent =
        Agent::of(rigd_testkit::hilctl().arg("--rig").arg(rig).args(["mcp", "--dialect=hardci"]));
    agent.ok("adapter_session_start", json!({"adapter_id": "ntc"}));
    let set = json!({"adapter_id": "ntc", "channel": "temperature", "value": 1e9});
    assert!(
        text(&agent.fails("adapter_set_value", set, "invalid_argument")["summary"])
            .contains("-40 to 125")
    );
}

#[test]
fn a_refused_flash_is_the_last_error() {
    let daemon = Daemon::start(
        "target.mcu = { driver = 'command', chip = 'nRF51822_xxAA', commands.flash = ['false'] }",
    );
    fs::copy(workspace().join("rigs/virtual-mcu/app.elf"), daemon.bench.path("app.elf")).unwrap();
    let mut agent = Agent::on(&daemon);
    assert!(agent.ok("classify_last_error", json!({}))["error_type"].is_null());
    for (path, theirs, ours) in [
        ("app.elf", "permission_denied", "permission_denied"),
        ("../app.elf", "artifact_validation_failed", "path_not_allowed"),
        ("absent.elf", "artifact_not_found", "artifact_not_found"),
    ] {
        let refusal = agent.fails("flash_firmware", json!({"image_path": path}), theirs);
        agent.ok("com_ports_list", json!({}));
        let last = agent.ok("classify_last_error", json!({}));
        assert_eq!(
            (text(&last["error_type"]), &last["likely_causes"]),
            (theirs, &refusal["likely_causes"])
        );
        assert_eq!(daemon.ok("last_error", json!({}))["error_type"], ours);
    }
}

#[test]
fn a_blocked_read_holds_up_neither_a_ping_nor_a_write() {
    let daemon = Daemon::start(QUIET_RIG);
    let mut agent = Agent::on(&daemon);
    agent.ok("com_session_start", json!({"port_id": "echo"}));
    let blocked = agent
        .client
        .begin_call("hardci_com_read", json!({"port_id": "echo", "wait_timeout_s": 60}));
    agent.client.request("ping", json!({}));
    agent.ok("com_write", json!({"port_id": "echo", "text": "go"}));
    assert_eq!(agent.client.finish_call(blocked)["data"]["text"], "go");
}
