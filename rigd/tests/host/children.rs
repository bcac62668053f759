//! What the programs that the rig file names get from the daemon, and how long they live.

use std::fs;

use rigd_testkit::{Daemon, wait_for, wait_until};
use serde_json::json;

/// It ignores SIGTERM, and starts a program that leaves its process group.
const STUBBORN: &str = r#"
power.ecu.driver = "command"
power.ecu.off = ["true"]
power.ecu.on = ["sh", "-c", "trap '' TERM; setsid sleep 1000 & echo $$ $! > new; mv new pids; wait"]
power.ecu.timeout = "5m"
permissions.channel_write = true
"#;

#[test]
fn no_descendant_outlives_a_daemon_that_is_killed() {
    let mut daemon = Daemon::start(STUBBORN);
    let mut client = daemon.client();
    client.begin_call("channel_set", json!({"channel": "ecu.on", "value": true}));
    let pids = wait_for("the program", || fs::read_to_string(daemon.bench.path("pids")).ok());
    let alive =
        || pids.split_whitespace().filter(|pid| fs::exists(format!("/proc/{pid}")).unwrap());
    assert_eq!(alive().count(), 2);
    daemon.process.kill();
    wait_until("its descendants to end", || alive().count() == 0);
}

// The tests of the installed service check this with the capabilities that it really has.
#[test]
fn a_program_has_no_capabilities_and_none_of_the_daemons_files() {
    let daemon = Daemon::start(
        "power.ecu.driver = 'command'
        power.ecu.on = ['sh', '-c', 'ls -l /proc/$$/fd | cat /proc/self/status - > report']
        power.ecu.off = ['true']
        permissions.channel_write = true",
    );
    daemon.ok("channel_set", json!({"channel": "ecu.on", "value": true}));
    let report = fs::read_to_string(daemon.bench.path("report")).unwrap();
    for set in ["Inh", "Prm", "Eff", "Amb"] {
        assert!(report.contains(&format!("Cap{set}:\t0000000000000000")), "{report}");
    }
    assert!(!report.contains("socket:") && !report.contains("/state/"), "{report}");
}
