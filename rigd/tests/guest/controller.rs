//! A CAN controller with a real driver: QEMU's SJA1000. can0 is ours, and can1 is the device.

use rigd_testkit::{Daemon, Process, column, float, text, wait_for};
use serde_json::{Value, json};

use crate::bus::{BUS, Candump, Receive, account_for, cansend, frames_in};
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
];

/// Leaves can0 down at 125 kbit/s, and can1 up.
pub fn controllers() -> [Undo; 2] {
    exec("ip link set can0 type can bitrate 125000 listen-only off restart-ms 0");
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
        "controller_overflows": 0, "problem": null,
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
    assert_eq!(settings()["ctrlmode"], json!(["LISTEN-ONLY"]));
    let wire = Candump::start("can1");
    daemon.client().fails("can_send", json!({"bus": BUS, "id": 1}), "permission_denied");
    cansend("can1", "002#");
    let bus = account_for(&daemon, 1);
    assert_eq!([&bus["listen_only"], &bus["writable"]], [true, false]);
    assert_eq!(frames_in(&wire.log(1)), ["002#"]);
}

fn a_frame_that_stays_queued_is_not_recorded_as_sent(receive: Receive) {
    let _controllers = controllers();
    let daemon = receive.start("interface = 'can0'\nbitrate = 250000");
    // It holds frames back, as a bus does on which nobody acknowledges.
    exec("tc qdisc add dev can0 root plug limit 1000");
    let _plug = Undo("tc qdisc delete dev can0 root".into());
    let call = json!({"bus": BUS, "id": 1, "timeout": "200ms"});
    assert_eq!(daemon.client().fails("can_send", call, "send_unconfirmed")["sent"], 0);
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
