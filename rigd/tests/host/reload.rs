//! SIGHUP, and what the daemon tells a service manager.

use std::fs;
use std::io::Write;
use std::os::unix::net::UnixDatagram;

use rigd_testkit::{
    Bench, Client, Daemon, PATIENCE, Pty, binary, column, float, items, run, text, wait_until,
};
use serde_json::json;

use crate::support::{QUIET_RIG, send, serial_rig};

fn reload(daemon: &mut Daemon, rig: &str, logged: &str) {
    let before = daemon.process.stderr().matches(logged).count();
    fs::write(daemon.bench.path("rig.toml"), rig).unwrap();
    daemon.process.hang_up();
    wait_until(logged, || daemon.process.stderr().matches(logged).count() > before);
}

#[test]
fn a_bad_file_changes_nothing() {
    let mut daemon = Daemon::start(QUIET_RIG);
    reload(&mut daemon, "[can.body]\nbitrat = 5", "not reloaded");
    assert!(daemon.process.stderr().contains("line 2: unknown key `bitrat`"));
    assert_eq!(run(daemon.bench.rigd().arg("--check")).code, Some(2));
    send(&daemon, [1]);
}

#[test]
fn only_what_changed_has_a_gap() {
    let mut device = Pty::open();
    let with_port = format!("{QUIET_RIG}uart.debug.device = {:?}\n", device.path());
    let mut daemon = Daemon::start(&with_port);
    let mut waiting = daemon.client();
    let read = json!({"port": "debug", "cursor": 0, "until": "before after", "wait": "300s"});
    let read = waiting.begin_call("uart_read", read);
    device.write(b"before ");

    let changed = with_port
        .replace("fd = false", "fd = true")
        .replace("can_write = true", "can_write = ['chassis']");
    reload(&mut daemon, &changed, "reloaded");
    device.write(b"after");
    assert_eq!(waiting.finish_call(read)["gaps"], json!([]));
    let timeline = daemon.ok("timeline", json!({"cursor": 0}));
    assert_eq!(column(items(&timeline["gaps"]), "resource"), json!(["chassis"]));
    daemon.ok("can_send", json!({"bus": "chassis", "id": 1, "fd": true}));
    daemon.client().fails("can_send", json!({"bus": "body", "id": 1}), "permission_denied");
}

#[test]
fn an_optional_rig_file_can_come_later() {
    let bench = Bench::new("");
    fs::remove_file(bench.path("rig.toml")).unwrap();
    let mut daemon = bench.launched_by([binary("rigd"), "--rig-optional".into()]).start();
    assert_eq!(daemon.status()["ports"], json!([]));
    reload(&mut daemon, QUIET_RIG, "reloaded");
    send(&daemon, [1]);
}

#[test]
fn the_service_manager_hears_of_each_stage() {
    let bench = Bench::new(QUIET_RIG);
    let manager = UnixDatagram::bind(bench.path("notify")).unwrap();
    manager.set_read_timeout(Some(PATIENCE)).unwrap();
    let socket = format!("NOTIFY_SOCKET={}", bench.path("notify").display());
    let with_watchdog = "WATCHDOG_PID=$$ WATCHDOG_USEC=400000 exec \"$@\"";
    let launcher = ["env", &socket, "sh", "-c", with_watchdog, "sh"].map(Into::into);
    let mut daemon = bench.launched_by(launcher.into_iter().chain([binary("rigd")])).start();
    let hear = |wanted: &str| {
        let mut message = [0; 512];
        wait_until(wanted, || {
            let length = manager.recv(&mut message).unwrap();
            str::from_utf8(&message[..length]).unwrap().contains(wanted)
        });
    };
    ["READY=1", "WATCHDOG=1", "WATCHDOG=1"].into_iter().for_each(hear);
    daemon.process.hang_up();
    ["RELOADING=1", "READY=1"].into_iter().for_each(hear);
    daemon.process.terminate().success();
    hear("STOPPING=1");
}

#[test]
fn only_the_first_introduction_names_the_caller() {
    let daemon = Daemon::start(QUIET_RIG);
    let mut client = Client::connect_raw(&daemon.bench.socket());
    client.stream().write_all(b"\x01agent\n\x01owner\n").unwrap();
    assert!(client.receive().unwrap()["error"].is_object(), "the second is not JSON");
    client.initialize("2025-06-18");
    client.ok("can_send", json!({"bus": "body", "id": 1}));
    let audit = daemon.ok("timeline", json!({"kinds": ["action"]}));
    assert!(text(&audit["events"][0]["caller"]).starts_with("agent via uid "), "{audit}");
}

#[test]
fn a_bus_that_is_left_out_has_a_gap_until_it_is_back() {
    let mut daemon = Daemon::start(QUIET_RIG);
    reload(&mut daemon, &QUIET_RIG.replace("can.chassis", "#"), "reloaded");
    let opened = daemon.status()["gaps"][0].take();
    assert_eq!((&opened["resource"], opened["to"].is_null()), (&json!("chassis"), true));

    daemon.restart();
    fs::write(daemon.bench.path("rig.toml"), QUIET_RIG).unwrap();
    daemon.restart();
    let gaps = daemon.history("chassis").gaps;
    let own = gaps.iter().find(|gap| gap["resource"] == "chassis").unwrap();
    let last_restart = gaps.iter().rfind(|gap| gap["resource"] == "rig").unwrap();
    // Each daemon measures the offset to the wall clock anew.
    assert!((float(&own["from"]) - float(&opened["from"])).abs() < 0.001, "{own}, {opened}");
    assert!(float(&own["to"]) >= float(&last_restart["to"]), "{gaps:?}");
}

#[test]
fn a_write_that_waits_loses_its_permission_too() {
    let device = Pty::open();
    let mut daemon = Daemon::start(&(serial_rig(&device) + "permissions.uart_write = true"));
    let mut clients = [daemon.client(), daemon.client()];
    // Nobody reads the other end, and this is more than a pty holds.
    let write = json!({"port": "console", "text": "x".repeat(65_536), "timeout": "300s"});
    let writes = clients.each_mut().map(|client| client.begin_call("uart_write", write.clone()));
    wait_until("the calls to be allowed", || {
        items(&daemon.ok("timeline", json!({"kinds": ["action"]}))["events"]).len() == 2
    });
    reload(&mut daemon, &serial_rig(&device), "reloaded");
    let results = [0, 1].map(|index| clients[index].finish_call(writes[index]));
    assert_eq!(column(&results, "error_type"), json!(["permission_denied", "permission_denied"]));
    assert!(results.iter().any(|result| result["written"] == 0), "{results:?}");
}

#[test]
fn a_new_bus_does_not_move_the_others_to_other_cpus() {
    let rig = format!("{QUIET_RIG}realtime.cpus = [0, 1]\n");
    let mut daemon = Daemon::start(&rig);
    reload(&mut daemon, &format!("{rig}can.a.driver = 'virtual'"), "reloaded");
    assert_eq!(column(items(&daemon.status()["gaps"]), "resource"), json!(["a"]));
}

#[test]
fn a_requirement_that_is_not_met_undoes_the_reload() {
    let device = Pty::open();
    let mut daemon = Daemon::start(&serial_rig(&device));
    let demanding =
        serial_rig(&device) + "name = 'new'\nrealtime = { cpus = [1000], require = ['pinning'] }";
    reload(&mut daemon, &demanding, "not reloaded");
    let status = daemon.status();
    assert_eq!((&status["name"], &status["ports"][0]["state"]), (&json!("rig"), &json!("open")));
}

#[test]
fn a_restbus_that_a_reload_stops_makes_a_failure_an_error_and_one_that_is_told_to_stop_does_not() {
    let rig = |can_write: bool| {
        format!(
            "can.body = {{ driver = 'virtual', dbc = ['body.dbc'] }}
            permissions.can_write = {can_write}"
        )
    };
    let bench = rigd_testkit::Bench::new(&rig(true));
    fs::write(bench.path("body.dbc"), "BO_ 1 Kept: 1 Rig\nBO_ 2 Ended: 1 Rig\n").unwrap();
    let mut daemon = bench.start();
    let (token, mut client) = (crate::support::lease(&daemon, "a test", "5m"), daemon.client());
    let mut call = |tool: &str, mut arguments: serde_json::Value| {
        arguments["lease"] = json!(token);
        client.call(tool, arguments)
    };
    let run_id = call("open_run", json!({"suite_name": "s", "framework": "f"}))["run_id"].take();
    call("begin_test", json!({"run_id": run_id, "test_id": "t"}));
    // With so long a period, a busy machine misses no send.
    call("sim_start", json!({"message": "Kept", "period": "60s"}));
    let job = call("sim_start", json!({"message": "Ended", "period": "60s"}))["job"].take();
    let stopped = call("job_stop", json!({"job": job}));
    assert!(job.is_number() && stopped["ok"] == true, "{job}: {stopped}");
    let answer = json!({"id": 9, "within": "1ms"});
    assert_eq!(call("expect", answer.clone())["verdict"], "fail");

    reload(&mut daemon, &rig(false), "reloaded");
    let unjudged = call("expect", answer);
    assert_eq!(unjudged["verdict"], "error", "{unjudged}");
    assert!(unjudged["summary"].to_string().contains("Kept on body unasked"), "{unjudged}");
}
