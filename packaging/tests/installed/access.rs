//! Who may use the service, and what the service itself may do.

use std::fs;

use rigd_testkit::{Process, column, items, wait_until};
use serde_json::json;

use crate::system::{
    MEMBER, STRANGER, WRITABLE_RIG, assert_member_captures, attempt, call, history, sh,
    start_service, status, unit_property, wait_for_bus_name,
};

with_systemd![
    a_member_captures_on_the_packet_ring_and_reads_properties,
    only_members_drive_and_the_audit_trail_names_them,
    only_members_hear_signals,
    the_sandbox_is_tight_and_leaves_what_a_rig_needs,
];

const BUS_PROPERTY: &str =
    "busctl get-property org.rigd.Rig1 /org/rigd/Rig1/bus/vcan0 org.rigd.Rig1.Bus";

fn a_member_captures_on_the_packet_ring_and_reads_properties() {
    start_service(None);
    assert_member_captures();
    assert_eq!(status()["buses"][0]["receive"], "packet_ring");
    wait_for_bus_name();
    let properties = MEMBER.run(&format!("{BUS_PROPERTY} Name Receive Writable")).success();
    assert_eq!(properties, "s \"vcan0\"\ns \"packet_ring\"\nb false\n");
}

fn only_members_drive_and_the_audit_trail_names_them() {
    const ON_SOCKET: &str = "hilctl send vcan0 101#01";
    const ON_BUS: &str = r#"busctl call org.rigd.Rig1 /org/rigd/Rig1 org.rigd.Rig1 Call ss \
        can_send '{"bus": "vcan0", "id": 258, "data": "02"}'"#;
    start_service(Some(WRITABLE_RIG));
    wait_for_bus_name();

    for (line, refusal) in [
        (ON_SOCKET, "usermod -aG rigd"),
        (ON_BUS, "Access denied"),
        (&format!("{BUS_PROPERTY} Name"), "Access denied"),
        ("ls /var/lib/rigd", "Permission denied"),
    ] {
        let refused = STRANGER.run(line);
        assert!(refused.code != Some(0) && refused.stderr.contains(refusal), "{refused:?}");
    }
    MEMBER.run(ON_SOCKET).success();
    MEMBER.run(ON_BUS).success();

    assert_eq!(column(items(&history()["frames"]), "data"), json!(["01", "02"]));
    let trail = call("timeline", json!({"cursor": 0, "kinds": ["action"]})).to_string();
    let member = format!("uid {} ({})", MEMBER.uid, MEMBER.name);
    for caller in [format!("{member} pid "), format!("{member} on D-Bus")] {
        assert!(trail.contains(&caller), "{trail}");
    }
}

fn only_members_hear_signals() {
    const MARK: &str = "dbus-send --system /mark org.example.Mark";
    start_service(Some(WRITABLE_RIG));
    wait_for_bus_name();
    let [member, stranger] = [MEMBER, STRANGER]
        .map(|user| Process::spawn(&mut user.command("dbus-monitor --system type=signal")));
    let hear_mark = |name: &str| {
        wait_until("both to hear a signal that is open to all", || {
            sh(&format!("{MARK}.{name}"));
            member.stdout().contains(name) && stranger.stdout().contains(name)
        });
    };
    hear_mark("Before");
    sh("ip link set vcan0 down; ip link set vcan0 up");
    wait_until("the member to hear of the gap", || member.stdout().contains("member=Gap"));
    hear_mark("After");
    assert!(!stranger.stdout().contains("/org/rigd"), "{}", stranger.stdout());
}

fn the_sandbox_is_tight_and_leaves_what_a_rig_needs() {
    // No udev runs here to give the port its usual group.
    sh("chgrp dialout /dev/ttyS1; chmod 660 /dev/ttyS1");
    start_service(Some(
        r#"
        [can.can0]
        bitrate = 250000
        [uart.console]
        device = "/dev/ttyS1"
        [permissions]
        uart_write = true
        [realtime]
        cpus = [1]
        priority = 99
        require = ["priority", "pinning", "memory_lock", "buffer", "packet_ring"]
        "#,
    ));
    assert!(sh("ip -details link show can0").contains("bitrate 250000"));
    call("uart_write", json!({"port": "console", "text": "hello"}));

    let process = fs::read_to_string(format!("/proc/{}/status", unit_property("MainPID"))).unwrap();
    assert!(process.contains(&format!("Uid:\t{}\t", sh("id -u rigd"))), "{process}");
    // Bits 12 and 13 are CAP_NET_ADMIN and CAP_NET_RAW.
    assert!(process.contains("CapBnd:\t0000000000003000"), "{process}");
    // uhubctl needs to write a file in sysfs that udev has given to rigd, and no other is open.
    let in_sandbox =
        format!("nsenter --mount --target {} runuser -u rigd --", unit_property("MainPID"));
    let alias = "/sys/class/net/can0/ifalias";
    sh(&format!(
        "! {in_sandbox} test -w {alias} && chown rigd {alias} && {in_sandbox} test -w {alias}"
    ));
    sh("systemd-analyze security --threshold=29 rigd.service");
    let complaints = attempt("systemd-analyze verify --man=no rigd.service rigd.socket").stderr;
    assert!(!complaints.contains("rigd"), "{complaints}");
    sh("systemctl stop rigd; ip link set can0 down");
}
