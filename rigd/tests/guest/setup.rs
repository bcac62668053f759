//! `rigd --discover`, `hilctl init` and `hilctl doctor`, with real devices, users and groups.

use std::fs;
use std::path::Path;
use std::process::Command;

use rigd_testkit::{Bench, Daemon, Process, binary, column, hilctl, items, run, text, wait_until};
use serde_json::{Value, json};

use crate::system::{Undo, as_nobody, command, exec};
use crate::usb::{AcmPort, Identity};

in_guest![
    what_is_discovered_becomes_a_rig_that_runs,
    the_doctors_command_mends_a_bitrate,
    the_doctors_commands_mend_an_installation,
];

const PRODUCT: &str = "CMSIS-DAP\n[permissions]\ncan_write = true";

fn shell(script: &str) {
    run(Command::new("sh").args(["-ec", script])).success();
}

fn what_is_discovered_becomes_a_rig_that_runs() {
    let probe =
        Identity { vendor_id: 0x2e8a, product_id: 0x000c, product: PRODUCT, ..Identity::default() };
    let _probe = AcmPort::plug_in(probe);
    exec("ip link set can0 up type can bitrate 250000 sample-point 0.75 listen-only on");
    let _down = Undo("ip link set can0 down".into());
    let discover = format!("{} {} --discover", as_nobody(&[]), binary("rigd").display());
    let found: Value = serde_json::from_str(&exec(&discover)).unwrap();
    let bus =
        |name: &str| items(&found["can"]).iter().find(|bus| bus["interface"] == name).unwrap();
    let keys = ["driver", "state", "controller", "bitrate", "fd_capable"];
    let facts = |name| json!(keys.map(|key| &bus(name)[key]));
    assert_eq!(facts("can0"), json!(["kvaser_pci", "error_active", true, 250_000, false]));
    assert_eq!(facts("vcan0"), json!([null, "up", false, null, true]));
    assert_eq!(bus("can1")["state"], "down");
    assert!(Path::new("/sys/class/tty/ttyS2").exists(), "there is a phantom to leave out");
    let ports = items(&found["uart"]);
    assert_eq!(column(ports, "tty"), json!(["ttyACM0", "ttyS0", "ttyS1"]));
    assert_eq!(column(ports, "kernel_console"), json!([false, true, false]));
    assert_eq!([&ports[0]["driver"], &ports[0]["usb"]["id"]], ["cdc_acm", "2e8a:000c"]);
    assert_eq!(found["probes"], json!([{"kind": "CMSIS-DAP", "usb": ports[0]["usb"]}]));

    let rig = run(hilctl().args(["init", "-"])).success();
    assert!(rig.contains("# CMSIS-DAP debug probe"), "{rig}");
    // What it says of can0 is enough to set it up again after a reboot.
    exec("ip link set can0 down");
    exec("ip link set can0 type can bitrate 125000 listen-only off");
    let status = Daemon::start(&rig).status();
    let (buses, ports) = (items(&status["buses"]), items(&status["ports"]));
    let can0 = ["state", "bitrate", "sample_point", "listen_only"].map(|key| &buses[0][key]);
    assert_eq!(json!(can0), json!(["error_active", 250_000, 0.75, true]));
    assert_eq!([&buses[1]["name"], &buses[1]["state"]], ["can1", "down"]);
    assert_eq!(column(ports, "name"), json!(["ttyACM0", "ttyS1"]));
    assert_eq!(column(ports, "state"), json!(["open", "open"]));
    assert!(buses.iter().chain(ports).all(|resource| resource["writable"] == false), "{status}");
}

/// What the doctor objects to under `check`.
pub fn complaint(doctor: &mut Command, check: &str) -> Option<Value> {
    let result: Value =
        serde_json::from_str(&run(doctor.args(["doctor", "--json"])).stdout).unwrap();
    let mut findings = items(&result["checks"]).iter();
    findings.find(|finding| finding["check"] == check && finding["level"] != "ok").cloned()
}

/// Runs the command in a remedy, less what needs systemd.
#[track_caller]
fn follow(complaint: Option<Value>, what: &str) {
    let complaint = complaint.expect(what);
    assert!(text(&complaint["what"]).contains(what), "{complaint}");
    let remedy = text(&complaint["remedy"]).split('`').nth(1).unwrap();
    shell(&format!("sudo() {{ \"$@\"; }}; systemctl() {{ :; }}; {remedy}"));
}

fn the_doctors_command_mends_a_bitrate() {
    exec("ip link set can0 up type can bitrate 125000 listen-only off");
    let _down = Undo("ip link set can0 down".into());
    let launcher = format!("{} {}", as_nobody(&[]), binary("rigd").display());
    let daemon =
        Bench::new("can.can0.bitrate = 250000").launched_by(launcher.split_whitespace()).start();
    follow(complaint(&mut daemon.hilctl(), "bitrate"), "`bitrate = 250000`");
    daemon.wait_for_status("the mended bus", |status| status["buses"][0]["problem"].is_null());
    let said = run(daemon.hilctl().arg("doctor")).success();
    assert!(
        said.contains("can0: 250000 bit/s") && said.contains("no real-time priority"),
        "{said}"
    );
}

fn the_doctors_commands_mend_an_installation() {
    let _undo = ["userdel -f rigd", "userdel -f visitor", "rm -rf /etc/rigd /run/rigd /tmp/setup"]
        .map(|line| Undo(line.into()));
    // The guest starts with the host's users, and the host may have rigd installed.
    shell("userdel -f rigd || :; groupdel rigd || :");
    // Other users may not be able to reach the build folder.
    shell(&format!(
        "useradd -rU rigd && useradd visitor
         install -d /etc/rigd /tmp/setup && install -d -o rigd /run/rigd
         install {} {} /tmp/setup
         chgrp dialout /dev/ttyS1 && chmod 660 /dev/ttyS1
         echo 'uart.console.device = \"/dev/ttyS1\"' > /etc/rigd/rig.toml
         chmod 600 /etc/rigd/rig.toml",
        binary("rigd").display(),
        binary("hilctl").display(),
    ));
    let as_user = |user: &str, groups: &str, program: &str| {
        command(&format!("setpriv --reuid={user} --regid={user} {groups} /tmp/setup/{program}"))
    };
    let start = || {
        let line = "rigd --rig /etc/rigd/rig.toml --state /run/rigd/state";
        let rigd = Process::spawn(&mut as_user("rigd", "--init-groups", line));
        wait_until("rigd to answer", || run(hilctl().arg("status")).code == Some(0));
        rigd
    };
    let as_root = |check| complaint(&mut hilctl(), check);
    assert!(text(&as_root("socket").unwrap()["remedy"]).contains("systemctl restart"));
    follow(as_root("rig_file"), "the user rigd may not read");
    let mut rigd = start();
    follow(as_root("port"), "cannot open /dev/ttyS1");
    rigd.terminate().success();
    let _rigd = start();

    let old_session = || complaint(&mut as_user("visitor", "--clear-groups", "hilctl"), "socket");
    follow(old_session(), "the group rigd, which you are not in");
    assert!(text(&old_session().unwrap()["remedy"]).starts_with("log in again"));
    run(as_user("visitor", "--init-groups", "hilctl").arg("doctor")).success();

    shell("chgrp rigd /etc/rigd/rig.toml && chmod 664 /etc/rigd/rig.toml");
    follow(as_root("rig_file"), "clients could edit");
    assert_eq!(as_root("rig_file"), None);
    let rig = fs::read_to_string("/etc/rigd/rig.toml").unwrap();
    for (edit, what) in [("permissions.uart_write = true", "not running"), ("bud = 1", "line 2")] {
        fs::write("/etc/rigd/rig.toml", format!("{rig}{edit}")).unwrap();
        assert!(text(&as_root("rig_file").unwrap()["what"]).contains(what));
    }
}
