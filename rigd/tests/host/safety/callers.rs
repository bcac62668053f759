//! The rights of each caller.

use std::fs;

use nix::unistd::{getegid, geteuid};
use rigd_testkit::{Bench, Daemon, binary, column, items, run, text, wait_for, workspace};
use serde_json::{Value, json};

use super::{agent, named, on, rail_rig, reload};
use crate::support::{QUIET_RIG, events, rail};

/// The demo rig, with `permissions` in place of its own.
fn demo_with(permissions: &str) -> Daemon {
    let demo = fs::read_to_string(workspace().join("rigs/demo.toml")).unwrap();
    let bench =
        Bench::new(&format!("{}{permissions}", demo.split("[permissions]").next().unwrap()));
    fs::copy(workspace().join("rigs/demo.dbc"), bench.path("demo.dbc")).unwrap();
    bench.start()
}

fn send(bus: &str) -> Value {
    json!({"bus": bus, "id": 1, "timeout": "30s"})
}

fn suite_of(steps: &str) -> Value {
    let text = format!("suite: {{name: s}}\ntests: [{{id: t, timeout: 3600, steps: [{steps}]}}]");
    json!({"suite_path": "s.yaml", "files": [{"path": "s.yaml", "text": text}], "clock": "real"})
}

#[test]
fn a_named_caller_may_do_only_what_both_tables_grant() {
    let daemon = Daemon::start(&format!(
        "{QUIET_RIG}power.ecu.driver = 'virtual'
        callers.robot.permissions = {{ can_write = ['body'], channel_write = true }}"
    ));
    let (mut robot, _relay) = agent(&daemon, "relay --as robot");
    let refusal = robot.fails("can_send", send("chassis"), "permission_denied");
    assert!(refusal.to_string().contains("[callers.robot.permissions]"), "{refusal}");
    robot.fails("uart_write", json!({"port": "console", "text": "x"}), "permission_denied");
    robot.fails("channel_set", on(), "permission_denied");
    let status = robot.ok("rig_status", json!({}));
    assert_eq!(column(items(&status["buses"]), "writable"), json!([true, false]));
    named(&daemon, "ci").ok("can_send", send("chassis"));
    robot.ok("can_send", send("body"));

    let mut through_run =
        suite_of("{can_send: {bus: chassis, id: 2}}, {expect: {id: 2, bus: chassis}}");
    through_run["wait"] = "50s".into();
    let ended = robot.call("run_test_suite", through_run);
    assert!(ended["gate"]["passed"] != true, "{ended}");
    assert_eq!(daemon.history("chassis").frames.len(), 1);
}

#[test]
fn a_local_account_is_narrowed_by_its_user_and_its_group_whatever_name_it_gives() {
    let (uid, gid) = (geteuid(), getegid());
    let user = run(std::process::Command::new("id").arg("-un")).success();
    for (account, applies) in [
        (format!("user = '{}'", user.trim()), true),
        (format!("user = {uid}"), true),
        (format!("group = '{gid}'"), true),
        (format!("user = '{}'", uid.as_raw() + 1), false),
    ] {
        let daemon = Daemon::start(&format!(
            "{QUIET_RIG}callers.ci.permissions.can_write = true
            callers.local = {{ {account}, permissions.can_write = ['body'] }}"
        ));
        for mut client in [daemon.client(), named(&daemon, "ci")] {
            client.ok("can_send", send("body"));
            assert_eq!(client.call("can_send", send("chassis"))["ok"], !applies, "{account}");
        }
    }
}

#[test]
fn a_reload_that_takes_a_permission_away_undoes_what_was_done_with_it() {
    let rig = |granted: &str, robots: &str| {
        format!(
            "{}permissions.channel_write = {granted}
            power.fan.driver = 'virtual'
            power.lamp.driver = 'virtual'
            callers.robot.permissions.channel_write = {robots}",
            crate::support::FILE_RAIL
        )
    };
    let values = |daemon: &Daemon| column(items(&daemon.status()["channels"]), "value");
    let mut daemon = Daemon::start(&rig("true", "true"));
    daemon.ok("channel_set", on());
    daemon.ok("channel_set", json!({"channel": "fan.on", "value": true}));
    named(&daemon, "robot").ok("channel_set", json!({"channel": "lamp.on", "value": true}));

    reload(&mut daemon, &rig("true", "false"));
    assert_eq!(values(&daemon), json!([true, true, false]));
    reload(&mut daemon, &rig("['fan']", "false"));
    assert_eq!((values(&daemon), &*rail(&daemon)), (json!([false, true, false]), "off"));
}

#[test]
fn a_reload_that_takes_an_output_from_the_holder_ends_the_lease() {
    let mut daemon = Daemon::start(&rail_rig());
    let (mut agent, _server) = agent(&daemon, "mcp");
    agent.ok("channel_set", on());
    reload(&mut daemon, crate::support::FILE_RAIL);
    assert_eq!((&*rail(&daemon), &daemon.status()["lease"]), ("off", &Value::Null));
}

#[test]
fn what_decides_a_verdict_needs_triage() {
    let daemon = demo_with("[permissions]\ntriage = true\n[callers.robot]");
    let mut robot = named(&daemon, "robot");
    robot.ok("create_project", json!({"key": "door"}));
    robot.fails("create_project", json!({"key": "door", "gate": "ratchet"}), "permission_denied");
    let quarantine = json!({"project": "door", "suite_name": "s", "test_id": "t"});
    robot.fails("quarantine_case", quarantine.clone(), "permission_denied");
    daemon.ok("quarantine_case", quarantine);

    let long = suite_of("{expect: {pattern: never sent, within: 30m}}");
    let theirs = daemon.ok("run_test_suite", long.clone())["run_id"].take();
    let own = robot.ok("run_test_suite", long)["run_id"].take();
    robot.fails("cancel_run", json!({"run_id": theirs}), "permission_denied");
    named(&daemon, "robot").ok("cancel_run", json!({"run_id": own}));
    assert_eq!(column(items(&daemon.status()["runs"]), "run_id"), json!([theirs]));
    named(&daemon, "ci").ok("cancel_run", json!({"run_id": theirs}));
}

#[test]
fn a_caller_without_triage_does_not_change_what_a_schedule_runs() {
    let daemon = demo_with("[permissions]\ntriage = true\n[callers.robot]");
    let run_with = |client: &mut rigd_testkit::Client, step: &str| {
        let mut arguments = suite_of(step);
        (arguments["clock"], arguments["wait"]) = ("simulated".into(), "50s".into());
        client.call("run_test_suite", arguments);
        daemon.ok("list_suites", json!({}))["suites"][0]["sha256"].take()
    };
    let strict = "{expect: {signal: BrakeStatus.Pressure, min: 150, within: 100ms}}";
    let kept = run_with(&mut daemon.client(), strict);
    daemon.ok("create_schedule", json!({"cron": "0 2 1 1 *"}));
    let lax = "{expect: {message: BrakeStatus}}";
    assert_eq!(run_with(&mut named(&daemon, "robot"), lax), kept);
    assert_ne!(run_with(&mut daemon.client(), lax), kept);
}

#[test]
fn a_schedule_has_the_rights_of_its_author() {
    let daemon = demo_with(
        "[permissions]\ntriage = true\ncan_write = true\n[callers.robot.permissions]\ntriage = true",
    );
    let mut schedule = suite_of("{can_send: {bus: can0, id: 2}}, {expect: {message: BrakeStatus}}");
    schedule.as_object_mut().unwrap().remove("suite_path");
    (schedule["suites"], schedule["cron"]) = (json!(["s.yaml"]), "* * * * * *".into());
    named(&daemon, "robot").ok("create_schedule", schedule);
    let id = wait_for("the schedule to come due", || {
        let id = daemon.ok("list_schedules", json!({}))["schedules"][0]["last_run_id"].take();
        Some(id).filter(Value::is_string)
    });
    daemon.ok("get_run_summary", json!({"run_id": id, "wait": "50s"}));
    let result = daemon.ok("get_results", json!({"run_id": id}))["results"][0].take();
    assert_eq!(result["status"], "blocked", "{result}");
}

#[test]
fn a_raw_frame_needs_what_its_diagnostic_request_needs() {
    let daemon = demo_with("[permissions]\ncan_write = true\nuds_read = true");
    let reset = "021101cccccccccc";
    fs::write(daemon.bench.path("reset.log"), format!("(1.0) can0 7E0#{reset}\n")).unwrap();
    let mut client = daemon.client();
    for id in ["0x7e0", "0x7df"] {
        let frame = json!({"bus": "can0", "id": id, "data": reset});
        let refusal = client.fails("can_send", frame, "permission_denied");
        assert!(text(&refusal["summary"]).contains("uds_reset on brake"), "{refusal}");
    }
    let load = json!({"bus": "can0", "id": "0x7e0", "data": reset, "rate": 10, "duration": "1s"});
    client.fails("can_load", load, "permission_denied");
    let replayed =
        run(daemon.hilctl().arg("replay").arg("can0").arg(daemon.bench.path("reset.log")));
    assert!(replayed.stderr.contains("uds_reset on brake"), "{replayed:?}");

    client
        .ok("can_send", json!({"bus": "can0", "id": "0x7e0", "data": "023e00", "timeout": "30s"}));
    let sent =
        client.ok("can_read", json!({"bus": "can0", "ids": ["0x7e0", "0x7df"], "cursor": 0}));
    assert_eq!(column(items(&sent["frames"]), "data"), json!(["023e00"]));
}

#[test]
fn a_helper_process_has_the_rights_of_whoever_started_it() {
    // The part that drives has left its parent, its session and its environment behind.
    let script = r#"(setsid env -i sh -c '"$0" --socket "$1" power on; echo tried' \
        "$0" "$RIGD_SOCKET" &); exec sleep 600"#;
    let daemon = Daemon::start(&format!(
        "{}permissions.process = true
        callers.robot.permissions.process = true
        process.helper = {{ command = ['sh', '-c', {script:?}, {:?}], ready = 'tried', timeout = 50 }}",
        rail_rig(),
        binary("hilctl")
    ));
    for (starter, state) in [("robot", "off"), ("ci", "on")] {
        named(&daemon, starter).ok("process_start", json!({"process": "helper"}));
        assert_eq!(rail(&daemon), state);
        daemon.ok("process_stop", json!({}));
    }
    let trail = json!(events(&daemon, "action")).to_string();
    assert!(trail.contains("through the process helper"), "{trail}");
}
