//! The toolset `debug`, through probe-rs, on the virtual MCU.

mod limits;
mod run_control;
mod variables;

use std::fs;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rigd_testkit::{Client, Daemon, items, workspace};
use serde_json::{Value, json};

const APP: &str = "rigs/virtual-mcu/app";
const FAULT: &str = "rigs/virtual-mcu/fault";
const DEBUGGEE: &str = "libs/firmware/tests/fixtures/debuggee";

fn shipped_rig() -> String {
    fs::read_to_string(workspace().join("rigs/virtual-mcu.toml")).unwrap()
}

fn elf(firmware: &str) -> Vec<u8> {
    fs::read(workspace().join(format!("{firmware}.elf"))).unwrap()
}

fn upload(client: &mut Client, bytes: &[u8]) -> Value {
    let file = json!({"name": "firmware.elf", "data": STANDARD.encode(bytes)});
    client.ok("artifact_upload", file)["artifact"].take()
}

fn flash(client: &mut Client, firmware: &str) -> Value {
    let artifact = upload(client, &elf(firmware));
    client.ok("flash_firmware", json!({"artifact": artifact, "until": "ready", "wait": "50s"}))
}

/// With `firmware` halted in its main loop.
fn debugging(rig: &str, firmware: &str) -> (Daemon, Client) {
    let daemon = Daemon::start(rig);
    let mut client = daemon.client();
    flash(&mut client, firmware);
    client.ok("debug_start", json!({}));
    (daemon, client)
}

fn line_of(firmware: &str, text: &str) -> usize {
    let source = fs::read_to_string(workspace().join(format!("{firmware}.c"))).unwrap();
    source.lines().position(|line| line.contains(text)).unwrap() + 1
}

#[track_caller]
fn next_stop(client: &mut Client) -> Value {
    let mut result = client.ok("debug_continue", json!({"wait": "50s"}));
    assert_eq!(result["state"], "halted", "{result}");
    result["stop"].take()
}

fn read(client: &mut Client, symbol: &str) -> Value {
    client.ok("debug_read_symbol", json!({"symbol": symbol}))
}

fn functions(stop: &Value) -> Vec<&str> {
    let frames = items(&stop["backtrace"]).iter();
    frames.map(|frame| frame["function"].as_str().unwrap_or("?")).collect()
}

/// Whether the firmware of [`APP`] runs.
#[track_caller]
fn assert_answers(client: &mut Client) {
    let cursor =
        &client.ok("uart_write", json!({"port": "console", "text": "version\n"}))["cursor"];
    let answer = json!({"port": "console", "cursor": cursor, "until": "version 1", "wait": "50s"});
    client.ok("uart_read", answer);
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn an_agent_flashes_debugs_and_finds_a_crash_through_mcp_alone() {
    let daemon = Daemon::start(&shipped_rig());
    let client = &mut daemon.client();
    assert!(client.tools().contains(&"debug_start".to_owned()));
    let flashed = flash(client, APP);
    assert_eq!(flashed["boot"]["text"], "app 1.0 ready");
    let rtt =
        json!({"port": "rtt", "cursor": flashed["cursor"], "until": "started", "wait": "50s"});
    assert_eq!(client.ok("uart_read", rtt)["text"], "app 1.0 started");

    let started = client.ok("debug_start", json!({"mode": "reset_halt"}));
    assert_eq!(started["session"]["firmware_matches"], true);
    assert_eq!(started["stop"]["function"], "Reset_Handler");
    client.ok("debug_set_breakpoint", json!({"symbol": "tick"}));
    for ticks in 0..3 {
        let stop = next_stop(client);
        assert_eq!((&stop["reason"], &stop["breakpoint"]), (&json!("breakpoint"), &json!(1)));
        assert_eq!(functions(&stop), ["tick", "main", "Reset_Handler"]);
        assert_eq!(read(client, "counter")["value"], ticks);
    }

    flash(client, FAULT);
    assert_eq!(client.ok("debug_status", json!({}))["state"], "no_session");
    client.ok("debug_start", json!({"mode": "reset_halt"}));
    let stop = next_stop(client);
    assert_eq!((&stop["reason"], &stop["fault"]["kind"]), (&json!("fault"), &json!("hard_fault")));
    assert_eq!((&stop["function"], &stop["file"]), (&json!("read_sensor"), &json!("fault.c")));
    assert_eq!(stop["line"], line_of(FAULT, "return SENSOR"));
    assert_eq!(stop["registers"]["pc"], stop["address"]);
    assert_eq!(
        functions(&stop),
        ["HardFault_Handler", "read_sensor", "update_temperature", "main", "Reset_Handler"]
    );
    assert_eq!(stop["backtrace"][1]["interrupted_by"], "HardFault");
    assert_eq!(stop["backtrace"][2]["line"], line_of(FAULT, "read_sensor(2)"));
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_crash_is_explained_after_the_fact() {
    let daemon = Daemon::start(&shipped_rig());
    let client = &mut daemon.client();
    flash(client, FAULT);
    let crash = rigd_testkit::wait_for("the crash", || {
        let found = client.ok("debug_start", json!({}));
        client.ok("debug_stop", json!({}));
        (found["stop"]["reason"] == "fault").then_some(found)
    });
    let line = line_of(FAULT, "return SENSOR");
    assert_eq!(crash["summary"], format!("mcu had a HardFault in read_sensor (fault.c:{line})"));
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_fault_is_traced_in_a_thread_and_through_a_null_pointer() {
    let (_daemon, mut client) = debugging(&shipped_rig(), DEBUGGEE);
    let client = &mut client;
    // The very first instruction after the breakpoint is the one that faults.
    let load = json!({"file": "debuggee.c", "line": line_of(DEBUGGEE, "faults */")});
    client.ok("debug_set_breakpoint", load);
    client.ok("uart_write", json!({"port": "console", "text": "t"}));
    assert_eq!(next_stop(client)["reason"], "breakpoint");
    let stop = next_stop(client);
    assert_eq!(functions(&stop)[..4], ["HardFault_Handler", "peek", "misaligned", "thread"]);
    assert_eq!(stop["backtrace"][3]["line"], line_of(DEBUGGEE, "in a thread"));
    assert_eq!(stop["registers"]["r0"], "0x30000000");

    client.ok("reset_target", json!({"until": "ready", "wait": "50s"}));
    client.ok("debug_start", json!({}));
    client.ok("uart_write", json!({"port": "console", "text": "n"}));
    let stop = next_stop(client);
    assert_eq!((&stop["reason"], &stop["address"]), (&json!("fault"), &json!("0x00000000")));
    assert_eq!(stop["backtrace"][2]["line"], line_of(DEBUGGEE, "null pointer"), "{stop}");
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn variables_are_read_by_their_types_and_large_ones_in_pieces() {
    let (_daemon, mut client) = debugging(&shipped_rig(), DEBUGGEE);
    let client = &mut client;
    for (symbol, value) in [
        ("offset", json!(-12)),
        ("gain", json!(0.1)),
        ("uptime", json!(u64::MAX - 1)),
        ("armed", json!(true)),
        ("cursor", json!("0x20000100")),
    ] {
        assert_eq!(read(client, symbol)["value"], value, "{symbol}");
    }
    assert_eq!(read(client, "mode")["summary"], "mode = REVERSE (-1)");
    let first = read(client, "samples");
    assert_eq!((&first["value"], &first["next_offset"]), (&Value::Null, &json!(4096)));
    let rest = client.ok("debug_read_symbol", json!({"symbol": "samples", "offset": 4096}));
    assert_eq!(rest["hex"], "00".repeat(903) + "5a");
    let twice =
        client.fails("debug_read_symbol", json!({"symbol": "up_buffer"}), "symbol_ambiguous");
    assert!(twice["likely_causes"][0].as_str().unwrap().contains("`board.c::up_buffer`"));
    let typo = client.fails("debug_symbol_info", json!({"symbol": "ofset"}), "symbol_not_found");
    assert!(typo["summary"].as_str().unwrap().ends_with("did you mean `offset`?"));
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_step_follows_the_source_into_a_call() {
    let (_daemon, mut client) = debugging(&shipped_rig(), APP);
    let client = &mut client;
    let call = line_of(APP, "        tick();");
    client.ok("debug_set_breakpoint", json!({"file": "app.c", "line": call}));
    assert_eq!(next_stop(client)["line"], call);
    let before = read(client, "counter")["value"].as_u64().unwrap();
    let stop = client.ok("debug_step", json!({}))["stop"].take();
    assert_eq!(
        (&stop["reason"], &stop["line"]),
        (&json!("step"), &json!(line_of(APP, "counter++")))
    );
    client.ok("debug_step", json!({"by": "instruction"}));
    assert_eq!(read(client, "counter")["value"], before);
    assert_eq!(client.ok("debug_step", json!({"count": 2}))["stop"]["line"], call + 1);
    assert_eq!(read(client, "counter")["value"], before + 1);
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn rtt_and_a_halt_go_on_while_another_call_waits() {
    let (daemon, mut client) = debugging(&shipped_rig(), APP);
    let waiting = client.begin_call("debug_continue", json!({"wait": "5m"}));
    let other = &mut daemon.client();
    other.ok("uart_write", json!({"port": "rtt", "text": "version\n"}));
    other.ok("uart_read", json!({"port": "rtt", "until": "version 1", "wait": "50s"}));
    other.fails("debug_step", json!({}), "core_not_halted");
    other.ok("debug_halt", json!({}));
    assert_eq!(client.finish_call(waiting)["stop"]["reason"], "halted");
    assert_eq!(client.ok("debug_continue", json!({"wait": 0}))["state"], "running");
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn however_a_session_ends_the_firmware_runs_on_without_its_breakpoints() {
    let (daemon, mut client) = debugging(&shipped_rig(), APP);
    let client = &mut client;
    for ending in ["debug_stop", "rig_stop", "reset_target"] {
        client.ok("debug_start", json!({}));
        client.ok("debug_set_breakpoint", json!({"symbol": "tick"}));
        next_stop(client);
        let wait = if ending == "reset_target" { json!({"until": "ready"}) } else { json!({}) };
        client.ok(ending, wait);
        client.fails("debug_halt", json!({}), "no_debug_session");
        assert_answers(client);
    }
    client.ok("debug_start", json!({}));
    let waiting = client.begin_call("debug_continue", json!({"wait": "5m"}));
    assert_answers(&mut daemon.client());
    flash(&mut daemon.client(), APP);
    assert_eq!(client.finish_call(waiting)["error_type"], "no_debug_session");
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn the_examples_in_the_manual_work_in_their_order() {
    let daemon = Daemon::start(&shipped_rig());
    let client = &mut daemon.client();
    flash(client, APP);
    let manual = fs::read_to_string(workspace().join("docs/reference/tools.md")).unwrap();
    let mut shown = Vec::new();
    for example in manual.lines().filter_map(|line| line.strip_prefix("hilctl call debug_")) {
        let (tool, quoted) = example.split_once(' ').unwrap();
        shown.push(format!("debug_{tool}"));
        client.ok(&format!("debug_{tool}"), quoted.trim_matches('\'').parse().unwrap());
    }
    let mut listed = client.tools();
    listed.retain(|tool| tool.starts_with("debug_"));
    assert_eq!(shown, listed);
}
