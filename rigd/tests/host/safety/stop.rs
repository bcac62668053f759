//! A stop holds until somebody takes over who knows of it.

use std::process::Command;

use rigd_testkit::{Bench, Daemon, binary, run, text, wait_for, wait_until};
use serde_json::{Value, json};

use super::{agent, on, rail_rig, with_lease};
use crate::support::{lease, rail};

fn stop(daemon: &Daemon) {
    run(daemon.hilctl().arg("stop")).success();
}

#[test]
fn an_agent_stays_stopped_until_it_asks_for_a_new_lease() {
    let daemon = Daemon::start(&rail_rig());
    let suite = json!({"steps": [{"channel_set": on()}, {"expect": {"pattern": "x"}}]});
    for server in ["mcp", "relay --as robot"] {
        let (mut agent, _server) = agent(&daemon, server);
        agent.ok("channel_set", on());
        stop(&daemon);
        agent.ok("lease_acquire", json!({"holder": "a renewal"}));
        for _ in 0..3 {
            agent.fails("channel_set", on(), "rig_stopped");
        }
        agent.fails("run_test_suite", suite.clone(), "rig_stopped");
        let status = daemon.status();
        assert!(status["lease"].is_null() && status["stopped"].is_object(), "{status}");
        assert_eq!(rail(&daemon), "off");

        let granted = agent.ok("lease_acquire", json!({"holder": "agent"}));
        assert!(text(&granted["summary"]).contains("takes over"), "{granted}");
        agent.ok("channel_set", on());
        agent.ok("lease_release", json!({}));
    }
}

#[test]
fn a_person_takes_over_with_resume_or_in_the_shell_that_stopped() {
    let daemon = Daemon::start(&rail_rig());
    let in_new_shell = |script: &str| {
        let mut shell = Command::new("sh");
        shell.args(["-ec", &format!("{script}; true")]).arg(binary("hilctl"));
        run(shell.env("RIGD_SOCKET", daemon.bench.socket()).env_remove("RIGD_LEASE"))
    };
    in_new_shell(r#""$0" stop; "$0" power on"#).success();
    assert_eq!(rail(&daemon), "on");

    in_new_shell(r#""$0" stop"#).success();
    let refused = in_new_shell(r#""$0" power on"#);
    assert!(refused.stderr.contains("hilctl resume") && rail(&daemon) == "off", "{refused:?}");
    daemon.client().fails("channel_set", on(), "rig_stopped");
    assert!(run(daemon.hilctl().arg("status")).stdout.contains("ago by uid"));
    assert!(run(daemon.hilctl().arg("resume")).success().contains("can be driven again"));
    assert_eq!(rail(&daemon), "off");
    daemon.ok("channel_set", on());
}

#[test]
fn a_client_goes_on_after_its_own_stop_but_cannot_make_anothers_its_own() {
    let daemon = Daemon::start(&rail_rig());
    let mut client = daemon.client();
    client.ok("rig_stop", json!({}));
    client.ok("channel_set", on());

    let token = lease(&daemon, "ci", "10m");
    daemon.ok("rig_stop", json!({"lease": token}));
    daemon.ok("channel_set", with_lease(on(), &token));

    run(daemon.hilctl().arg("stop").env("RIGD_LEASE", &token)).success();
    client.ok("rig_stop", json!({"lease": token}));
    client.fails("channel_set", with_lease(on(), &token), "rig_stopped");
    assert_eq!(rail(&daemon), "off");
}

#[test]
fn a_lease_that_was_asked_for_before_the_stop_does_not_end_it() {
    let daemon = Daemon::start(&rail_rig());
    let first = lease(&daemon, "first", "10m");
    let mut next = daemon.client();
    let waiting = next.begin_call("lease_acquire", json!({"holder": "next", "wait": "1m"}));
    daemon.wait_for_status("the queue", |status| status["lease"]["queue"] == json!(["next"]));
    stop(&daemon);
    daemon.ok("lease_release", json!({"lease": first}));
    let granted = next.finish_call(waiting);
    assert!(text(&granted["summary"]).contains("stays stopped"), "{granted}");
    next.fails("channel_set", with_lease(on(), text(&granted["lease"])), "rig_stopped");
}

#[test]
fn a_schedule_does_not_end_a_stop() {
    let daemon = Bench::demo().start();
    stop(&daemon);
    let suite = "suite: {name: s}\ntests: [{id: t, steps: [{expect: {message: BrakeStatus}}]}]";
    let files = json!([{"path": "s.yaml", "text": suite}]);
    let every_second =
        json!({"cron": "* * * * * *", "suites": ["s.yaml"], "files": files, "clock": "real"});
    daemon.ok("create_schedule", every_second);
    let id = wait_for("the schedule to come due", || {
        let id = daemon.ok("list_schedules", json!({}))["schedules"][0]["last_run_id"].take();
        Some(id).filter(Value::is_string)
    });
    let ended = daemon.ok("get_run_summary", json!({"run_id": id, "wait": "50s"}));
    assert!(ended["status"] == "aborted" && ended.to_string().contains("stopped"), "{ended}");
    assert!(daemon.status()["stopped"].is_object());
}

#[test]
fn a_stop_outlasts_the_daemon_by_either_of_its_files() {
    let mut daemon = Daemon::start(&rail_rig());
    let bench = &daemon.bench;
    let files = [bench.state().join("stopped"), bench.socket().with_added_extension("stopped")];
    for lost in &files {
        stop(&daemon);
        wait_until("both files", || files.iter().all(|file| file.exists()));
        daemon.process.kill();
        std::fs::remove_file(lost).unwrap();
        // The second restart is an orderly one.
        for _ in 0..2 {
            daemon.restart();
            let refusal = daemon.client().fails("channel_set", on(), "rig_stopped");
            assert!(text(&refusal["summary"]).contains("ago by uid"), "{refusal}");
        }
        daemon.ok("rig_resume", json!({}));
        daemon.restart();
        daemon.ok("channel_set", on());
    }
}

#[test]
fn a_stop_is_carried_out_whatever_its_arguments_and_although_its_caller_has_gone() {
    let mut daemon = Daemon::start(&rail_rig());
    let mut client = daemon.client();
    for arguments in [json!({"reason": "smoke"}), json!({"lease": 5})] {
        client.ok("channel_set", on());
        client.ok("rig_stop", arguments);
        assert_eq!(rail(&daemon), "off");
    }
    client.ok("channel_set", on());
    daemon.process.pause();
    client.begin_call("rig_stop", json!({}));
    drop(client);
    daemon.process.resume();
    wait_until("the rail to go off", || rail(&daemon) == "off");
}
