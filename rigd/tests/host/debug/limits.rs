//! What a debug session may not do, and ELFs that do not fit.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rigd_testkit::{Daemon, column, items};
use serde_json::json;

use super::{
    APP, FAULT, assert_answers, debugging, elf, flash, next_stop, read, shipped_rig, upload,
};
use crate::flashing::qemu_of;

#[test]
#[ignore = "needs qemu-system-arm"]
fn only_listed_symbols_within_the_size_limit_are_read() {
    let limits = "allowed_symbols = ['counter', 'calib*', 'app*']\nmax_symbol_size = 4";
    let rig = shipped_rig().replace("[target.mcu]", &format!("[target.mcu]\n{limits}"));
    let (_daemon, mut client) = debugging(&rig, APP);
    assert_eq!(read(&mut client, "counter")["size"], 4);
    assert_eq!(client.ok("debug_symbol_info", json!({"symbol": "calibration"}))["size"], 8);
    for tool in ["debug_symbol_info", "debug_read_symbol", "debug_dump_symbol"] {
        for symbol in ["from_uart", "absent"] {
            client.fails(tool, json!({"symbol": symbol}), "permission_denied");
        }
        // A pattern is for the symbol's own name, and not for that of its file.
        client.fails(tool, json!({"symbol": "app.c::from_uart.1"}), "symbol_not_found");
    }
    for tool in ["debug_read_symbol", "debug_dump_symbol"] {
        let refusal = client.fails(tool, json!({"symbol": "calibration"}), "permission_denied");
        assert!(refusal["likely_causes"][0].as_str().unwrap().contains("max_symbol_size"));
    }
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_mode_that_resets_or_flashes_needs_that_permission_too() {
    let rig = shipped_rig().replace("reset = true", "").replace("flash = true", "");
    let daemon = Daemon::start(&rig);
    let client = &mut daemon.client();
    let artifact = upload(client, &elf(APP));
    for mode in ["reset_halt", "load"] {
        client.fails(
            "debug_start",
            json!({"artifact": artifact, "mode": mode}),
            "permission_denied",
        );
    }
    client.fails("debug_start", json!({}), "invalid_argument");
    assert_eq!(client.ok("debug_status", json!({}))["state"], "no_session");
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn breakpoints_are_counted_against_the_chips_own() {
    let daemon = Daemon::start(&shipped_rig());
    let client = &mut daemon.client();
    let artifact = upload(client, &elf(APP));
    client.ok("debug_start", json!({"artifact": artifact, "mode": "load"}));
    for symbol in ["main", "tick", "tick", "obey", "restart"] {
        client.ok("debug_set_breakpoint", json!({"symbol": symbol}));
    }
    client.fails("debug_set_breakpoint", json!({"symbol": "serve"}), "breakpoint_failed");
    client.fails("debug_set_breakpoint", json!({"symbol": "counter"}), "symbol_not_found");
    assert_eq!(client.ok("debug_clear_breakpoints", json!({"id": 1}))["cleared"], 1);
    client.fails("debug_clear_breakpoints", json!({"id": 1}), "invalid_argument");
    let listed = client.ok("debug_list_breakpoints", json!({}));
    assert_eq!(
        column(items(&listed["breakpoints"]), "location"),
        json!(["tick", "obey", "restart"])
    );
    assert_eq!(next_stop(client)["function"], "tick");
    assert_eq!(client.ok("debug_clear_breakpoints", json!({}))["cleared"], 3);
    client.ok("debug_continue", json!({"wait": 0}));
    assert_answers(client);
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn an_elf_of_another_build_is_pointed_out_and_a_mangled_one_does_no_harm() {
    let daemon = Daemon::start(&shipped_rig());
    let client = &mut daemon.client();
    flash(client, APP);
    let other = upload(client, &elf(FAULT));
    let started = client.ok("debug_start", json!({"artifact": other}));
    assert_eq!(started["session"]["firmware_matches"], false);
    assert!(started["summary"].as_str().unwrap().contains("may be wrong"));

    // Its second quarter is debug information. Then the symbols lose their names.
    let mut mangled = elf(APP);
    let half = mangled.len() / 2;
    mangled[half / 2..half].iter_mut().step_by(7).for_each(|byte| *byte = 0xff);
    let field = |at: usize| u32::from_le_bytes(*mangled[at..].first_chunk().unwrap()) as usize;
    let mut sections = (field(32)..mangled.len()).step_by(40);
    let symbol_table = sections.find(|&header| field(header + 4) == 2).unwrap();
    let readable = upload(client, &mangled);
    mangled[symbol_table + 24] = 0xff;
    let unreadable = upload(client, &mangled);

    client.ok("debug_start", json!({"artifact": readable}));
    assert_eq!(read(client, "calibration")["hex"], "1122334455667788");
    let stop = client.ok("debug_start", json!({"artifact": unreadable}))["stop"].take();
    assert_eq!(stop["address"], stop["registers"]["pc"]);
    assert!(stop["backtrace_problem"].as_str().unwrap().contains("cannot be read"));
    client.fails("debug_read_symbol", json!({"symbol": "counter"}), "debug_info_unreadable");
    client.ok("debug_stop", json!({}));
    assert_answers(client);
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn the_store_spares_the_firmware_on_the_target_and_the_elf_of_a_session() {
    let (app, fault) = (elf(APP), elf(FAULT));
    let room = format!("[artifacts]\nmax_total = {}", app.len() + fault.len() + 1);
    let (_daemon, mut client) = debugging(&(shipped_rig() + &room), APP);
    let artifact = upload(&mut client, &fault);
    client.ok("debug_start", json!({"artifact": artifact}));
    let small = json!({"name": "small.bin", "data": "AAAA"});
    client.fails("artifact_upload", small.clone(), "artifact_too_large");
    client.ok("debug_stop", json!({}));
    client.ok("artifact_upload", small);
    client.fails("debug_start", json!({"artifact": artifact}), "artifact_not_found");
    assert_eq!(client.ok("debug_start", json!({}))["session"]["firmware_matches"], true);
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_lost_probe_ends_the_session_and_its_wait_and_the_next_one_works() {
    let (daemon, mut client) = debugging(&shipped_rig(), APP);
    let waiting = client.begin_call("debug_continue", json!({"wait": "5m"}));
    assert_answers(&mut daemon.client());
    kill(Pid::from_raw(qemu_of(&daemon).cast_signed()), Signal::SIGKILL).unwrap();
    // Which it is depends on whether the wait or the reading of RTT finds out first.
    let failure = client.finish_call(waiting);
    assert!(
        ["probe_lost", "no_debug_session"].map(Some).contains(&failure["error_type"].as_str()),
        "{failure}"
    );
    assert_eq!(client.ok("debug_status", json!({}))["state"], "no_session");
    client.ok("debug_start", json!({"mode": "reset_halt"}));
    client.ok("debug_set_breakpoint", json!({"symbol": "tick"}));
    assert_eq!(next_stop(&mut client)["function"], "tick");
}
