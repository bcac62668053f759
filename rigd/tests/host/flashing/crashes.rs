//! Crashes and resets that nobody asks about.

use std::fs;

use rigd_firmware::program::Program;
use rigd_firmware::{Format, Image};
use rigd_testkit::{Daemon, column, items, run, text, wait_for, workspace};
use serde_json::{Value, json};

use super::{ask, example, flash_example, rig, running_app};

/// The probe lets go of this chip between two looks, as it cannot with an RTT port.
const WITHOUT_RTT: &str = "
    target.mcu.driver = 'virtual'
    uart.console = { driver = 'virtual', target = 'mcu' }
    permissions = { flash = true, reset = true, debug = true, uart_write = true }";
const CRASH: &str = "mcu had a HardFault in read_sensor (fault.c:11)";

fn wait_for_events(daemon: &Daemon) -> Vec<Value> {
    wait_for("an event of the target", || {
        let read = daemon.ok("timeline", json!({"cursor": 0, "kinds": ["target"]}));
        Some(items(&read["events"]).to_vec()).filter(|events| !events.is_empty())
    })
}

/// Returns the results with all their details.
fn run_suite(daemon: &Daemon, firmware: &[u8], tests: &str) -> Vec<Value> {
    fs::write(daemon.bench.path("app.elf"), firmware).unwrap();
    fs::write(daemon.bench.path("s.yaml"), format!("suite: {{name: s}}\ntests:{tests}")).unwrap();
    let mut hilctl = daemon.hilctl();
    hilctl.current_dir(daemon.bench.folder()).args(["run", "s.yaml", "--firmware", "app.elf"]);
    let finished = run(&mut hilctl);
    assert_eq!(finished.code, Some(1), "{finished:?}");
    items(&daemon.ok("get_results", json!({"run_id": "latest", "details": true}))["results"])
        .to_vec()
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_crash_is_an_event_and_a_problem_until_the_next_flash() {
    for rig in [WITHOUT_RTT, &rig("", "")] {
        let daemon = Daemon::start(rig);
        let client = &mut daemon.client();
        flash_example(client, "fault.elf");
        wait_for_events(&daemon);
        assert_eq!(daemon.status()["targets"][0]["problem"]["what"], CRASH);
        assert_eq!(client.ok("probe_target", json!({}))["core"], "running");
        assert_eq!(client.ok("expect_crash", json!({}))["stop"]["line"], 11);

        flash_example(client, "app.elf");
        client.ok("reset_target", json!({"until": "ready", "wait": "50s"}));
        client.fails("expect_crash", json!({"within": "1ms"}), "expectation_failed");
        assert_eq!(daemon.status()["targets"][0]["problem"], Value::Null);
        assert_eq!(column(&wait_for_events(&daemon), "summary"), json!([CRASH]));
    }
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_reset_by_the_firmware_is_an_event() {
    for rig in [WITHOUT_RTT, &rig("", "")] {
        let (daemon, mut client) = running_app(rig);
        ask(&mut client, "console", "restart", "ready");
        assert_eq!(column(&wait_for_events(&daemon), "event"), json!(["reset"]));
        assert_eq!(daemon.status()["targets"][0]["problem"], Value::Null);
    }
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_test_fails_at_a_crash_that_it_does_not_expect() {
    let daemon = Daemon::start(WITHOUT_RTT);
    let firmware = fs::read(workspace().join("libs/firmware/tests/fixtures/debuggee.elf")).unwrap();
    let boot = "{reset_target: {until: ready}}";
    let crash = "{uart_write: {port: console, text: t}}";
    let quiet = "{expect: {port: console, pattern: ERROR, never: 1s}}";
    let results = run_suite(
        &daemon,
        &firmware,
        &format!(
            "
  - {{id: unnoticed, steps: [{boot}, {crash}, {quiet}], on_failure: [debug_halt: mcu]}}
  - {{id: still_crashed, steps: [{{expect: {{port: console, silence: 10ms}}}}]}}
  - {{id: expected, steps: [{boot}, {crash}, {{expect_crash: {{function: peek, within: 20s}}}}]}}
  - {{id: elsewhere, steps: [{boot}, {crash}, {{expect_crash: {{function: main, within: 20s}}}}]}}
  - {{id: healthy, steps: [{boot}, {{debug_start: mcu}}]}}
  - {{id: ends_in_setup, setup: [debug_step: mcu], steps: [{boot}]}}"
        ),
    );
    assert_eq!(
        column(&results, "status"),
        json!(["fail", "fail", "pass", "fail", "pass", "blocked"]),
        "{:#}",
        column(&results, "reason")
    );
    let reason = |index: usize| text(&results[index]["reason"]);
    assert!(reason(0).starts_with("mcu had a HardFault in peek ("), "{}", reason(0));
    assert!(reason(1).ends_with("debuggee.c:20), before this test, and has not been reset since"));
    assert!(reason(5).contains("has no debug session"), "{}", reason(5));
    let halted = items(&results[0]["details"]["attempts"][0]["steps"]).last().unwrap();
    assert_eq!(halted["result"]["stop"]["backtrace"][3]["function"], "thread", "{halted}");
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_handler_that_resets_the_chip_does_not_hide_a_crash_from_a_test() {
    const HARD_FAULT_VECTOR: usize = 12;
    let mut elf = example("fault.elf");
    let restart = Program::parse(&elf).unwrap().symbols_named("restart")[0].address as u32;
    let vectors = Image::parse(&elf, Format::Elf, None).unwrap().segments[0].data[..16].to_vec();
    let table = elf.windows(16).position(|bytes| bytes == vectors).unwrap();
    elf[table + HARD_FAULT_VECTOR..][..4].copy_from_slice(&(restart | 1).to_le_bytes());
    let tests = "
  - id: boots_twice
    steps:
      - reset_target: {until: ready}
      - expect: {port: console, pattern: 'ready[\\s\\S]*ready', within: 20s}";
    for rig in [WITHOUT_RTT, &rig("", "")] {
        assert_eq!(run_suite(&Daemon::start(rig), &elf, tests)[0]["reason"], CRASH);
    }
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_target_that_is_not_watched_says_so() {
    let daemon = Daemon::start(&rig("watch = false", ""));
    daemon.client().fails("expect_crash", json!({}), "not_supported");
}
