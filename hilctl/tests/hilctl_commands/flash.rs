use std::fs;

use rigd_testkit::{Client, Daemon, Process, Pty, hilctl, run, workspace};
use serde_json::json;

use crate::{Words, assert_fails};

fn virtual_mcu() -> Daemon {
    Daemon::start(&fs::read_to_string(workspace().join("rigs/virtual-mcu.toml")).unwrap())
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn the_manuals_examples_work_on_the_virtual_mcu() {
    let read = |page| fs::read_to_string(workspace().join("docs").join(page)).unwrap();
    let flashing = read("guides/flash.md");
    let (command, shown) = flashing.split_once("$ hilctl ").unwrap().1.split_once('\n').unwrap();
    let printed = run(hilctl().current_dir(workspace()).words(command)).success();
    assert_eq!(printed, shown.split_once("```").unwrap().0);

    let tools = read("reference/tools.md");
    for tool in ["probe_target", "reset_target", "flash_firmware"] {
        let command = format!("--rig rigs/virtual-mcu.toml call {tool}");
        let arguments = tools.split_once(&command).unwrap().1.split('\'').nth(1).unwrap();
        run(hilctl().current_dir(workspace()).words(&command).arg(arguments)).success();
    }
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn flash_reset_probe_and_status_tell_what_happened() {
    let daemon = virtual_mcu();
    let examples = workspace().join("rigs/virtual-mcu");
    let hilctl = |line| run(daemon.hilctl().current_dir(&examples).words(line));
    hilctl("flash app.elf --until ready --wait 50s").success();
    assert_fails(
        &hilctl("flash app-v2.elf --until 1.0 --wait 200ms"),
        1,
        "but console did not send",
    );
    assert!(hilctl("status").success().contains("app-v2.elf ("));
    assert!(hilctl("reset --until ready --wait 50s").success().starts_with("app 2.0 ready\n"));
    hilctl("reset --halt").success();
    assert!(hilctl("probe").success().contains("is halted; it carries app-v2.elf"));
    assert_fails(&hilctl("flash app.elf --target mc"), 2, "did you mean `mcu`");
    assert_fails(&hilctl("flash app.elf --address 08000000"), 2, "0x08000000");
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn progress_reaches_a_terminal_and_an_mcp_client() {
    let daemon = virtual_mcu();
    fs::write(daemon.bench.path("data.bin"), vec![1; 100 << 10]).unwrap();
    let mut command = daemon.hilctl();
    command.current_dir(daemon.bench.folder()).env("TERM", "xterm");
    let mut terminal = Pty::open();
    let mut flashing =
        Process::spawn_with(command.words("flash data.bin --address 0x1000"), |flash| {
            flash.stderr(terminal.terminal());
        });
    terminal.wait_for_text("=>");
    // A terminal that nobody reads would hold the bar up.
    rigd_testkit::wait_until("the flash to end", || {
        terminal.received();
        !flashing.is_running()
    });
    flashing.finish().success();

    let (mut client, _server) =
        Client::spawn_raw(daemon.hilctl().current_dir(daemon.bench.folder()).arg("mcp"));
    client.initialize("2025-06-18");
    let arguments = json!({"path": "data.bin", "address": "0x1000"});
    let call =
        json!({"name": "flash_firmware", "arguments": arguments, "_meta": {"progressToken": 7}});
    client.begin("tools/call", call);
    let mut steps = Vec::new();
    let answer = loop {
        let message = client.receive().unwrap();
        if message["method"] != "notifications/progress" {
            break message;
        }
        assert_eq!(message["params"]["progressToken"], 7);
        steps.push(message["params"]["progress"].as_u64().unwrap());
    };
    assert_eq!(answer["result"]["isError"], false, "{answer}");
    assert!(steps.len() > 1 && steps.is_sorted_by(|a, b| a < b), "{steps:?}");
}
