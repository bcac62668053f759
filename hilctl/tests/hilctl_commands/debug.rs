use std::fs::{self, File};

use rigd_testkit::{Daemon, Process, hilctl, run, workspace};
use serde_json::json;

use crate::mcp::serve;
use crate::{Words, assert_fails};

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_script_on_stdin_finds_a_fault_and_ends_at_its_first_failure() {
    let script = tempfile::NamedTempFile::new().unwrap();
    let commands = "# The crash\r\nstart rigs/virtual-mcu/fault.elf --load\r\n\r\nb fault.c:15\n\
                    c --wait 50s\np counter\ndump counter\nc --wait 50s\nread nothing\nstop\n";
    fs::write(&script, commands).unwrap();
    let mut command = hilctl();
    command.current_dir(workspace()).words("--rig rigs/virtual-mcu.toml debug");
    let finished = Process::spawn_with(&mut command, |command| {
        command.stdin(File::open(&script).unwrap());
    })
    .finish();
    for expected in [
        "mcu stopped at breakpoint 1 in update_temperature (fault.c:15)",
        "counter = 20\n:020000042000DA\n",
        "<HardFault>\n  #1  read_sensor (fault.c:11)\n  #2  update_temperature (fault.c:15)",
    ] {
        assert!(finished.stdout.contains(expected), "{finished:?}");
    }
    assert_fails(&finished, 2, "the ELF has no symbol `nothing`");
    assert!(!finished.stdout.contains("has ended"));
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn an_agent_loads_a_path_and_dumps_to_one_within_its_roots() {
    let rig = fs::read_to_string(workspace().join("rigs/virtual-mcu.toml")).unwrap();
    let daemon = Daemon::start(&rig);
    let project = daemon.bench.path("project");
    fs::create_dir(&project).unwrap();
    fs::copy(workspace().join("rigs/virtual-mcu/app.elf"), project.join("app.elf")).unwrap();
    let (mut client, _server) = serve(daemon.hilctl().current_dir(&project).arg("mcp"));
    let listing = client.request("tools/list", json!({}));
    let tools = listing["result"]["tools"].as_array().unwrap();
    for name in ["artifact_upload", "flash_firmware", "debug_start", "debug_dump_symbol"] {
        let schema = &tools.iter().find(|tool| tool["name"] == name).unwrap()["inputSchema"];
        assert_eq!(schema["properties"]["path"]["type"], "string", "{name}");
        assert!(!schema["required"].to_string().contains("artifact"), "{name}");
    }

    client.ok("debug_start", json!({"path": "app.elf", "mode": "load"}));
    client.ok("debug_set_breakpoint", json!({"symbol": "main"}));
    client.ok("debug_continue", json!({"wait": "50s"}));
    let to = |path: &str| json!({"symbol": "calibration", "path": path});
    assert!(client.ok("debug_dump_symbol", to("out/calibration.hex")).get("ihex").is_none());
    let expected = ":020000042000DA\n:08000000112233445566778894\n:00000001FF\n";
    assert_eq!(fs::read_to_string(project.join("out/calibration.hex")).unwrap(), expected);
    client.fails("debug_dump_symbol", to("../calibration.hex"), "path_not_allowed");
    client.fails("debug_dump_symbol", to("app.elf"), "invalid_argument");
    assert_eq!(
        run(daemon.hilctl().words("debug breakpoints")).success().lines().next(),
        Some("mcu has 1 breakpoint, and room for 3 more")
    );
}
