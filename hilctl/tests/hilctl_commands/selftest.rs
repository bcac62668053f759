//! `hilctl selftest` on ports. The guest's tests have it on SocketCAN.

use std::fs;

use rigd_testkit::{Daemon, Finished, Process, column, count, items, run, wait_until};
use serde_json::json;

use crate::{Words, json};

fn selftest(daemon: &Daemon, line: &str) -> Finished {
    run(daemon.hilctl().current_dir(daemon.bench.folder()).arg("selftest").words(line))
}

#[test]
fn a_looped_back_port_is_measured_and_nothing_else_is_driven() {
    let daemon = Daemon::start(
        "permissions.uart_write = ['looped']
        can.can0.driver = 'virtual'
        uart.looped = { driver = 'virtual', loopback = true }
        uart.closed = { driver = 'virtual', loopback = true }",
    );
    let said = selftest(&daemon, "--duration 100ms").success();
    assert!(said.contains("looped: 164 records, 0 lost"), "{said}");
    assert!(said.contains("No test from closed: the rig file does not allow"), "{said}");
    let report = json(&fs::read_to_string(daemon.bench.path("rigd-selftest.json")).unwrap());
    assert!(report["ok"] == true && report["loopbacks"][0]["latency"]["max"].is_f64(), "{report}");
    assert_eq!(column(items(&report["ports"]), "bytes")[0], 0);
    assert_eq!(report["buses"][0]["frames"], 0);
    assert_eq!(daemon.status()["lease"], json!(null));

    let refused = selftest(&daemon, "closed --json");
    assert_eq!(
        (refused.code, &json(&refused.stdout)["error_type"]),
        (Some(1), &json!("nothing_measured"))
    );
    assert_eq!(selftest(&daemon, "loped").code, Some(2));
}

/// A pseudo-terminal whose far end sends back what `change`, an expression of `data`, gives.
fn with_far_end(change: &str) -> (Daemon, Process) {
    let script = format!(
        "import os, pty\n\
         far, near = pty.openpty()\n\
         print(os.ttyname(near), flush=True)\n\
         while data := os.read(far, 4096): os.write(far, {change})"
    );
    let far_end = Process::spawn(std::process::Command::new("python3").args(["-c", &script]));
    wait_until("the pseudo-terminal", || far_end.stdout().ends_with('\n'));
    let rig = format!(
        "permissions.uart_write = true\nuart.console.device = '{}'",
        far_end.stdout().trim()
    );
    (Daemon::start(&rig), far_end)
}

#[test]
fn a_damaged_record_fails_the_test() {
    let (daemon, _far_end) = with_far_end("data.replace(b'#000007', b'#0000X7')");
    let finished = selftest(&daemon, "--duration 10ms --json");
    let delivery = &json(&finished.stdout)["loopbacks"][0]["delivery"];
    assert!(finished.code == Some(1) && count(&delivery["lost"]) > 0, "{finished:?}");
}

#[test]
fn a_console_that_echoes_gets_no_more_than_the_probe() {
    let (daemon, _far_end) = with_far_end("data.replace(b'\\x15', b'\\x08 \\x08')");
    let finished = selftest(&daemon, "console");
    assert!(
        finished.code == Some(1) && finished.stdout.contains("did not come back"),
        "{finished:?}"
    );
    let trail = daemon.ok("timeline", json!({"cursor": 0, "kinds": ["action"]}));
    assert_eq!(
        items(&trail["events"]).iter().filter(|entry| entry["tool"] == "uart_write").count(),
        1
    );
}
