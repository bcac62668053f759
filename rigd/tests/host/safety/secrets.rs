//! A lease's token and the keys of security access stay out of what every client can read.

use std::fs;

use rigd_testkit::{Bench, Daemon, binary, text, wait_for};
use serde_json::{Value, json};

use super::with_lease;
use crate::support::{FILE_RAIL, QUIET_RIG, events, lease};

#[test]
fn a_key_reaches_no_audit_entry() {
    let daemon = Bench::demo().start();
    let mut client = daemon.client();
    client.call("uds_request", json!({"data": "27 02 5e c2 e7 01"}));
    for data in ["0627025ec2e701", "100a27025ec2e701", "215ec2e701"] {
        client
            .ok("can_send", json!({"bus": "can0", "id": "0x7e0", "data": data, "timeout": "30s"}));
    }
    let steps =
        json!([{"uds_request": {"data": "27025ec2e701"}}, {"expect": {"message": "BrakeStatus"}}]);
    client.call("run_test_suite", json!({"steps": steps, "clock": "real", "wait": "50s"}));
    let trail = json!(events(&daemon, "action")).to_string().to_lowercase().replace(' ', "");
    assert!(!trail.contains("5ec2e7"), "{trail}");
    assert!(trail.matches("2702(concealed)").count() >= 4, "{trail}");
}

#[test]
fn a_token_that_a_client_reports_stays_out_of_the_history() {
    let daemon = Daemon::start(QUIET_RIG);
    let token = lease(&daemon, "ci", "10m");
    let call = |tool, arguments| daemon.ok(tool, with_lease(arguments, &token));
    let run = call("open_run", json!({"suite_name": "s", "framework": "pytest"}))["run_id"].take();
    call("begin_test", json!({"run_id": run, "test_id": "t"}));
    let said = json!([format!("RIGD_LEASE={token}")]);
    call(
        "end_test",
        json!({"run_id": run, "test_id": "t", "status": "error", "errors": said, "logs": said}),
    );
    let seen = daemon.ok("get_results", json!({"run_id": run, "details": true})).to_string();
    assert!(seen.contains("RIGD_LEASE=<lease>") && !seen.contains(&token), "{seen}");
}

#[test]
fn a_helper_process_drives_under_the_lease_of_its_run_and_cannot_show_it() {
    let script = r#"echo $RIGD_LEASE > token; env; \"$0\" power on && cp rail seen && echo driven"#;
    let daemon = Daemon::start(&format!(
        "{FILE_RAIL}permissions = {{ process = true, channel_write = true }}
        process.helper.command = ['sh', '-c', \"{script}\", {:?}]",
        binary("hilctl")
    ));
    let steps = json!([
        {"process_start": {"process": "helper"}},
        {"expect": {"port": "helper", "pattern": "driven", "within": "30s"}},
    ]);
    let ended = daemon.ok("run_test_suite", json!({"steps": steps, "wait": "50s"}));
    assert_eq!(ended["gate"]["passed"], true, "{ended}");
    let file = |name| fs::read_to_string(daemon.bench.path(name)).unwrap().trim().to_owned();
    assert_eq!(file("seen"), "on");
    let output = daemon.ok("uart_read", json!({"port": "helper", "cursor": 0}));
    let output = text(&output["text"]);
    assert!(output.contains("RIGD_LEASE=") && !output.contains(&file("token")), "{output}");
}

#[test]
fn a_key_reaches_no_step_of_a_result() {
    let daemon = Bench::demo().start();
    let request = json!({"data": "27025ec2e701", "expect": {"nrc": "serviceNotSupported"}});
    let frame = json!({"bus": "can0", "id": "0x7e0", "data": "0627025ec2e701", "timeout": "30s"});
    let check = |run: &Value| {
        let seen = daemon.ok("get_results", json!({"run_id": run, "details": true})).to_string();
        let seen = seen.to_lowercase().replace(' ', "");
        assert!(!seen.contains("5ec2e7") && seen.matches("(concealed)").count() >= 2, "{seen}");
    };
    for clock in ["simulated", "real"] {
        let steps = json!([{"can_send": frame}, {"uds_request": request}]);
        let run = json!({"steps": steps, "clock": clock, "wait": "50s"});
        check(&daemon.ok("run_test_suite", run)["run_id"]);
    }

    let token = lease(&daemon, "ci", "10m");
    let call = |tool, arguments| daemon.client().call(tool, with_lease(arguments, &token));
    let run = call("open_run", json!({"suite_name": "s", "framework": "pytest"}))["run_id"].take();
    call("begin_test", json!({"run_id": run, "test_id": "t"}));
    call("can_send", frame);
    call("uds_request", request);
    call("end_test", json!({"run_id": run, "test_id": "t", "status": "error"}));
    check(&run);
}

#[test]
fn no_part_of_a_token_passes_in_a_helpers_output() {
    let script = "echo $RIGD_LEASE; echo $RIGD_LEASE | cut -c-8; printf %.6s $RIGD_LEASE
        sleep 0.2; echo $RIGD_LEASE | cut -c7-; printf %.2s $RIGD_LEASE; exec sleep 600";
    let daemon = Daemon::start(&format!(
        "permissions.process = true\nprocess.helper.command = ['sh', '-c', {script:?}]"
    ));
    let token = lease(&daemon, "ci", "10m");
    daemon.ok("process_start", with_lease(json!({"process": "helper"}), &token));
    // A prompt that merely begins as the token does is shown after a moment.
    let (whole, part) = ("*".repeat(token.len()), "*".repeat(8));
    let expected = format!("{whole}\n{part}\n{whole}\n{}", &token[..2]);
    let output = wait_for("all of the output", || {
        let read = daemon.ok("uart_read", json!({"port": "helper", "cursor": 0}));
        Some(text(&read["text"]).to_owned()).filter(|output| output.len() >= expected.len())
    });
    assert_eq!(output, expected);
}
