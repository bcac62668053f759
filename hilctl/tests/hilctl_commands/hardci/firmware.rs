use std::fs;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rigd_testkit::{Daemon, column, items, text, workspace};
use serde_json::json;

use super::{Agent, needs_no_target};
use crate::import::Project;

#[test]
#[ignore = "needs qemu-system-arm"]
fn the_virtual_mcu_is_flashed_and_debugged() {
    let example = |name: &str| fs::read(workspace().join("rigs").join(name)).unwrap();
    let daemon = Daemon::start(str::from_utf8(&example("virtual-mcu.toml")).unwrap());
    fs::write(daemon.bench.path("app.elf"), example("virtual-mcu/app.elf")).unwrap();
    let (mut agent, nothing) = (Agent::on(&daemon), || json!({}));
    assert_eq!(agent.ok("probe_target", nothing())["target_detected"], true);
    assert_eq!(agent.ok("debugger_info", nothing())["backend"], "virtual");

    // The banner is out before the session starts.
    let flashed =
        agent.ok("flash_firmware", json!({"image_path": "app.elf", "reset_after_flash": true}));
    assert_eq!(
        (&flashed["verify"], &flashed["artifact"]["source"]),
        (&json!(true), &json!("path"))
    );
    daemon.ok("uart_read", json!({"port": "console", "until": "ready", "wait": "1m"}));
    agent.ok("com_session_start", json!({"port_id": "console"}));
    assert_eq!(agent.read_port("console", "\n"), "app 1.0 ready\r\n");
    assert_eq!(agent.ok("reset_target", nothing())["mode"], "run");
    assert_eq!(agent.read_port("console", "\n"), "app 1.0 ready\r\n");

    agent.fails("debug_halt", nothing(), "session_not_active");
    assert_eq!(
        agent.ok("debug_start_session", json!({"image_path": "app.elf"}))["session"]["status"],
        "halted"
    );
    agent.fails("debug_start_session", json!({"image_path": "app.elf"}), "session_already_active");
    let set = agent.ok("debug_set_breakpoint", json!({"location": {"function": "tick"}}));
    let hit = agent.ok("debug_continue", nothing());
    assert_eq!(
        (text(&hit["stop_reason"]), text(&hit["stop"]["frame"]["function"])),
        ("breakpoint_hit", "tick")
    );
    assert_eq!(hit["stop"]["breakpoint_id"], set["breakpoint"]["id"]);
    assert_eq!(agent.ok("debug_get_stop_reason", nothing())["stop"], hit["stop"]);
    let line = json!({"file": "app.c", "line": 56});
    agent.ok("debug_set_breakpoint", json!({"location": line}));
    let listed = agent.ok("debug_list_breakpoints", nothing());
    assert_eq!(
        column(items(&listed["breakpoints"]), "location"),
        json!([{"symbol": "tick"}, line])
    );
    agent.fails(
        "debug_set_breakpoint",
        json!({"location": {"symbol": "tick", "line": 1}}),
        "invalid_argument",
    );
    assert_eq!(agent.ok("debug_clear_breakpoints", nothing())["cleared"], 2);
    let late = agent.fails("debug_continue", json!({"timeout_s": 0.1}), "timeout");
    assert_eq!(
        (text(&late["stop_reason"]), text(&late["session"]["status"])),
        ("timeout", "halted")
    );
    assert_eq!(agent.ok("debug_halt", nothing())["stop_reason"], "halted");

    assert_eq!(agent.ok("debug_symbol_info", json!({"symbol": "calibration"}))["size_bytes"], 8);
    agent.fails("debug_symbol_info", json!({"symbol": "absent"}), "symbol_not_found");
    let dump = |path: &str| json!({"symbol": "calibration", "output_path": path});
    agent.ok("debug_dump_symbol_ihex", dump("out.hex"));
    assert!(fs::read_to_string(daemon.bench.path("out.hex")).unwrap().contains("1122334455667788"));
    for path in ["app.elf", "../out.hex"] {
        agent.fails("debug_dump_symbol_ihex", dump(path), "output_validation_failed");
    }
    assert_eq!(agent.ok("debug_stop_session", nothing())["active"], false);

    let data = STANDARD.encode(example("virtual-mcu/fault.elf"));
    let uploaded =
        agent.ok("artifact_upload", json!({"filename": "fault.elf", "data_base64": data}));
    assert_eq!(uploaded["artifact_id"], format!("{}.elf", text(&uploaded["artifact"]["sha256"])));
    agent
        .ok("debug_start_session", json!({"artifact_id": uploaded["artifact_id"], "mode": "load"}));
    let stop = &agent.fails("debug_continue", nothing(), "target_exception")["stop"];
    assert_eq!(
        (text(&stop["exception_type"]), text(&stop["frame"]["function"])),
        ("hardfault", "read_sensor")
    );
    assert_eq!(agent.ok("debug_get_session_status", nothing())["target_ok"], false);
    agent.assert_has_called(|tool| !needs_no_target(tool));
}

#[test]
#[ignore = "needs Python"]
fn an_imported_flasher_gets_a_raw_binary_at_the_configs_address_from_the_configs_roots() {
    let project = Project::new(
        "debugger: {type: stlink, executable: tools/cube.py, flash_address: '0x08008000'}",
    );
    project.write(
        "tools/cube.py",
        "import shutil, sys\nshutil.copy(sys.argv[sys.argv.index('-w') + 1], 'got.hex')",
    );
    project.write("build/app.bin", [0xde, 0xad, 0xbe, 0xef]);
    project.write("other.bin", [1]);
    let result = crate::json(&project.import("-o rig.toml --json").success());
    let flash = json!({"image_path": "build/app.bin"});
    let mut agent =
        Agent::of(&mut project.hilctl(text(&result["next"][1]).trim_start_matches("hilctl")));
    agent.fails("flash_firmware", json!({"image_path": "other.bin"}), "artifact_validation_failed");
    agent.ok("flash_firmware", flash.clone());
    let got = fs::read_to_string(project.0.path("got.hex")).unwrap();
    assert!(got.contains(":020000040800") && got.contains(":04800000DEADBEEF"), "{got}");
    let mut unaddressed = Agent::of(&mut project.hilctl("--rig rig.toml mcp --dialect hardci"));
    unaddressed.fails("flash_firmware", flash, "invalid_argument");
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn raw_access_locks_flashing_and_debugging() {
    let rig = fs::read_to_string(workspace().join("rigs/virtual-mcu.toml")).unwrap();
    let daemon = Daemon::start(&rig.replace("debug = true", "debug = true\ndebug_raw = true"));
    fs::copy(workspace().join("rigs/virtual-mcu/app.elf"), daemon.bench.path("app.elf")).unwrap();
    let mut agent = Agent::on(&daemon);
    for tool in ["flash_firmware", "debug_start_session"] {
        let refusal = agent.fails(tool, json!({"image_path": "app.elf"}), "permission_denied");
        assert!(text(&refusal["summary"]).contains("debug_raw"), "{refusal}");
    }
    assert!(daemon.status()["targets"][0]["firmware"].is_null());
    agent.ok("reset_target", json!({}));
}
