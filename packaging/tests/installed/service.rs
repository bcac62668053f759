//! What systemd does with the daemon.

use std::fs;

use rigd_testkit::{column, items, text, wait_for, wait_until};
use serde_json::{Value, json};

use crate::system::{
    MEMBER, RIG_FILE, WRITABLE_RIG, assert_member_captures, attempt, history, record, sh,
    start_service, status, unit_property,
};

with_systemd![
    a_client_starts_a_stopped_daemon,
    the_watchdog_restarts_a_frozen_daemon_and_its_history_still_reads,
    a_reload_refuses_a_bad_file_and_takes_a_good_one_without_a_gap,
    a_bad_file_at_start_is_explained_and_not_retried,
    the_journal_has_fields,
    a_crash_switches_the_rail_off_and_its_programs_have_no_capabilities,
];

const BAD_RIG: &str = "[can.vcan0]\nbitrat = 500000\n";

/// What the daemon and systemd have logged since the service was last started.
fn log() -> String {
    let invocation = unit_property("InvocationID");
    sh(&format!("journalctl _SYSTEMD_INVOCATION_ID={invocation} + INVOCATION_ID={invocation}"))
}

fn a_client_starts_a_stopped_daemon() {
    start_service(None);
    sh("systemctl stop rigd.service");
    assert_eq!(unit_property("ActiveState"), "inactive");
    assert_member_captures();
    assert_eq!(unit_property("ActiveState"), "active");
}

fn the_watchdog_restarts_a_frozen_daemon_and_its_history_still_reads() {
    start_service(None);
    record("123#11");
    let fed_at = unit_property("WatchdogTimestampMonotonic");
    wait_until("an idle daemon to feed the watchdog", || {
        unit_property("WatchdogTimestampMonotonic") != fed_at
    });
    assert_eq!(unit_property("NRestarts"), "0");

    sh(&format!("kill -STOP {}", unit_property("MainPID")));
    wait_until("the restart", || {
        unit_property("NRestarts") == "1" && unit_property("ActiveState") == "active"
    });
    assert!(sh("journalctl -u rigd").contains("Watchdog timeout"));
    record("123#22");
    let history = history();
    assert_eq!(column(items(&history["frames"]), "data"), json!(["11", "22"]));
    assert_eq!(column(items(&history["gaps"]), "cause"), json!(["daemon_down"]));
}

fn a_reload_refuses_a_bad_file_and_takes_a_good_one_without_a_gap() {
    let buses = || column(items(&status()["buses"]), "name");
    start_service(Some("[can.vcan0]\n"));
    let daemon = unit_property("MainPID");
    record("123#11");

    fs::write(RIG_FILE, BAD_RIG).unwrap();
    assert_eq!(attempt("systemctl reload rigd").code, Some(1));
    wait_until("the log to name the mistake", || log().contains("bitrat"));
    assert_eq!(buses(), json!(["vcan0"]));
    assert!(MEMBER.run("hilctl send vcan0 123#EE").stderr.contains("can_write"));

    fs::write(RIG_FILE, format!("[can.vcan1]\n{WRITABLE_RIG}")).unwrap();
    sh("systemctl reload rigd");
    wait_until("the new bus", || buses() == json!(["vcan0", "vcan1"]));
    MEMBER.run("hilctl send vcan0 123#22").success();

    let history = history();
    assert_eq!(column(items(&history["frames"]), "data"), json!(["11", "22"]));
    assert_eq!(history["gaps"], json!([]));
    assert_eq!(unit_property("MainPID"), daemon);
    wait_until("the reload to end", || unit_property("ActiveState") == "active");
}

fn a_bad_file_at_start_is_explained_and_not_retried() {
    start_service(None);
    fs::write(RIG_FILE, BAD_RIG).unwrap();
    assert_eq!(attempt("systemctl restart rigd").code, Some(1));
    assert_eq!(unit_property("SubState"), "failed");
    wait_until("the log to name the mistake", || log().contains("bitrat"));
    let unserved = MEMBER.run("hilctl status");
    assert!(unserved.code == Some(3) && !unserved.stderr.contains("usermod"), "{unserved:?}");

    fs::write(RIG_FILE, WRITABLE_RIG).unwrap();
    sh("systemctl reset-failed rigd; systemctl restart rigd");
    assert_member_captures();
}

fn the_journal_has_fields() {
    start_service(Some(WRITABLE_RIG));
    let invocation = unit_property("InvocationID");
    let entry = |matches: &str| -> Value {
        let search = format!(
            "journalctl -t rigd -n 1 -o json _SYSTEMD_INVOCATION_ID={invocation} {matches}"
        );
        wait_for(matches, || serde_json::from_str(&sh(&search)).ok())
    };

    MEMBER.run("hilctl send vcan0 123#11").success();
    let action = entry("TOOL=can_send");
    assert_eq!(action["RESOURCE"], "vcan0");
    assert!(text(&action["CALLER"]).starts_with(&format!("uid {} ", MEMBER.uid)), "{action}");

    sh("ip link set vcan0 down; ip link set vcan0 up");
    assert_eq!(entry("CAUSE=interface_down PRIORITY=4")["RESOURCE"], "vcan0");
}

fn a_crash_switches_the_rail_off_and_its_programs_have_no_capabilities() {
    const LOG: &str = "/var/lib/rigd/rail";
    start_service(Some(&format!(
        "power.ecu.driver = 'command'
        power.ecu.on = ['sh', '-c', 'grep -E ^Cap[IPEA] /proc/self/status > {LOG}']
        power.ecu.off = ['sh', '-c', 'echo off by $(pgrep -c -f -- --safe-[s]tate) >> {LOG}']
        permissions.channel_write = true"
    )));
    MEMBER.run("hilctl power on").success();
    let log = || fs::read_to_string(LOG).unwrap();
    assert_eq!(log().matches(":\t0000000000000000").count(), 4, "{}", log());

    sh(&format!("kill -KILL {}", unit_property("MainPID")));
    wait_until("ExecStopPost to switch the rail off", || log().contains("off by 1"));
    wait_until("the restart", || unit_property("ActiveState") == "active");
}
