//! A stop gets through to a daemon that has no connection or descriptor to spare, or a busy output.

use std::fs;
use std::os::unix::net::UnixStream;
use std::process::Command;

use rigd_testkit::{Bench, Client, Daemon, binary, run, wait_until};
use serde_json::json;

use super::{on, rail_rig};
use crate::support::rail;

/// Its limit of open files leaves room for 16 connections.
fn small_daemon() -> Daemon {
    let shell = ["sh", "-c", r#"ulimit -n 160 && exec "$0" "$@""#].map(Into::into);
    let launcher = shell.into_iter().chain([binary("rigd")]);
    let daemon = Bench::new(&rail_rig()).launched_by(launcher).start();
    daemon.ok("channel_set", on());
    daemon
}

fn silent_connections(daemon: &Daemon, count: usize) -> Vec<UnixStream> {
    Vec::from_iter((0..count).map(|_| UnixStream::connect(daemon.bench.socket()).unwrap()))
}

#[test]
fn past_the_limit_of_connections_only_a_stop_is_served() {
    let daemon = small_daemon();
    let _idle: Vec<Client> = (0..40).map(|_| daemon.client()).collect();
    let _silent = silent_connections(&daemon, 200);
    run(daemon.hilctl().arg("stop")).success();
    assert_eq!(rail(&daemon), "off");
    let mut late = daemon.client();
    late.ok("rig_stop", json!({}));
    wait_until("a refusal", || {
        daemon.client().call("rig_status", json!({}))["error_type"] == "too_many_clients"
    });
}

#[test]
fn a_stop_does_not_wait_for_a_program_that_hangs_while_it_switches_on() {
    let rig = rail_rig().replace("echo on > rail", "echo on > rail; sleep 1000");
    let daemon = Daemon::start(&(rig + "power.ecu.timeout = '5m'"));
    let mut client = daemon.client();
    let switching = client.begin_call("channel_set", on());
    wait_until("the program to begin", || rail(&daemon) == "on");
    daemon.ok("rig_stop", json!({}));
    assert_eq!(rail(&daemon), "off");
    assert_eq!(client.finish_call(switching)["error_type"], "interrupted");
}

#[test]
fn connections_that_say_nothing_give_way() {
    let daemon = small_daemon();
    let _silent = silent_connections(&daemon, 40);
    wait_until("a place", || daemon.client().call("rig_status", json!({}))["ok"] == true);
}

#[test]
#[ignore = "needs prlimit"]
fn a_stop_needs_no_free_descriptor() {
    let daemon = small_daemon();
    let mut connected = daemon.client();
    let pid = daemon.process.id();
    let is_open = |number: &u32| fs::symlink_metadata(format!("/proc/{pid}/fd/{number}")).is_ok();
    let lowest_free = (0..).find(|number| !is_open(number)).unwrap();
    let limit = format!("--nofile={lowest_free}:{lowest_free}");
    run(Command::new("prlimit").args(["--pid", &pid.to_string(), &limit])).success();
    let _silent = silent_connections(&daemon, 30);
    run(daemon.hilctl().arg("stop")).success();
    assert_eq!(rail(&daemon), "off");
    connected.ok("lease_acquire", json!({"holder": "late"}));
}
