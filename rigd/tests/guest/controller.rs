//! A CAN controller with a real driver: QEMU's SJA1000. can0 is ours, and can1 is the device.

use std::fs;
use std::path::Path;

use rigd_testkit::{Bench, Daemon, Process, Pty, column, float, text, wait_for, wait_until};
use serde_json::{Value, json};

use crate::bus::{BUS, Candump, Receive, account_for, cansend, frames_in};
use crate::setup::complaint;
use crate::system::{Undo, assert_not_spinning, command, exec};

on_both_paths![
    the_rig_files_settings_reach_the_controller,
    a_listen_only_controller_hears_and_sends_nothing,
    a_frame_that_stays_queued_is_not_recorded_as_sent,
];
in_guest![
    what_the_rig_file_leaves_out_is_used_as_found,
    a_restart_leaves_a_controller_that_is_set_up_alone,
    fd_on_a_classic_controller_is_a_named_problem,
    a_bus_off_is_a_gap_and_waits_in_the_queue_of_events,
    a_frame_that_stays_queued_with_no_error_is_discarded,
    a_bus_that_hides_its_errors_is_not_called_clean,
    an_slcan_has_no_bitrate_that_nobody_told_the_kernel,
];

/// Leaves can0 down at 125 kbit/s, and can1 up.
pub fn controllers() -> [Undo; 2] {
    exec(
        "ip link set can0 type can bitrate 125000 listen-only off berr-reporting off restart-ms 0",
    );
    exec("ip link set can1 up type can bitrate 250000");
    ["can0", "can1"].map(|interface| Undo(format!("ip link set {interface} down")))
}

/// can0, as `ip` sees it.
fn settings() -> Value {
    let links: Value = serde_json::from_str(&exec("ip -details -json link show can0")).unwrap();
    links[0]["linkinfo"]["info_data"].clone()
}

fn the_rig_files_settings_reach_the_controller(receive: Receive) {
    let _controllers = controllers();
    let daemon = receive
        .start("interface = 'can0'\nbitrate = 250000\nsample_point = 0.75\nrestart_ms = 150");
    let set = settings();
    assert_eq!(set["bittiming"]["bitrate"], 250_000, "{set}");
    assert_eq!(set["bittiming"]["sample_point"], "0.750", "{set}");
    assert_eq!(set["restart_ms"], 150, "{set}");
    let bus = &daemon.status()["buses"][0];
    let shown = json!({
        "interface": "can0", "state": "error_active", "bitrate": 250_000, "sample_point": 0.75,
        "restart_ms": 150, "listen_only": false, "fd": false, "tx_errors": 0, "rx_errors": 0,
        "controller_overflows": 0, "problem": null, "berr_reporting": true, "warnings": [],
        "sees": {"sends": "wire", "errors": "all", "overruns": true, "timestamps": "kernel"},
    });
    for (field, value) in shown.as_object().unwrap() {
        assert_eq!(&bus[field], value, "{field} of {bus}");
    }

    // Here the driver echoes a frame once it is on the wire, where vcan's is looped back at once.
    let wire = Candump::start("can1");
    daemon.ok("can_send", json!({"bus": BUS, "id": 1, "timeout": 30}));
    cansend("can0", "001#");
    account_for(&daemon, 2);
    cansend("can1", "001#");
    account_for(&daemon, 3);
    assert_eq!(column(&daemon.history(BUS).frames, "origin"), json!(["rig", "local", "device"]));
    assert_eq!(frames_in(&wire.log(3)), ["001#"; 3]);
}

fn a_listen_only_controller_hears_and_sends_nothing(receive: Receive) {
    let _controllers = controllers();
    let daemon = receive.start("interface = 'can0'\nbitrate = 250000\nlisten_only = true");
    assert_eq!(settings()["ctrlmode"], json!(["LISTEN-ONLY", "BERR-REPORTING"]));
    let wire = Candump::start("can1");
    daemon.client().fails("can_send", json!({"bus": BUS, "id": 1}), "permission_denied");
    cansend("can1", "002#");
    let bus = account_for(&daemon, 1);
    assert_eq!([&bus["listen_only"], &bus["writable"]], [true, false]);
    assert_eq!(frames_in(&wire.log(1)), ["002#"]);
}

fn a_frame_that_stays_queued_is_not_recorded_as_sent(receive: Receive) {
    let _controllers = controllers();
    let daemon = receive.start("interface = 'can0'\nbitrate = 250000\nreset_link = false");
    // It holds frames back, as a bus does on which nobody acknowledges.
    exec("tc qdisc add dev can0 root plug limit 1000");
    let _plug = Undo("tc qdisc delete dev can0 root".into());
    let call = json!({"bus": BUS, "id": 1, "timeout": "200ms"});
    let failure = daemon.client().fails("can_send", call, "send_unconfirmed");
    assert!(
        failure["sent"] == 0 && text(&failure["summary"]).contains("may yet go out"),
        "{failure}"
    );
    cansend("can1", "002#");
    account_for(&daemon, 1);

    exec("tc qdisc change dev can0 root plug release_indefinite");
    account_for(&daemon, 2);
    let frames = daemon.history(BUS).frames;
    assert_eq!(column(&frames, "id"), json!([2, 1]));
    assert_eq!(column(&frames, "origin"), json!(["device", "rig"]));
}

fn what_the_rig_file_leaves_out_is_used_as_found() {
    let _controllers = controllers();
    exec("ip link set can0 up type can bitrate 250000 restart-ms 70 listen-only on");
    let found = settings();
    let daemon = Receive::PacketRing.start("interface = 'can0'");
    assert_eq!(settings(), found);
    let refusal = daemon.client().call("can_send", json!({"bus": BUS, "id": 1}));
    assert!(refusal["ok"] == false && refusal.to_string().contains("listen"), "{refusal}");

    // The load needs the bitrate, which only the interface knows.
    let _traffic = Process::spawn(&mut command("cangen can1 -g 20 -i"));
    let bus = daemon.wait_for_bus(BUS, "a load", |bus| float(&bus["bus_load_percent"]) > 0.0);
    assert_eq!([&bus["bitrate"], &bus["restart_ms"]], [250_000, 70]);
}

fn a_restart_leaves_a_controller_that_is_set_up_alone() {
    let _controllers = controllers();
    let mut daemon =
        Receive::PacketRing.start("interface = 'can0'\nbitrate = 250000\nsample_point = 0.8");
    // candump ends if its interface goes down.
    let bystander = Candump::start("can0");
    daemon.restart();
    cansend("can1", "001#");
    assert_eq!(frames_in(&bystander.log(1)), ["001#"]);
}

fn fd_on_a_classic_controller_is_a_named_problem() {
    let _controllers = controllers();
    let settings = "interface = 'can0'\nbitrate = 250000\ndata_bitrate = 2000000";
    let daemon = Daemon::start(&Receive::PacketRing.rig(settings));
    let bus = daemon.wait_for_bus(BUS, "a problem", |bus| bus["problem"].is_object());
    assert!(text(&bus["problem"]["what"]).contains("can0"), "{bus}");
    daemon.client().fails("can_send", json!({"bus": BUS, "id": 1}), "bus_unavailable");
    assert_not_spinning(&daemon);
}

fn a_bus_off_is_a_gap_and_waits_in_the_queue_of_events() {
    let _controllers = controllers();
    let daemon = Receive::Recvmmsg.start("interface = 'can0'\nbitrate = 250000");
    // The emulated controller never fails, but its driver echoes the frame that would report it.
    cansend("can0", "20000040#0000000000000000");
    let event =
        wait_for("an event", || daemon.ok("poll_events", json!({}))["events"].get(0).cloned());
    assert_eq!(event["kind"], "bus_off", "{event}");
    assert_eq!(daemon.history(BUS).gaps[0]["cause"], "bus_off");
}

fn a_frame_that_stays_queued_with_no_error_is_discarded() {
    let _controllers = controllers();
    let daemon = Receive::PacketRing.start("interface = 'can0'\nbitrate = 250000");
    let wire = Candump::start("can1");
    exec("tc qdisc add dev can0 root plug limit 1000");
    let _plug = Undo("tc qdisc delete dev can0 root".into());
    daemon.client().fails(
        "can_send",
        json!({"bus": BUS, "id": 1, "timeout": "100ms"}),
        "send_unconfirmed",
    );
    exec("tc qdisc change dev can0 root plug release_indefinite");
    daemon.ok("can_send", json!({"bus": BUS, "id": 2, "timeout": 30}));
    assert_eq!(frames_in(&wire.log(1)), ["002#"]);
    assert_eq!(daemon.history(BUS).gaps[0]["cause"], "interface_down");
}

fn a_bus_that_hides_its_errors_is_not_called_clean() {
    let _controllers = controllers();
    exec("ip link set can0 up type can bitrate 250000 sample-point 0.75");
    let start = |settings: &str| {
        let more = format!(
            "interface = 'can0'\ndbc = ['a.dbc']\n{settings}\n[trigger.errors]\nwhen = 'error_frame'"
        );
        let bench = Bench::new(&Receive::PacketRing.rig(&more));
        fs::write(bench.path("a.dbc"), "BO_ 256 Status: 0 Dut\n").unwrap();
        let daemon = bench.start();
        cansend("can1", "100#");
        account_for(&daemon, 1);
        daemon
    };
    let audit = json!({"bus": BUS, "cursor": 0});
    let as_found = start("");
    let doubt = as_found.client().fails("bus_audit", audit.clone(), "inconclusive");
    assert!(text(&doubt["likely_causes"][0]).contains("berr_reporting = true"), "{doubt}");
    as_found.ok("bus_audit", json!({"bus": BUS, "cursor": 0, "ignore": ["error_frame"]}));
    assert!(text(&complaint(&mut as_found.hilctl(), "errors").unwrap()["what"]).contains("unseen"));
    assert!(text(&as_found.status()["summary"]).contains("trigger errors can miss"));
    drop(as_found);

    let set_up = start("bitrate = 250000");
    set_up.ok("bus_audit", audit);
    assert_eq!(set_up.status()["triggers"][0]["problem"], Value::Null);
    assert_eq!(settings()["bittiming"]["sample_point"], "0.750", "the timing is left alone");
}

fn an_slcan_has_no_bitrate_that_nobody_told_the_kernel() {
    let mut adapter = Pty::open();
    let _slcand = Process::spawn(&mut command(&format!(
        "slcand -F -o -s6 {} {BUS}",
        adapter.path().canonicalize().unwrap().display()
    )));
    wait_until("the interface", || Path::new("/sys/class/net").join(BUS).exists());
    exec(&format!("ip link set {BUS} up"));
    let daemon =
        Daemon::start(&format!("permissions.can_write = true\ncan.{BUS}.restart_ms = 100"));
    let bus = &daemon.status()["buses"][0];
    let shown =
        ["kernel_driver", "receive", "bitrate", "bus_load_percent", "problem"].map(|key| &bus[key]);
    assert_eq!(json!(shown), json!(["slcan", "recvmmsg", null, null, null]), "{bus}");
    assert_eq!(
        bus["sees"],
        json!({"sends": "queue", "errors": "none", "overruns": false, "timestamps": "kernel"})
    );
    let sent = daemon.ok("can_send", json!({"bus": BUS, "id": 0x123, "timeout": 30}));
    assert_eq!(sent["confirmed"], "queue");
    adapter.wait_for_text("t1230");
}
