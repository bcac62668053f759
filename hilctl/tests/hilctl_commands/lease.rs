use std::net::Shutdown;
use std::process::Command;

use rigd_testkit::{Daemon, Process, binary, run, text, wait_until};
use serde_json::{Value, json};

use crate::mcp::serve;
use crate::{Words, assert_fails};

const RIG: &str = r#"
can.can0.driver = "virtual"
power.ecu.driver = "virtual"
permissions = { channel_write = true, lease_break = true }
"#;

/// `hilctl lease OPTIONS -- sh -c SCRIPT`, where `$0` is hilctl.
fn under_lease(daemon: &Daemon, options: &str, script: &str) -> Command {
    let mut command = daemon.hilctl();
    command.arg("lease").words(options).args(["--", "sh", "-c", script]).arg(binary("hilctl"));
    command
}

fn switch_on() -> Value {
    json!({"channel": "ecu.on", "value": true})
}

/// Whether the rig is leased, and whether its rail is on.
fn state(daemon: &Daemon) -> (bool, bool) {
    let status = daemon.status();
    (status["lease"].is_object(), status["channels"][0]["value"] == true)
}

#[test]
fn a_command_drives_under_the_lease_and_its_status_is_passed_on() {
    let daemon = Daemon::start(RIG);
    let script = r#""$0" power on; "$0" lease -- "$0" lease; RIGD_LEASE= "$0" power off; exit 7"#;
    let finished = run(&mut under_lease(&daemon, "--holder nightly", script));
    assert_fails(&finished, 7, "leased to nightly");
    assert!(finished.stdout.starts_with("ecu.on is on\nleased to nightly"), "{finished:?}");
    assert_eq!(state(&daemon), (false, false));
    assert_fails(&run(daemon.hilctl().words("lease -- ./absent")), 2, "cannot run ./absent");
    assert_eq!(state(&daemon), (false, false));
}

#[test]
fn it_renews_queues_and_passes_a_signal_on() {
    let daemon = Daemon::start(RIG);
    let mut first = Process::spawn(&mut under_lease(&daemon, "--ttl 2s", "exec sleep 1000"));
    daemon.wait_for_status("a renewal", |it| it["lease"]["held_for"].as_f64() > Some(2.5));
    assert_fails(&run(&mut under_lease(&daemon, "", "true")), 3, "the rig is leased");
    let mut second =
        Process::spawn(&mut under_lease(&daemon, "--wait 1h --holder next", "echo ran"));
    daemon.wait_for_status("the queue", |it| it["lease"]["queue"] == json!(["next"]));
    assert_eq!(first.terminate().code, Some(143));
    assert_eq!(second.finish().success(), "ran\n");
}

#[test]
fn a_command_whose_lease_is_broken_is_stopped_and_never_passes() {
    let daemon = Daemon::start(RIG);
    let script = r#""$0" lease break; exec sleep 1000"#;
    assert_fails(&run(&mut under_lease(&daemon, "--ttl 2s", script)), 3, "was broken by");
    assert_fails(&run(&mut under_lease(&daemon, "", r#""$0" lease break"#)), 3, "was broken by");
}

#[test]
fn mcp_takes_the_lease_to_drive_and_gives_it_back_at_the_end_of_input_or_a_signal() {
    let daemon = Daemon::start(RIG);
    for by_signal in [false, true] {
        let (mut agent, mut server) = serve(daemon.hilctl().arg("mcp"));
        agent.ok("channel_read", json!({"channel": "ecu.on"}));
        agent.fails("can_send", json!({"bus": "can0", "id": 1}), "permission_denied");
        assert_eq!(state(&daemon), (false, false));
        agent.ok("channel_set", switch_on());
        assert_eq!(state(&daemon), (true, true));
        serve(daemon.hilctl().arg("mcp")).0.fails("channel_set", switch_on(), "rig_leased");
        if by_signal {
            server.terminate().success();
        } else {
            agent.stream().shutdown(Shutdown::Write).unwrap();
            server.finish().success();
        }
        assert_eq!(state(&daemon), (false, false));
    }
}

#[test]
fn mcp_gives_an_idle_lease_back_and_the_next_call_says_so() {
    let daemon = Daemon::start(RIG);
    let (mut agent, _server) = serve(daemon.hilctl().words("mcp --lease-idle 200ms"));
    agent.ok("channel_set", switch_on());
    wait_until("the lease to end", || state(&daemon) == (false, false));
    let next = agent.ok("rig_status", json!({}));
    assert!(text(&next["summary"]).contains("given back after 200ms idle"), "{next}");
    assert_eq!(agent.ok("channel_set", switch_on())["notice"], Value::Null);
    agent.ok("lease_acquire", json!({"holder": "agent", "ttl": "1h"}));
    wait_until("that lease to end too", || !state(&daemon).0);
}

#[test]
fn mcp_fails_one_call_after_losing_its_lease_and_keeps_one_that_the_agent_took() {
    let daemon = Daemon::start(RIG);
    let (mut agent, _server) = serve(daemon.hilctl().arg("mcp"));
    agent.ok("channel_set", switch_on());
    daemon.ok("lease_break", json!({}));
    agent.fails("channel_set", switch_on(), "lease_expired");
    assert_eq!(state(&daemon), (false, false));

    agent.ok("lease_acquire", json!({"holder": "agent"}));
    assert_eq!(agent.ok("lease_acquire", json!({"holder": "agent"}))["renewed"], true);
    agent.ok("channel_set", switch_on());
    agent.ok("lease_release", json!({}));
    assert_eq!(state(&daemon), (false, false));
    agent.ok("channel_set", switch_on());
    let token = agent.ok("lease_acquire", json!({"holder": "agent"}))["lease"].clone();
    agent.ok("lease_release", json!({"lease": token}));
    agent.ok("channel_set", switch_on());
}
