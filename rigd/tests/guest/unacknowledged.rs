//! Sending while the only other node is switched off.

use std::fs;

use rigd_testkit::{Bench, Daemon, binary, column, run, text, wait_until};
use serde_json::{Value, json};

use crate::bus::{BUS, Receive, cansend};
use crate::candlelight::{Adapter, Echo};
use crate::setup::complaint;
use crate::system::{as_nobody, exec};

on_both_paths![a_discarded_frame_is_no_longer_awaited];
in_guest![
    every_kind_of_send_fails_with_that_cause_and_leaves_nothing_behind,
    no_old_frame_arrives_after_the_safe_state,
    the_frames_of_a_virtual_ecu_are_discarded_too,
    a_send_waits_for_a_node_that_comes_on,
    frames_that_cannot_be_discarded_are_owned_up_to,
];

/// At this rate rigd allows an adapter half a second to report an error, as a busy host needs.
const SLOW: &str = "bitrate = 5000";

fn with_the_node_off() -> Adapter {
    let adapter = Adapter::plug_in();
    adapter.firmware().switch_node(false);
    adapter
}

/// Switches the node on, and checks that the first frame which it gets is a new one.
#[track_caller]
fn assert_nothing_left(adapter: &Adapter, daemon: &Daemon) {
    adapter.firmware().switch_node(true);
    daemon.ok("can_send", json!({"bus": BUS, "id": 0x7ff, "timeout": 30}));
    assert_eq!(adapter.wire(1), ["7FF#"]);
    let mut firmware = adapter.firmware();
    firmware.wire.clear();
    firmware.switch_node(false);
}

#[track_caller]
fn assert_blames_the_node(failure: &Value) {
    assert!(text(&failure["summary"]).contains("no other node acknowledges"), "{failure}");
    assert!(!text(&failure["summary"]).contains("may yet go out"), "{failure}");
}

fn every_kind_of_send_fails_with_that_cause_and_leaves_nothing_behind() {
    let adapter = with_the_node_off();
    let daemon = Daemon::start(&format!(
        "permissions = {{ can_write = true, uds_read = true }}
        uds.door = {{ request_id = 0x7E0, response_id = 0x7E8 }}
        [can.{BUS}]\n{}",
        adapter.settings(SLOW)
    ));
    let mut client = daemon.client();
    let load = json!({"bus": BUS, "id": 1, "rate": 10, "duration": "200ms"});
    for (echo, tool, call) in [
        (Echo::Early, "can_send", json!({"bus": BUS, "id": 1})),
        (Echo::OnTheWire, "can_send", json!({"bus": BUS, "id": 1})),
        (Echo::Early, "uds_request", json!({"read_did": "F190"})),
        (Echo::Early, "can_load", load),
    ] {
        adapter.firmware().echo = echo;
        let failure = client.fails(tool, call, "send_unconfirmed");
        assert_blames_the_node(&failure);
        assert!(tool != "can_send" || failure["sent"] == 0, "{failure}");
        assert_nothing_left(&adapter, &daemon);
    }
    assert!(daemon.history(BUS).gaps.iter().all(|gap| gap["cause"] == "interface_down"));
}

fn no_old_frame_arrives_after_the_safe_state() {
    let adapter = with_the_node_off();
    let bench =
        Bench::new(&Receive::Recvmmsg.rig(&adapter.settings("bitrate = 500000\ndbc = ['a.dbc']")));
    fs::write(bench.path("a.dbc"), "BO_ 256 Command: 1 Body\n").unwrap();
    let mut daemon = bench.start();
    // The mailboxes, the driver and the kernel's queue are all full once a frame is refused.
    let fill = |daemon: &Daemon, lease: &Value| {
        daemon.ok("sim_start", json!({"message": "Command", "period": "5ms", "lease": lease}));
        daemon.wait_for_status("a full queue", |status| {
            status["restbus"][0]["refused"] != 0 && status["buses"][0]["state"] == "error_passive"
        });
    };
    let lease = daemon.ok("lease_acquire", json!({"holder": "first"}))["lease"].clone();
    fill(&daemon, &lease);
    let finding = complaint(&mut daemon.hilctl(), "errors").unwrap();
    assert_eq!(finding["level"], "warning", "a device that is off is no fault of the wiring");
    daemon.ok("lease_release", json!({"lease": lease}));
    assert_nothing_left(&adapter, &daemon);

    fill(&daemon, &Value::Null);
    daemon.ok("job_stop", json!({}));
    assert_nothing_left(&adapter, &daemon);

    fill(&daemon, &Value::Null);
    daemon.process.kill();
    daemon.restart();
    assert_nothing_left(&adapter, &daemon);

    // With a node that acknowledges, the safe state costs no gap.
    adapter.firmware().switch_node(true);
    let starts = adapter.firmware().starts;
    daemon.ok("can_send", json!({"bus": BUS, "id": 1, "timeout": 30}));
    daemon.process.terminate().success();
    assert_eq!(adapter.firmware().starts, starts);
}

fn the_frames_of_a_virtual_ecu_are_discarded_too() {
    let adapter = with_the_node_off();
    let more = "bitrate = 500000\ndbc = ['a.dbc']\n[ecu.body.output.Status]\nperiod = '20ms'";
    let bench = Bench::new(&Receive::Recvmmsg.rig(&adapter.settings(more)));
    fs::write(bench.path("a.dbc"), "BO_ 256 Status: 1 Body\n").unwrap();
    let daemon = bench.start();
    daemon.wait_for_bus(BUS, "the errors", |bus| bus["unacknowledged"] == true);
    daemon.ok("rig_stop", json!({}));
    adapter.firmware().switch_node(true);
    cansend(&adapter.interface, "7FF#");
    assert_eq!(adapter.wire(1), ["7FF#"]);
}

fn a_send_waits_for_a_node_that_comes_on() {
    let adapter = with_the_node_off();
    let daemon = adapter.start(SLOW);
    let mut client = daemon.client();
    let call =
        client.begin_call("can_send", json!({"bus": BUS, "id": 1, "count": 5, "timeout": 60}));
    daemon.wait_for_bus(BUS, "the errors", |bus| bus["unacknowledged"] == true);
    adapter.firmware().switch_node(true);
    let sent = client.finish_call(call);
    assert_eq!([&sent["ok"], &sent["sent"]], [&json!(true), &json!(5)], "{sent}");
    assert_eq!(adapter.wire(5), ["001#"; 5]);
}

fn a_discarded_frame_is_no_longer_awaited(receive: Receive) {
    let adapter = with_the_node_off();
    adapter.firmware().echo = Echo::OnTheWire;
    let daemon = adapter.start_on(receive, "bitrate = 500000");
    let call = json!({"bus": BUS, "id": 0x123, "timeout": "10ms"});
    daemon.client().fails("can_send", call, "send_unconfirmed");
    adapter.firmware().receive("123#");
    let mut frames = Vec::new();
    wait_until("the node's frame", || {
        frames = daemon.history(BUS).frames;
        frames.retain(|frame| frame["id"] == 0x123);
        !frames.is_empty()
    });
    assert_eq!(column(&frames, "origin"), json!(["device"]));
}

fn frames_that_cannot_be_discarded_are_owned_up_to() {
    let adapter = with_the_node_off();
    exec(&format!("ip link set {} up type can bitrate 5000", adapter.interface));
    let launcher = format!("{} {}", as_nobody(&[]), binary("rigd").display());
    let bench = Bench::new(&Receive::Recvmmsg.rig(&adapter.settings("")));
    let daemon = bench.launched_by(launcher.split_whitespace()).start();
    let failure =
        daemon.client().fails("can_send", json!({"bus": BUS, "id": 1}), "send_unconfirmed");
    assert!(text(&failure["summary"]).contains("may yet go out"), "{failure}");
    let stopped = run(daemon.hilctl().arg("stop"));
    assert!(stopped.code != Some(0) && stopped.stderr.contains("CAP_NET_ADMIN"), "{stopped:?}");
}
