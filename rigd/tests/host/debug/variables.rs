//! Typed variables and registers through the probe, and variables as channels.

use std::fs;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rigd_testkit::{Client, Daemon, column, items, run, text, wait_for, wait_until, workspace};
use serde_json::{Value, json};

use super::{APP, elf, flash, next_stop, read, shipped_rig, upload};
use crate::flashing::qemu_of;

const TYPED: &str = "libs/firmware/tests/fixtures/typed/c-gcc-4";
/// The same source, with its variables at other addresses.
const MOVED: &str = "libs/firmware/tests/fixtures/typed/c-gcc-5";
const CHANNELS: &str = "
channels.setpoint = { variable = 'cfg.setpoint', period = '100ms', scale = 0.1, unit = 'C' }
channels.mode = { variable = 'cfg.fallback' }
channels.ticks = { variable = 'ticks' }
channels.measured = { variable = 'measured' }
channels.linked = { variable = 'first.next->value' }
channels.secret = { variable = 'secret[0]' }
allowed_symbols = ['cfg.setpoint', 'cfg.fallback', 'ticks', 'measured', 'first', 'last']
";

fn rig_with(keys: &str) -> String {
    shipped_rig().replace("[target.mcu]", &format!("[target.mcu]\n{keys}"))
}

fn sampling() -> (Daemon, Client) {
    // With no RTT, only the sampling keeps the probe connected.
    let rtt = "[uart.rtt]\ndriver = \"rtt\"\ntarget = \"mcu\"\n";
    let daemon = Daemon::start(&rig_with(CHANNELS).replace(rtt, ""));
    let mut client = daemon.client();
    assert!(problem_of(&mut client, "mcu.setpoint").contains("does not have the ELF"));
    flash(&mut client, TYPED);
    (daemon, client)
}

fn problem_of(client: &mut Client, channel: &str) -> String {
    let read = client.call("channel_read", json!({"channel": channel}));
    assert_eq!(read["ok"], false, "{read}");
    text(&read["summary"]).to_owned()
}

/// A loaded machine misses samples, and the verdict then says so.
fn judged(client: &mut Client, expectation: &Value) -> Value {
    wait_for("a verdict with no missed sample", || {
        Some(client.call("expect", expectation.clone()))
            .filter(|result| result["verdict"] != "error")
    })
}

fn holds(value: f64) -> Value {
    json!({"channel": "mcu.setpoint", "equals": value, "holds": "300ms", "since": "1ms"})
}

#[test]
fn mistakes_in_the_rig_file_are_found_before_anything_is_sampled() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rig.toml");
    for (keys, problem) in [
        ("channels.a = { variable = 'a', period = '1ms' }", "is not from 5ms to 1s"),
        ("channels.a = { variable = 'a', scale = 0 }", "other than 0"),
        ("channels.a = { variable = ' ' }", "is not from 1 to"),
        ("channels.a_name_that_is_much_too_long_now = { variable = 'a' }", "shorten it"),
        ("svd = 'absent.svd'", "there is no file"),
    ] {
        fs::write(&path, rig_with(keys)).unwrap();
        let checked = run(rigd_testkit::hilctl().arg("check").arg(&path));
        assert!(checked.stderr.contains(problem), "{checked:?}");
    }
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn members_locals_and_registers_are_read_through_the_probe() {
    let svd = workspace().join("libs/firmware/tests/fixtures/typed/chip.svd");
    let daemon = Daemon::start(&rig_with(&format!("svd = '{}'", svd.display())));
    let client = &mut daemon.client();
    let artifact = upload(client, &elf(MOVED));
    client.ok("debug_start", json!({"artifact": artifact, "mode": "load"}));
    client.ok("debug_set_breakpoint", json!({"symbol": "stop_here"}));
    next_stop(client);
    let hilctl = |words: &[&str]| run(daemon.hilctl().arg("debug").args(words)).success();
    assert_eq!(hilctl(&["read", "cfg.setpoint"]), "cfg.setpoint = 215\n");
    assert_eq!(hilctl(&["read", "node->next->value", "--frame", "2"]), "node->next->value = 2\n");
    assert!(hilctl(&["locals", "--frame", "2"]).contains("\n  pair = {a = 4, b = 5}\n"));
    assert_eq!(read(client, "cfg")["value"]["limits"][1], json!({"low": 3, "high": 4}));
    let inlined = client.ok("debug_locals", json!({"frame": 1}));
    assert_eq!(column(items(&inlined["variables"]), "value"), json!(["15", "75"]));
    client.fails("debug_locals", json!({"frame": 9}), "invalid_argument");
    let info = client.ok("debug_symbol_info", json!({"symbol": "cfg.limits[1]"}));
    assert_eq!(info["size"], 2);
    let dump = client.ok("debug_dump_symbol", json!({"symbol": "cfg.name"}));
    assert!(text(&dump["ihex"]).contains("6F76656E"), "{dump}");

    client.ok("debug_clear_breakpoints", json!({}));
    client.ok("debug_continue", json!({"wait": 0}));
    client.fails("debug_locals", json!({}), "core_not_halted");
    assert_eq!(read(client, "SysTick.LOAD")["value"], 159_999);
    assert!(read(client, "UART0.ENABLE")["fields"]["ENABLE"].is_string());
    client.fails("debug_read_symbol", json!({"symbol": "UART0.RXD"}), "invalid_argument");
    client.fails("debug_read_symbol", json!({"symbol": "*uart"}), "memory_read_failed");
    client.ok("debug_read_symbol", json!({"symbol": "UART0.LOW", "force": true}));
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_sampled_variable_is_judged_measured_and_drawn_and_follows_a_reflash() {
    let (daemon, mut client) = sampling();
    let client = &mut client;
    assert_eq!(judged(client, &holds(21.5))["verdict"], "pass");
    let failed = judged(client, &holds(21.4));
    assert!(text(&failed["summary"]).contains("but it was 21.5 C after"), "{failed}");
    client.ok("expect", json!({"channel": "mcu.mode", "equals": "REVERSE", "within": "50s"}));
    let misspelt = json!({"channel": "mcu.mode", "equals": "Reverse", "never": "1s"});
    client.fails("expect", misspelt, "invalid_argument");
    let past_32_bits = json!({"channel": "mcu.ticks", "min": 0x1_0000_0000_u64, "within": "50s"});
    client.ok("expect", past_32_bits);
    client.ok("uart_write", json!({"port": "console", "text": "3"}));
    client.ok("expect", json!({"channel": "mcu.setpoint", "equals": 0.3, "within": "50s"}));
    let measure =
        json!({"name": "setpoint", "channel": "mcu.setpoint", "limit": {"low": 0.2, "high": 0.4}});
    assert_eq!(client.ok("measure", measure)["value"], 0.3);
    client.fails(
        "channel_set",
        json!({"channel": "mcu.setpoint", "value": 1}),
        "permission_denied",
    );
    assert!(problem_of(client, "mcu.linked").contains("no fixed address"));
    assert!(problem_of(client, "mcu.secret").contains("does not allow"));

    let plot = daemon.bench.path("plot.svg");
    run(daemon.hilctl().args(["plot", "mcu.setpoint", "-o"]).arg(&plot));
    assert!(fs::read_to_string(plot).unwrap().contains("mcu.setpoint [C]"));

    let suite = daemon.bench.path("suite.yaml");
    let steps =
        "[{reset_target: mcu}, {expect: {channel: mcu.setpoint, equals: 21.5, within: 20s}}]";
    fs::write(&suite, format!("suite: {{name: sampled}}\ntests: [{{id: boots, steps: {steps}}}]"))
        .unwrap();
    run(daemon.hilctl().current_dir(daemon.bench.folder()).arg("run").arg(suite)).success();

    flash(client, MOVED);
    assert_eq!(judged(client, &holds(21.5))["verdict"], "pass");
    let history = client.ok("channel_history", json!({"channel": "mcu.setpoint"}));
    let is_real = |point: &Value| [json!(21.5), json!(0.3)].contains(&point["value"]);
    assert!(items(&history["data"]).iter().all(is_real), "{history}");

    flash(client, APP);
    client.fails("expect", holds(21.5), "inconclusive");
    assert!(problem_of(client, "mcu.setpoint").contains("cfg"));
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn no_verdict_rests_on_samples_that_were_not_taken() {
    let (daemon, mut client) = sampling();
    let client = &mut client;
    // A chip that has just started again may show 0, before its start-up code has run.
    let never = |cursor: &Value| json!({"channel": "mcu.setpoint", "equals": 99, "never": "700ms", "cursor": cursor});
    let sampled_again = |client: &mut Client| {
        let mut read = || client.call("channel_read", json!({"channel": "mcu.setpoint"}));
        wait_for("a sample", || Some(read()).filter(|read| read["ok"] == true))["cursor"].take()
    };
    let qemu = Pid::from_raw(qemu_of(&daemon).cast_signed());

    let cursor = sampled_again(client);
    kill(qemu, Signal::SIGSTOP).unwrap();
    let stalled = client.fails("expect", never(&cursor), "inconclusive");
    kill(qemu, Signal::SIGCONT).unwrap();
    assert!(!items(&stalled["gaps"]).is_empty(), "{stalled}");

    sampled_again(client);
    client.ok("debug_start", json!({}));
    assert!(problem_of(client, "mcu.setpoint").contains("halted"));
    client.fails("expect", holds(21.5), "inconclusive");
    client.ok("debug_stop", json!({}));

    client.ok("uart_write", json!({"port": "console", "text": "n"}));
    wait_until("NaN", || {
        client.call("channel_read", json!({"channel": "mcu.measured"}))["ok"] == false
    });
    let above = json!({"channel": "mcu.measured", "min": 100, "never": "200ms"});
    client.fails("expect", above, "inconclusive");

    let cursor = sampled_again(client);
    kill(Pid::from_raw(qemu_of(&daemon).cast_signed()), Signal::SIGKILL).unwrap();
    client.fails("expect", never(&cursor), "inconclusive");
    sampled_again(client);

    client.ok("reset_target", json!({"mode": "halt"}));
    client.fails("expect", holds(21.5), "inconclusive");
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_flash_that_was_changed_behind_rigds_back_is_not_sampled() {
    let (mut daemon, mut client) = sampling();
    client.ok("channel_read", json!({"channel": "mcu.setpoint"}));
    let flash_file = daemon.bench.state().join("targets/mcu.flash");
    daemon.process.terminate();
    let other = rigd_firmware::Image::parse(&elf(MOVED), rigd_firmware::Format::Elf, None).unwrap();
    let mut contents = fs::read(&flash_file).unwrap();
    for segment in other.segments {
        contents[segment.address as usize..][..segment.data.len()].copy_from_slice(&segment.data);
    }
    fs::write(flash_file, contents).unwrap();
    daemon.restart();
    let client = &mut daemon.client();
    wait_until("the comparison", || problem_of(client, "mcu.setpoint").contains("flash differs"));
}
