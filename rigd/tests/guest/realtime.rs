//! Priority, pinning, locked memory and buffers: applied, or reported with a remedy.

use std::collections::BTreeSet;
use std::fs;

use rigd_testkit::{Bench, Daemon, binary, items, run, text};
use serde_json::json;

use crate::bus::{BUS, Receive, account_for, cansend, vcan};
use crate::controller::controllers;
use crate::system::as_nobody;

on_both_paths![receive_threads_are_real_time_and_pinned];
in_guest![
    an_unprivileged_daemon_captures_and_says_what_it_lacks,
    four_capabilities_are_enough_for_every_tuning,
    a_shortfall_is_fatal_if_the_rig_requires_it,
    a_bitrate_that_may_not_be_set_is_a_named_problem,
];

const SCHED_FIFO: &str = "1";
const EVERY_TUNING: [&str; 5] = ["buffer", "memory_lock", "packet_ring", "pinning", "priority"];

fn status_field(task: &str, field: &str) -> String {
    let status = fs::read_to_string(format!("{task}/status")).unwrap();
    status.lines().find_map(|line| line.strip_prefix(field)).unwrap().trim().to_owned()
}

/// The priority and the allowed CPUs of each SCHED_FIFO thread, sorted.
fn real_time_threads(daemon: &Daemon) -> Vec<String> {
    let mut found = Vec::new();
    for thread in daemon.process.thread_ids() {
        let task = format!("/proc/{}/task/{thread}", daemon.process.id());
        let Ok(stat) = fs::read_to_string(format!("{task}/stat")) else { continue };
        // Fields 40 and 41 of proc_pid_stat(5), counted here from the third.
        let fields: Vec<&str> = stat.rsplit_once(") ").unwrap().1.split(' ').collect();
        if fields[38] == SCHED_FIFO {
            found.push(format!("{} on {}", fields[37], status_field(&task, "Cpus_allowed_list:")));
        }
    }
    found.sort();
    found
}

fn unprivileged(rig: &str, capabilities: &[&str]) -> Bench {
    let launcher = format!("prlimit --memlock=0 {}", as_nobody(capabilities));
    let words = launcher.split_whitespace().map(Into::into);
    Bench::new(rig).launched_by(words.chain([binary("rigd")]))
}

fn receive_threads_are_real_time_and_pinned(receive: Receive) {
    let _bus = vcan(BUS);
    let daemon = receive.start("[can.vcan0]\n[realtime]\ncpus = [1, 0]\npriority = 33");
    assert_eq!(real_time_threads(&daemon), ["33 on 0", "33 on 1"]);
    assert_ne!(status_field(&format!("/proc/{}", daemon.process.id()), "VmLck:"), "0 kB");
    assert_eq!(daemon.status()["shortfalls"], json!([]));
    drop(daemon);

    let ordinary = receive.start("[realtime]\npriority = 0");
    assert_eq!(real_time_threads(&ordinary), [""; 0]);
    assert_eq!(ordinary.status()["shortfalls"], json!([]));
}

fn an_unprivileged_daemon_captures_and_says_what_it_lacks() {
    let _bus = vcan(BUS);
    let daemon = unprivileged(&format!("[can.{BUS}]\n[realtime]\ncpus = [63]"), &[]).start();
    cansend(BUS, "001#");
    assert_eq!(account_for(&daemon, 1)["receive"], "recvmmsg");
    assert_eq!(real_time_threads(&daemon), [""; 0]);

    let status = daemon.status();
    let shortfalls = items(&status["shortfalls"]);
    let lacking: BTreeSet<&str> = shortfalls.iter().map(|lack| text(&lack["tuning"])).collect();
    assert_eq!(lacking, EVERY_TUNING.into());
    for lack in shortfalls {
        let cure = match text(&lack["tuning"]) {
            "buffer" => "rmem_max",
            "memory_lock" => "ulimit -l",
            "packet_ring" => "cap_net_raw",
            "pinning" => "cpus",
            _ => "CAP_SYS_NICE",
        };
        assert!(lack["resource"] == BUS && text(&lack["remedy"]).contains(cure), "{lack}");
    }
}

fn four_capabilities_are_enough_for_every_tuning() {
    let _bus = vcan(BUS);
    let rig = format!("[can.{BUS}]\n[realtime]\ncpus = [1]\nrequire = {EVERY_TUNING:?}");
    let daemon = unprivileged(&rig, &["net_raw", "net_admin", "sys_nice", "ipc_lock"]).start();
    cansend(BUS, "001#");
    assert_eq!(account_for(&daemon, 1)["receive"], "packet_ring");
    assert_eq!(daemon.status()["shortfalls"], json!([]));
    assert_eq!(real_time_threads(&daemon), ["40 on 1"]);
}

fn a_shortfall_is_fatal_if_the_rig_requires_it() {
    let _bus = vcan(BUS);
    for tuning in EVERY_TUNING {
        let rig = format!("[can.{BUS}]\n[realtime]\ncpus = [63]\nrequire = ['{tuning}']");
        let bench = unprivileged(&rig, &[]);
        let ended = run(&mut bench.rigd());
        assert_eq!(ended.code, Some(1), "{ended:?}");
        let last_words = ended.stderr.lines().rev().take(3).collect::<String>();
        assert!(last_words.contains(tuning), "{ended:?}");
    }
}

fn a_bitrate_that_may_not_be_set_is_a_named_problem() {
    let _controllers = controllers();
    let rig =
        format!("permissions.can_write = true\n[can.{BUS}]\ninterface = 'can0'\nbitrate = 50000");
    let daemon = unprivileged(&rig, &[]).start();
    let bus = daemon.wait_for_bus(BUS, "a problem", |bus| bus["problem"].is_object());
    assert!(bus["problem"].to_string().contains("CAP_NET_ADMIN"), "{bus}");
    daemon.client().fails("can_send", json!({"bus": BUS, "id": 1}), "bus_unavailable");
}
