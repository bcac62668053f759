//! Virtual ECUs on the live rig, and `rigd --simulate`. What models do is tested in `libs/sim`.

use std::fs;
use std::process::Command;

use rigd_testkit::{
    Bench, Daemon, binary, column, hilctl, items, run, text, wait_until, workspace,
};
use serde_json::{Value, json};

fn with_the_demo_dbc(rig: &str) -> Bench {
    let bench = Bench::new(rig);
    fs::copy(workspace().join("rigs/demo.dbc"), bench.path("demo.dbc")).unwrap();
    bench
}

fn wait_for_value(daemon: &Daemon, signal: &str, value: f64) {
    wait_until(&format!("{signal} to be {value}"), || {
        daemon.client().call("signal_read", json!({"signal": signal}))["value"].as_f64()
            == Some(value)
    });
}

fn wait_for_state(daemon: &Daemon, state: &str) -> Value {
    let status = daemon.wait_for_status(state, |status| status["ecus"][0]["state"] == state);
    status["ecus"][0].clone()
}

#[test]
fn the_demo_rejects_a_bad_demand_and_times_out_after_a_good_one() {
    let daemon = Daemon::demo();
    let says = |data: &str, line: &str| {
        let sent = daemon.ok("can_send", json!({"bus": "can0", "id": "0x110", "data": data}));
        let read = json!({"port": "console", "cursor": sent["cursor"], "until": line, "wait": 60});
        daemon.ok("uart_read", read);
    };
    says("00000000", "bad checksum");
    // CRC-8 SAE J1850 of three zeros.
    says("000000f1", "following the demand(?s).*timed out");
    wait_for_value(&daemon, "State", 2.0);
    wait_for_value(&daemon, "Pressure", 0.0);
}

#[test]
fn the_demo_follows_the_restbus_and_its_own_messages_can_be_disturbed() {
    let daemon = Daemon::demo();
    daemon.ok("signal_set", json!({"signal": "Demand", "value": 40}));
    wait_for_value(&daemon, "Pressure", 40.0);
    let stuck =
        json!({"fault": "stuck_signal", "signal": "Pressure", "value": 150, "duration": "1h"});
    daemon.ok("fault_inject", stuck);
    wait_for_value(&daemon, "Pressure", 150.0);
    daemon.ok("fault_clear", json!({}));
    wait_for_value(&daemon, "Pressure", 40.0);
    daemon.client().fails("sim_start", json!({"message": "BrakeStatus"}), "invalid_argument");
}

#[test]
fn too_low_a_voltage_silences_the_demo() {
    let daemon = Daemon::demo();
    daemon.ok("channel_set", json!({"channel": "ecu.voltage", "value": 5}));
    let status = daemon.status();
    assert_eq!(column(items(&status["ecus"]), "state"), json!(["off", "off"]));
    let read = json!({"bus": "can0", "cursor": status["cursor"], "wait": "100ms"});
    assert_eq!(daemon.ok("can_read", read)["frames"], json!([]));
    let too_high = json!({"channel": "ecu.voltage", "value": 19});
    daemon.client().fails("channel_set", too_high, "invalid_argument");
    daemon.ok("rig_stop", json!({}));
    wait_for_state(&daemon, "running");
}

const DIVIDING: &str = "can.can0 = { driver = 'virtual', dbc = ['demo.dbc'] }
uart.tty.driver = 'virtual'
permissions.fault_inject = true
ecu.a.console.boot = 'a boots'
ecu.b.output.BrakeStatus.signals.Pressure = '1 / Lamp.Mode'\n";

#[test]
fn a_failure_shows_in_status_and_a_reload_restarts_only_what_changed() {
    let mut daemon = with_the_demo_dbc(DIVIDING).start();
    assert!(text(&daemon.status()["summary"]).contains("divides by zero"));
    let shown = run(daemon.hilctl().arg("status")).success();
    assert!(shown.contains("b: ecu.b.output.BrakeStatus.signals.Pressure failed"), "{shown}");

    daemon.ok(
        "fault_inject",
        json!({"fault": "dropout", "message": "BrakeStatus", "duration": "1h"}),
    );
    fs::write(daemon.bench.path("rig.toml"), DIVIDING.replace("1 / Lamp.Mode", "7")).unwrap();
    daemon.process.hang_up();
    wait_for_value(&daemon, "Pressure", 7.0);
    assert_eq!(daemon.status()["ecus"][1]["problem"], Value::Null);
    assert_eq!(daemon.status()["jobs"], json!([]));
    assert_eq!(daemon.ok("uart_read", json!({"port": "tty", "cursor": 0}))["text"], "a boots\r\n");
}

#[test]
fn firmware_hears_the_other_nodes_and_runs_on_its_rail() {
    let shipped = fs::read_to_string(workspace().join("rigs/host-firmware.toml")).unwrap();
    let bench = with_the_demo_dbc(&shipped.replace("\"100 * swing(time, 4)\"", "0\nperiod = '1h'"));
    let daemon = bench.start();
    let lamp = |state: &str| {
        daemon.wait_for_status(state, |status| status["ecus"][1]["state"] == state)["ecus"][1]
            .clone()
    };
    assert!(text(&lamp("failed")["problem"]["what"]).contains("cannot be started"));
    fs::create_dir(daemon.bench.path("host-firmware")).unwrap();
    let mut compiler = Command::new("cc");
    compiler.args(["-Wall", "-Werror", "-o"]).arg(daemon.bench.path("host-firmware/lamp"));
    run(compiler.arg(workspace().join("rigs/host-firmware/lamp.c"))).success();

    // It answers only a change, so a second answer shows that it has lost its memory.
    for _ in 0..2 {
        daemon.ok("channel_set", json!({"channel": "ecu.on", "value": false}));
        lamp("off");
        daemon.ok("channel_set", json!({"channel": "ecu.on", "value": true}));
        lamp("running");
        let braking = json!({"bus": "can0", "message": "BrakeStatus", "signals": {"Pressure": 50}});
        let cursor = daemon.ok("can_send", braking)["cursor"].clone();
        let read = json!({"bus": "can0", "cursor": cursor, "ids": ["0x400"], "wait": 60});
        let frame = &daemon.ok("can_read", read)["frames"][0];
        assert_eq!((text(&frame["data"]), text(&frame["origin"])), ("01c8", "device"));
    }
}

#[test]
fn firmware_hears_a_model() {
    let bench = with_the_demo_dbc(
        &fs::read_to_string(workspace().join("rigs/host-firmware.toml")).unwrap(),
    );
    fs::create_dir(bench.path("host-firmware")).unwrap();
    let source = workspace().join("rigs/host-firmware/lamp.c");
    run(Command::new("cc").arg("-o").arg(bench.path("host-firmware/lamp")).arg(source)).success();
    wait_for_value(&bench.start(), "Lamp.Mode", 1.0);
}

#[test]
fn two_simulated_runs_give_the_same_recording() {
    let bench = Bench::demo();
    let [first, second] = ["first.mcap", "second.mcap"].map(|name| {
        let mut rigd = Command::new(binary("rigd"));
        run(rigd.args(["--rig", "demo", "--simulate", "60s", "-o"]).arg(bench.path(name)))
            .success();
        fs::read(bench.path(name)).unwrap()
    });
    assert!(first == second);
    let log = run(hilctl()
        .arg("convert")
        .arg(bench.path("first.mcap"))
        .args(["-", "--format", "candump"]));
    assert_eq!(log.success().matches(" can0 100#").count(), 6001);
}

#[test]
fn a_simulation_fails_on_a_real_device_or_a_failed_expression() {
    for (rig, reason, is_recorded) in
        [("can.body = {}", "because of can.body", false), (DIVIDING, "divides by zero", true)]
    {
        let bench = with_the_demo_dbc(rig);
        let finished = run(bench.rigd().args(["--simulate", "1s", "-o"]).arg(bench.path("a.mcap")));
        assert!(finished.code == Some(1) && finished.stderr.contains(reason), "{finished:?}");
        assert_eq!(bench.path("a.mcap").exists(), is_recorded);
    }
}

#[test]
fn a_gateway_opens_no_way_round_the_permissions_of_an_ecu() {
    let daemon = Daemon::start(
        "permissions.can_write = true\ncan.a.driver = 'virtual'\ncan.b.driver = 'virtual'
         gateway.g.buses = ['a', 'b']
         uds.door = { bus = 'b', request_id = 0x7e0, response_id = 0x7e8 }",
    );
    let reset =
        daemon.client().call("can_send", json!({"bus": "a", "id": 0x7e0, "data": "021101"}));
    assert_eq!(reset["error_type"], "permission_denied", "{reset}");
    daemon.ok("can_send", json!({"bus": "a", "id": 1}));
    let passed = daemon.ok("can_read", json!({"bus": "b", "cursor": 0, "wait": 60}));
    assert_eq!(column(items(&passed["frames"]), "id"), json!([1]));
}
