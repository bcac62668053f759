//! Leases and the safe state.

use std::fs;

use rigd_testkit::{Daemon, Pty, column, float, items, run, text, wait_until};
use serde_json::{Value, json};

use crate::support::{FILE_RAIL, adapter_rig, bridge_requests, events, lease, rail, serial_rig};

fn rail_rig() -> String {
    format!("{FILE_RAIL}permissions.channel_write = true\n")
}

fn on(token: &str) -> Value {
    json!({"channel": "ecu.on", "value": true, "lease": token})
}

fn wait_for_queue(daemon: &Daemon, queue: &Value) {
    daemon.wait_for_status("the queue", |status| status["lease"]["queue"] == *queue);
}

#[test]
fn a_lease_belongs_to_its_token_and_reading_needs_none() {
    let daemon = Daemon::start(&rail_rig());
    let token = lease(&daemon, "nightly", "1m");
    let mut other = daemon.client();
    for wrong in ["", "guess"] {
        let refusal = other.fails("channel_set", on(wrong), "rig_leased");
        assert!(text(&refusal["summary"]).contains("nightly (idle for"), "{refusal}");
        assert_eq!((&refusal["holder"], &refusal["queue"]), (&json!("nightly"), &json!([])));
    }
    other.fails("lease_acquire", json!({"holder": "nightly"}), "rig_leased");
    other.fails("lease_release", json!({"lease": "guess"}), "rig_leased");
    assert_eq!(other.ok("channel_read", json!({"channel": "ecu.on"}))["value"], false);
    assert_eq!(daemon.ok("last_error", json!({}))["error_type"], "rig_leased");

    other.ok("channel_set", on(&token));
    assert_eq!(rail(&daemon), "on");
    daemon.ok("lease_release", json!({"lease": token}));
    assert_eq!(rail(&daemon), "off");
    let late = other.fails("channel_set", on(&token), "lease_expired");
    assert_eq!(late["summary"], "your lease was released");

    let seen =
        json!([daemon.status(), events(&daemon, "action"), daemon.ok("last_error", json!({}))]);
    assert!(!(seen.to_string() + &daemon.process.stderr()).contains(&token));
}

#[test]
fn calling_again_with_the_token_renews() {
    let daemon = Daemon::start(&rail_rig());
    let token = lease(&daemon, "ci", "1m");
    let renewed = daemon.ok("lease_acquire", json!({"holder": "ci", "ttl": "1h", "lease": token}));
    assert_eq!((&renewed["lease"], &renewed["renewed"]), (&json!(token), &json!(true)));
    assert!(float(&daemon.status()["lease"]["expires_in"]) > 3000.0);
}

#[test]
fn the_queue_is_fair_and_forgets_those_who_leave() {
    let daemon = Daemon::start(&rail_rig());
    let mut token = lease(&daemon, "first", "10m");
    let (mut waiting, mut names) = (Vec::new(), Vec::new());
    for holder in ["second", "leaver", "third"] {
        let mut client = daemon.client();
        let call = client.begin_call("lease_acquire", json!({"holder": holder, "wait": "10m"}));
        waiting.push((client, call));
        names.push(holder);
        wait_for_queue(&daemon, &json!(names));
    }
    let hasty = json!({"holder": "hasty", "wait": "10ms"});
    let refusal = daemon.client().fails("lease_acquire", hasty, "rig_leased");
    assert!(
        text(&refusal["summary"]).ends_with("in the queue: second, leaver, third"),
        "{refusal}"
    );
    drop(waiting.remove(1));
    wait_for_queue(&daemon, &json!(["second", "third"]));

    for ((mut client, call), holder) in waiting.into_iter().zip(["second", "third"]) {
        daemon.ok("channel_set", on(&token));
        let mut releasing = daemon.client();
        releasing.begin_call("lease_release", json!({"lease": token}));
        let granted = client.finish_call(call);
        assert_eq!((text(&granted["holder"]), rail(&daemon).as_str()), (holder, "off"));
        token = text(&granted["lease"]).to_owned();
    }
}

#[test]
#[ignore = "needs Python"]
fn taking_the_lease_stops_jobs_and_leaves_outputs() {
    let daemon = Daemon::start(&(adapter_rig() + FILE_RAIL));
    daemon.ok("channel_set", on(""));
    daemon.ok("fault_inject", json!({"fault": "open"}));
    assert_eq!(column(items(&daemon.status()["jobs"]), "name"), json!(["open"]));
    lease(&daemon, "ci", "1m");
    assert_eq!((rail(&daemon).as_str(), &daemon.status()["jobs"]), ("on", &json!([])));
    assert_eq!(bridge_requests(&daemon).pop().unwrap()["method"], "clear_fault");
}

#[test]
#[ignore = "needs Python"]
fn a_holder_that_is_killed_leaves_the_rail_off_and_the_faults_cleared() {
    let daemon = Daemon::start(&(adapter_rig() + FILE_RAIL));
    let mut mcp = daemon.hilctl();
    let (mut agent, mut holder) =
        rigd_testkit::Client::spawn_raw(mcp.args(["mcp", "--lease-ttl", "3s"]));
    agent.initialize("2025-06-18");
    agent.ok("channel_set", on(""));
    agent.ok("channel_set", json!({"channel": "box.level", "value": 9}));
    agent.ok("fault_inject", json!({"fault": "short"}));
    let before = bridge_requests(&daemon).len();
    holder.kill();

    wait_until("the safe state", || {
        rail(&daemon) == "off" && bridge_requests(&daemon).len() == before + 2
    });
    let undone = &bridge_requests(&daemon)[before..];
    assert_eq!(column(undone, "method"), json!(["clear_fault", "set_value"]));
    assert_eq!((&undone[0]["params"], &undone[1]["params"]["value"]), (&json!({}), &json!(1.0)));
    let status = daemon.status();
    assert_eq!((&status["lease"], &status["jobs"]), (&Value::Null, &json!([])));
    let ended = |entry: &Value| entry["arguments"]["reason"].to_string().contains("ran out");
    assert!(events(&daemon, "action").iter().any(ended));
}

#[test]
fn an_evicted_holder_loses_the_port_in_the_middle_of_a_write() {
    // It reads nothing, so its buffer fills.
    let device = Pty::open();
    let rig = serial_rig(&device) + "permissions = { uart_write = true, lease_break = true }";
    let daemon = Daemon::start(&rig);
    let token = lease(&daemon, "hog", "10m");
    let mut hog = daemon.client();
    let write =
        json!({"port": "console", "text": "x".repeat(65_536), "timeout": "5m", "lease": token});
    let call = hog.begin_call("uart_write", write.clone());
    wait_until("the write to begin", || !events(&daemon, "uart").is_empty());

    run(daemon.hilctl().args(["lease", "break", "--reason", "it hangs"])).success();
    let stopped = hog.finish_call(call);
    assert!(["interrupted", "lease_expired"].contains(&text(&stopped["error_type"])), "{stopped}");
    let refusal = hog.fails("uart_write", write, "lease_expired");
    assert!(text(&refusal["summary"]).ends_with(": it hangs"), "{refusal}");
    let broken = events(&daemon, "action").into_iter().find(|entry| entry["tool"] == "lease_break");
    assert_eq!(broken.unwrap()["arguments"]["reason"], "it hangs");
}

#[test]
fn stop_needs_no_lease_or_permission_and_break_needs_its_permission() {
    let daemon = Daemon::start(&rail_rig());
    let token = lease(&daemon, "ci", "10m");
    daemon.ok("channel_set", on(&token));
    daemon.client().fails("lease_break", json!({}), "permission_denied");
    assert_eq!(rail(&daemon), "on");
    assert!(run(daemon.hilctl().arg("stop")).success().contains("ci keeps the lease"));
    assert_eq!(rail(&daemon), "off");
    assert!(events(&daemon, "action").iter().any(|entry| entry["tool"] == "rig_stop"));
    daemon.client().fails("channel_set", on(&token), "rig_stopped");
}

#[test]
fn the_safe_state_comes_at_start_at_shutdown_and_after_a_crash() {
    let mut daemon = Daemon::start(&rail_rig());
    assert_eq!(rail(&daemon), "off");
    daemon.ok("channel_set", on(""));
    let beside = run(daemon.bench.rigd().arg("--safe-state"));
    assert!(beside.code == Some(1) && rail(&daemon) == "on", "{beside:?}");
    daemon.process.terminate().success();
    assert_eq!(rail(&daemon), "off");

    daemon.restart();
    daemon.ok("channel_set", on(""));
    daemon.process.kill();
    assert_eq!(rail(&daemon), "on");
    fs::write(daemon.bench.path("rig.toml"), "[half an edit").unwrap();
    run(daemon.bench.rigd().arg("--safe-state")).success();
    assert_eq!(rail(&daemon), "off");
}

#[test]
fn an_output_that_cannot_be_made_safe_is_said_and_holds_up_no_other() {
    let stuck =
        "power.aux = { driver = 'command', on = ['true'], off = ['test', '!', '-e', 'stuck'] }";
    let daemon = Daemon::start(&(rail_rig() + stuck));
    let token = lease(&daemon, "ci", "10m");
    daemon.ok("channel_set", on(&token));
    fs::write(daemon.bench.path("stuck"), "").unwrap();
    daemon.client().fails("lease_release", json!({"lease": token}), "safe_state_failed");
    assert_eq!(rail(&daemon), "off");
    let status = daemon.status();
    assert_eq!((&status["lease"], &status["channels"][0]["value"]), (&Value::Null, &Value::Null));
    assert!(text(&status["summary"]).contains("stuck` failed"), "{status}");

    let granted = daemon.ok("lease_acquire", json!({"holder": "next"}));
    assert!(text(&granted["summary"]).contains("may not be safe"), "{granted}");
    fs::remove_file(daemon.bench.path("stuck")).unwrap();
    daemon.wait_for_status("another attempt", |status| status["channels"][0]["value"] == false);
}

#[test]
fn a_reload_that_changes_an_output_ends_the_lease() {
    let mut daemon = Daemon::start(&rail_rig());
    let token = lease(&daemon, "ci", "10m");
    fs::write(daemon.bench.path("rig.toml"), rail_rig() + "power.ecu.timeout = '20s'").unwrap();
    daemon.process.hang_up();
    daemon.wait_for_status("the lease to end", |status| status["lease"].is_null());
    let refusal = daemon.client().fails("channel_set", on(&token), "lease_expired");
    assert!(text(&refusal["summary"]).contains("reload"), "{refusal}");
}
