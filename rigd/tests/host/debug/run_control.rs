//! Watchpoints, stepping over and out, what a stop tells, and stack overflows.

use std::fs;

use rigd_firmware::program::Program;
use rigd_firmware::{Format, Image};
use rigd_testkit::{Client, Daemon, column, items, text, workspace};
use serde_json::{Value, json};

use super::{debugging, elf, functions, line_of, next_stop, read, upload};

const BUGGY: &str = "rigs/virtual-mcu/buggy";
/// An overflow runs over RTT's buffers.
const RIG: &str = "
    target.mcu.driver = 'virtual'
    uart.console = { driver = 'virtual', target = 'mcu' }
    permissions = { flash = true, reset = true, debug = true, uart_write = true }";

fn type_line(client: &mut Client, line: &str) {
    client.ok("uart_write", json!({"port": "console", "text": format!("{line}\n")}));
}

fn stop_at(client: &mut Client, source: &str) -> Value {
    let line = line_of(BUGGY, source);
    client.ok("debug_set_breakpoint", json!({"file": "buggy.c", "line": line}));
    let stop = next_stop(client);
    client.ok("debug_clear_breakpoints", json!({}));
    stop
}

fn step(client: &mut Client, by: &str) -> Value {
    let mut stop = client.ok("debug_step", json!({"by": by}))["stop"].take();
    if stop.is_null() {
        stop = client.ok("debug_status", json!({"wait": "50s"}))["stop"].take();
    }
    assert_eq!(stop["reason"], "step", "{stop}");
    stop
}

fn depth(client: &mut Client) -> usize {
    items(&client.ok("debug_status", json!({}))["stop"]["backtrace"]).len()
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn an_agent_finds_an_overrun_with_a_watchpoint_in_few_calls_and_bytes() {
    let daemon = Daemon::start(RIG);
    fs::write(daemon.bench.path("buggy.elf"), elf(BUGGY)).unwrap();
    let mut hilctl = daemon.hilctl();
    let (mut client, _server) =
        Client::spawn_raw(hilctl.current_dir(daemon.bench.folder()).arg("mcp"));
    client.initialize("2025-06-18");
    let results = [
        ("flash_firmware", json!({"path": "buggy.elf", "until": "ready", "wait": "50s"})),
        ("debug_start", json!({})),
        ("debug_set_watchpoint", json!({"symbol": "settings.limit"})),
        ("debug_continue", json!({"wait": 0})),
        ("uart_write", json!({"port": "console", "text": "=greenhouse\n"})),
        ("debug_status", json!({"wait": "50s"})),
        ("debug_stop", json!({})),
    ]
    .map(|(tool, arguments)| client.ok(tool, arguments));
    let (found, line) = (&results[5], line_of(BUGGY, "overruns"));
    assert_eq!(
        found["summary"],
        format!(
            "mcu stopped at watchpoint 1 in set_name (buggy.c:{line}): settings.limit changed from 900 to 883"
        )
    );
    assert_eq!(functions(&found["stop"])[..3], ["set_name", "obey", "main"]);
    let bytes: usize = results.iter().map(|result| result.to_string().len()).sum();
    assert!(bytes <= 6000, "{bytes}: {results:?}");
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn watchpoints_see_reads_and_steps_are_counted_and_end_with_the_session() {
    let (_daemon, mut client) = debugging(RIG, BUGGY);
    let client = &mut client;
    client.ok("debug_set_watchpoint", json!({"symbol": "settings.name", "access": "read"}));
    // These writes do not stop it.
    type_line(client, "=oven\n?");
    let stop = next_stop(client);
    assert_eq!((&stop["reason"], &stop["function"]), (&json!("watchpoint"), &json!("uart_print")));
    client.ok("debug_clear_breakpoints", json!({"id": 1}));

    stop_at(client, "total += product");
    let before = read(client, "total")["value"].as_u64().unwrap();
    let set = client.ok("debug_set_watchpoint", json!({"symbol": "total"}));
    let stepped = client.ok("debug_step", json!({"count": 5}));
    assert_eq!(stepped["breakpoints"], json!([set["breakpoint"]]));
    let stop = &stepped["stop"];
    assert_eq!(stop["breakpoint"], set["breakpoint"]["id"], "{stop}");
    let change =
        json!({"name": "total", "from": before.to_string(), "to": (before + 24).to_string()});
    assert_eq!(stop["changed"][0], change);

    for symbol in ["settings.name[0]", "settings.name[2]", "settings.name[4]"] {
        client.ok("debug_set_watchpoint", json!({"symbol": symbol}));
    }
    client.fails("debug_set_watchpoint", json!({"symbol": "settings.limit"}), "breakpoint_failed");
    assert_eq!(items(&client.ok("debug_list_breakpoints", json!({}))["breakpoints"]).len(), 4);
    assert_eq!(next_stop(client)["function"], "tick");
    // The flash algorithm writes all over the RAM.
    super::flash(client, BUGGY);
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn steps_over_and_out_keep_to_their_own_call_of_a_recursion() {
    let (_daemon, mut client) = debugging(RIG, BUGGY);
    let client = &mut client;
    stop_at(client, "a call");
    let stop = step(client, "over");
    assert_eq!(stop["line"], line_of(BUGGY, "total += product"));
    assert_eq!(stop["changed"][0]["to"], "24", "{stop}");
    // The callers and most registers are as they were.
    assert_eq!(functions(&stop), ["tick"]);
    assert!(stop["registers"]["pc"].is_string() && stop["registers"]["r8"].is_null(), "{stop}");

    stop_at(client, "a call");
    stop_at(client, "uint32_t rest");
    let outermost = depth(client);
    assert_eq!(step(client, "over")["line"], line_of(BUGGY, "return n * rest"));
    assert_eq!((depth(client), &read(client, "rest")["value"]), (outermost, &json!(6)));

    stop_at(client, "a call");
    stop_at(client, "uint32_t rest");
    step(client, "instruction");
    stop_at(client, "uint32_t rest");
    assert_eq!(depth(client), outermost + 1);
    let stop = step(client, "out");
    assert_eq!((depth(client), &stop["registers"]["r0"]), (outermost, &json!("0x00000006")));
    assert_eq!(step(client, "out")["function"], "tick");

    // The arguments of an unoptimised function are not in place at its first instruction.
    type_line(client, "=a\n=b");
    stop_at(client, "set_name(line + 1)");
    let entered = step(client, "line");
    client.ok("debug_set_breakpoint", json!({"symbol": "set_name"}));
    for (stop, name) in [(entered, "\"a\""), (next_stop(client), "\"b\"")] {
        assert_eq!(stop["line"], line_of(BUGGY, "for (size_t i"));
        assert!(text(&stop["changed"][0]["to"]).ends_with(name), "{stop}");
    }
    client.ok("debug_clear_breakpoints", json!({}));

    // A breakpoint in the call comes first.
    stop_at(client, "a call");
    client.ok("debug_set_breakpoint", json!({"symbol": "factorial"}));
    assert_eq!(client.ok("debug_step", json!({"by": "over"}))["stop"]["reason"], "breakpoint");
    assert_eq!(client.ok("debug_list_breakpoints", json!({}))["free"], 3);
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_stack_overflow_is_called_one_even_if_the_handler_then_locks_up() {
    const HARD_FAULT_VECTOR: usize = 12;
    let plain = fs::read(workspace().join(format!("{BUGGY}.elf"))).unwrap();
    let mut pushing = plain.clone();
    let handler = Program::parse(&plain).unwrap().symbols_named("tick")[0].address as u32;
    let vectors = Image::parse(&plain, Format::Elf, None).unwrap().segments[0].data[..16].to_vec();
    let table = plain.windows(16).position(|bytes| bytes == vectors).unwrap();
    pushing[table + HARD_FAULT_VECTOR..][..4].copy_from_slice(&(handler | 1).to_le_bytes());

    let daemon = Daemon::start(RIG);
    let client = &mut daemon.client();
    let mut kinds = Vec::new();
    for (firmware, command, source, cause) in [
        (&plain, "r", "recurses */", "bytes below the RAM"),
        (&plain, "v", "faults */", "an end of the variable `"),
        (&pushing, "r", "recurses */", "bytes below the RAM"),
    ] {
        let artifact = upload(client, firmware);
        client.ok("flash_firmware", json!({"artifact": artifact, "until": "ready", "wait": "50s"}));
        type_line(client, command);
        let crash = client.ok("expect_crash", json!({"within": "50s", "function": "descend"}));
        let (summary, line) = (text(&crash["summary"]), line_of(BUGGY, source));
        let start = format!("mcu had a stack overflow in descend (buggy.c:{line}): ");
        assert!(summary.starts_with(&start) && summary.contains(cause), "{summary}");
        assert_eq!(crash["stop"]["fault"]["stack_overflow"], true);
        kinds.push(crash);
    }
    assert_eq!(column(&kinds, "kind"), json!(["hard_fault", "hard_fault", "lockup"]));
}
