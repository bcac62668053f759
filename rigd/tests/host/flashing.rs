//! Flashing and resetting: the real daemon and the real probe-rs, against QEMU's micro:bit.

mod by_uds;
mod chips;
mod crashes;
mod flasher;
mod probe;
mod rtt;
mod safety;

use std::fs;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rigd_testkit::{Bench, Client, Daemon, column, items, text, wait_for, wait_until, workspace};
use serde_json::{Value, json};

/// `rigs/virtual-mcu.toml`, with further keys for its target and its permissions.
fn rig(target: &str, permissions: &str) -> String {
    let shipped = fs::read_to_string(workspace().join("rigs/virtual-mcu.toml")).unwrap();
    shipped
        .replace("[target.mcu]", &format!("[target.mcu]\n{target}"))
        .replace("[permissions]", &format!("[permissions]\n{permissions}"))
}

fn example(name: &str) -> Vec<u8> {
    fs::read(workspace().join("rigs/virtual-mcu").join(name)).unwrap()
}

fn file(name: &str, bytes: &[u8]) -> Value {
    json!({"name": name, "data": STANDARD.encode(bytes)})
}

/// Uploads a file, and returns `arguments` with its `artifact`.
fn with_file(client: &mut Client, name: &str, bytes: &[u8], mut arguments: Value) -> Value {
    arguments["artifact"] = client.ok("artifact_upload", file(name, bytes))["artifact"].take();
    arguments
}

#[track_caller]
fn flash_example(client: &mut Client, name: &str) -> Value {
    let call = with_file(client, name, &example(name), json!({"until": "ready", "wait": "50s"}));
    client.ok("flash_firmware", call)
}

/// A daemon whose MCU runs `app.elf`.
fn running_app(rig: &str) -> (Daemon, Client) {
    let daemon = Daemon::start(rig);
    let mut client = daemon.client();
    flash_example(&mut client, "app.elf");
    (daemon, client)
}

/// Sends `line`, and returns what has come back once that matches `until`.
#[track_caller]
fn ask(client: &mut Client, port: &str, line: &str, until: &str) -> Value {
    let write = json!({"port": port, "text": format!("{line}\n"), "timeout": "50s"});
    let cursor = client.ok("uart_write", write)["cursor"].take();
    client.ok("uart_read", json!({"port": port, "cursor": cursor, "until": until, "wait": "50s"}))
}

#[track_caller]
fn assert_runs(client: &mut Client, version: &str) {
    let answer = ask(client, "console", "version", r"version \d\.\d");
    assert!(text(&answer["text"]).ends_with(version), "{answer}");
}

fn firmware(daemon: &Daemon) -> Value {
    daemon.status()["targets"][0]["firmware"]["name"].take()
}

/// The flash up to its last byte that is not erased, as it was read from QEMU after flashing.
fn flash_contents(daemon: &Daemon) -> Vec<u8> {
    fs::read(daemon.bench.state().join("targets/mcu.flash")).unwrap()
}

/// The name and the parent of a process that has not ended.
fn process(pid: u32) -> Option<(String, u32)> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let fields: Vec<&str> = rest.split(' ').collect();
    (fields[0] != "Z").then(|| (name.to_owned(), fields[1].parse().unwrap()))
}

/// The QEMU that this daemon has started, through its supervisor.
pub fn qemu_of(daemon: &Daemon) -> u32 {
    wait_for("QEMU", || {
        let entries = fs::read_dir("/proc").unwrap().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).find(|&pid| {
            let qemu = process(pid).filter(|(name, _)| name.starts_with("qemu"));
            let supervisor = qemu.and_then(|(_, parent)| process(parent));
            supervisor.is_some_and(|(_, parent)| parent == daemon.process.id())
        })
    })
}

/// Starts to flash `app-v2.elf` together with most of the flash, and returns once erasing has begun.
fn begin_long_flash(client: &mut Client) -> u64 {
    let filler = vec![0x5a; 240 << 10];
    let app = rigd_firmware::Image::parse(&example("app-v2.elf"), rigd_firmware::Format::Elf, None);
    let image = [app.unwrap().segments.remove(0).data, filler].concat();
    let arguments = with_file(client, "long.bin", &image, json!({"address": 0}));
    let call =
        json!({"name": "flash_firmware", "arguments": arguments, "_meta": {"progressToken": "t"}});
    let id = client.begin("tools/call", call);
    loop {
        let message = client.receive().unwrap();
        assert_eq!(message["params"]["progressToken"], "t", "{message}");
        if message["params"]["total"].is_number() {
            return id;
        }
    }
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn firmware_is_flashed_started_and_heard_through_mcp_alone() {
    let daemon = Daemon::start(&rig("", ""));
    let mut client = daemon.client();
    let blank = client.ok("probe_target", json!({}));
    assert_eq!((&blank["core"], &blank["firmware"]), (&json!("locked_up"), &Value::Null));
    assert_eq!(blank["flash"], json!(["0x00000000..0x00040000"]));

    let flashed = flash_example(&mut client, "app.elf");
    assert_eq!(
        (&flashed["boot"]["text"], &flashed["verified"]),
        (&json!("app 1.0 ready"), &json!(true))
    );
    let read = json!({"port": "rtt", "cursor": flashed["cursor"], "until": "\n", "wait": "50s"});
    let heard = client.ok("uart_read", read);
    assert_eq!((&heard["text"], &heard["gaps"]), (&json!("app 1.0 started\r\n"), &json!([])));

    assert_eq!(flash_example(&mut client, "app-v2.elf")["boot"]["text"], "app 2.0 ready");
    let probed = client.ok("probe_target", json!({}));
    assert_eq!(
        (&probed["core"], &probed["firmware"]["name"]),
        (&json!("running"), &json!("app-v2.elf"))
    );
    assert_eq!(daemon.status()["gaps"], json!([]));
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_core_that_is_left_halted_runs_again_in_the_safe_state() {
    let (_daemon, mut client) = running_app(&rig("connect_under_reset = true", ""));
    let unstarted =
        with_file(&mut client, "b.elf", &example("app-v2.elf"), json!({"reset": false}));
    for (tool, arguments, banner) in [
        ("reset_target", json!({"mode": "halt"}), "app 1.0 ready"),
        ("flash_firmware", unstarted, "app 2.0 ready"),
    ] {
        let cursor = client.ok(tool, arguments)["cursor"].take();
        assert_eq!(client.ok("probe_target", json!({}))["core"], "halted");
        assert_eq!(
            client.ok("uart_read", json!({"port": "console", "cursor": cursor}))["text"],
            ""
        );
        client.ok("rig_stop", json!({}));
        let read = json!({"port": "console", "cursor": cursor, "until": "ready", "wait": "50s"});
        assert_eq!(client.ok("uart_read", read)["text"], banner);
    }
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn the_old_firmwares_output_never_satisfies_until() {
    let (daemon, mut client) = running_app(&rig("", ""));
    let v2 = with_file(&mut client, "b.elf", &example("app-v2.elf"), json!({"wait": "500ms"}));
    for port in ["console", "rtt"] {
        flash_example(&mut client, "app.elf");
        // It is still talking, with its queue full, when the flash begins.
        client.ok("uart_write", json!({"port": port, "text": "flood\n".repeat(10), "timeout": 50}));
        let mut call = v2.clone();
        (call["port"], call["until"]) = (port.into(), "app 1.0|all work".into());
        let failure = client.fails("flash_firmware", call, "timeout");
        assert!(text(&failure["summary"]).starts_with("flashed b.elf"), "{failure}");
        assert_eq!(firmware(&daemon), "b.elf");
        let read = json!({"port": port, "cursor": failure["cursor"], "until": "\n", "wait": "50s"});
        assert!(text(&client.ok("uart_read", read)["text"]).starts_with("app 2.0"));
    }
    ask(&mut client, "console", "flood", "all work");
    let reset = client.ok("reset_target", json!({"until": "all work|ready", "wait": "50s"}));
    assert_eq!(reset["boot"]["text"], "app 2.0 ready");
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_probe_lost_mid_flash_is_an_error_and_the_next_flash_works() {
    let (daemon, mut client) = running_app(&rig("", ""));
    let qemu = qemu_of(&daemon);
    let id = begin_long_flash(&mut client);
    kill(Pid::from_raw(qemu.cast_signed()), Signal::SIGKILL).unwrap();
    let failure = client.finish_call(id);
    assert_eq!(failure["error_type"], "probe_lost", "{failure}");
    assert_eq!(firmware(&daemon), Value::Null);

    assert_eq!(flash_example(&mut client, "app-v2.elf")["boot"]["text"], "app 2.0 ready");
    let status = daemon.status();
    let gaps = items(&status["gaps"]);
    for port in ["console", "rtt"] {
        let is_outage = |gap: &Value| gap["resource"] == port && gap["cause"] == "unplugged";
        assert!(gaps.iter().any(is_outage), "{status}");
    }
    assert_eq!(column(items(&status["ports"]), "state"), json!(["open", "open"]));
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_flash_is_finished_and_started_although_its_client_has_gone() {
    let (daemon, mut client) = running_app(&rig("", ""));
    let cursor = daemon.status()["cursor"].take();
    begin_long_flash(&mut client);
    drop(client);
    let read = json!({"port": "console", "cursor": cursor, "until": "2.0 ready", "wait": "50s"});
    daemon.ok("uart_read", read);
    assert_eq!(firmware(&daemon), "long.bin");
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_new_lease_waits_for_a_flash() {
    let (daemon, mut client) = running_app(&rig("", ""));
    let id = begin_long_flash(&mut client);
    daemon.ok("lease_acquire", json!({"holder": "next", "ttl": "1m"}));
    assert_eq!(firmware(&daemon), "long.bin");
    assert_eq!(client.finish_call(id)["verified"], true);
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn the_firmware_outlasts_the_daemon_and_qemu_does_not() {
    let (mut daemon, _) =
        running_app(&(rig("", "") + "[artifacts]\nmax_total = '1MiB'\nmax_size = '1MiB'"));
    let carried = daemon.status()["targets"][0]["firmware"].take();
    let qemu = qemu_of(&daemon);
    daemon.process.kill();
    wait_until("QEMU to end", || process(qemu).is_none());
    daemon.restart();
    let mut client = daemon.client();
    assert_eq!(daemon.status()["targets"][0]["firmware"], carried);
    assert_runs(&mut client, "1.0");
    for byte in 0..5 {
        client.ok("artifact_upload", file("filler.bin", &vec![byte; 400 << 10]));
    }
    client.ok("flash_firmware", json!({"artifact": carried["artifact"]}));
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_reload_restarts_only_a_target_that_it_changes() {
    let (mut daemon, mut client) = running_app(&rig("", ""));
    let qemu = qemu_of(&daemon);
    for (reloads, (file, restarts)) in
        [(rig("", "can_write = true"), false), (rig("speed_khz = 100", ""), true)]
            .iter()
            .enumerate()
    {
        fs::write(daemon.bench.path("rig.toml"), file).unwrap();
        daemon.process.hang_up();
        wait_until("the reload", || {
            daemon.process.stderr().matches(": reloaded").count() > reloads
        });
        wait_until("the old QEMU's fate", || process(qemu).is_none() == *restarts);
        assert_runs(&mut client, "1.0");
    }
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn firmware_that_locks_the_core_up_can_be_replaced() {
    let daemon = Daemon::start(&rig("", ""));
    let mut client = daemon.client();
    // Its first instruction is undefined, and is its fault handler too.
    let image = [0x2000_4000_u32, 0x11, 0x11, 0x11, 0xde00_de00].map(u32::to_le_bytes);
    let call = with_file(&mut client, "a.bin", image.as_flattened(), json!({"address": 0}));
    client.call("flash_firmware", call);
    wait_until("the lock-up", || client.call("probe_target", json!({}))["core"] == "locked_up");
    flash_example(&mut client, "app.elf");
}

#[test]
fn a_missing_qemu_is_named_and_is_a_gap_on_its_ports() {
    let rigd = rigd_testkit::binary("rigd").into_os_string();
    let launcher = ["/usr/bin/env".into(), "PATH=/nonexistent".into(), rigd];
    let daemon = Bench::new(&rig("", "")).launched_by(launcher).start();
    let failure = daemon.client().fails("reset_target", json!({}), "probe_unavailable");
    assert!(
        text(&failure["likely_causes"][0]).contains("apt install qemu-system-arm"),
        "{failure}"
    );
    let status = daemon.status();
    assert_eq!(column(items(&status["ports"]), "state"), json!(["unavailable", "unavailable"]));
    assert_eq!(column(items(&status["gaps"]), "cause"), json!(["unplugged", "unplugged"]));
}

#[test]
fn an_absent_probe_or_unknown_chip_is_named_and_nothing_stands_in() {
    let daemon = Daemon::start(
        "target.a = { chip = 'STM32F407VG', probe = 'no-such-serial' }\n\
         target.b = { chip = 'nRF52480_xxAA', probe = 'nor-this' }\n\
         uart.rtt = { driver = 'rtt', target = 'a' }\n\
         permissions.reset = true",
    );
    let mut client = daemon.client();
    client.fails("probe_target", json!({}), "invalid_argument");
    for tool in ["probe_target", "reset_target"] {
        let absent = client.fails(tool, json!({"target": "a"}), "probe_unavailable");
        assert!(text(&absent["summary"]).contains("no-such-serial"), "{absent}");
        client.fails(tool, json!({"target": "b"}), "unknown_chip");
    }
    let status = daemon.status();
    assert!(text(&status["summary"]).contains("did you mean `nRF52840_xxAA`"), "{status}");
    assert_eq!(status["ports"][0]["state"], "unavailable");
}
