//! Interfaces that come and go.

use rigd_testkit::{Bench, Daemon, Process, column, float, items, run};
use serde_json::{Value, json};

use crate::bus::{BUS, Candump, Receive, account_for, cansend, frames_in, vcan};
use crate::system::{assert_not_spinning, command, exec};

on_both_paths![
    an_interface_goes_down_is_deleted_and_comes_back,
    an_interface_is_absent_at_the_start,
    an_interface_comes_back_under_the_same_index,
    a_restart_leaves_no_frame_outside_its_gap,
    an_outage_while_rigd_is_stopped_is_a_gap,
];
in_guest![with_no_rig_file_all_that_is_up_is_recorded_read_only];

#[track_caller]
fn wait_for_state(daemon: &Daemon, state: &str) -> Value {
    daemon.wait_for_bus(BUS, state, |bus| bus["state"] == state)
}

/// Everything that must hold while the bus cannot be used.
#[track_caller]
fn check_outage(daemon: &Daemon, state: &str) {
    let bus = wait_for_state(daemon, state);
    assert!(bus["problem"]["remedy"].is_string(), "{bus}");
    daemon.wait_for_status("an open gap", |status| {
        items(&status["gaps"]).iter().any(|gap| gap["to"].is_null())
    });
    let mut client = daemon.client();
    client.fails("can_send", json!({"bus": BUS, "id": 0x666}), "bus_unavailable");
    assert_not_spinning(daemon);

    // The gap began before this read does.
    let read = client.ok("can_read", json!({"bus": BUS, "since": "10ms"}));
    assert!(items(&read["gaps"]).iter().any(|gap| gap["to"].is_null()), "{read}");
}

fn an_interface_goes_down_is_deleted_and_comes_back(receive: Receive) {
    let bus = vcan(BUS);
    let daemon = receive.start("");
    cansend(BUS, "001#");
    exec(&format!("ip link set {BUS} down"));
    check_outage(&daemon, "down");
    exec(&format!("ip link set {BUS} up"));
    wait_for_state(&daemon, "up");
    cansend(BUS, "002#");
    account_for(&daemon, 2);

    drop(bus);
    check_outage(&daemon, "absent");
    let _bus = vcan(BUS);
    let wire = Candump::start(BUS);
    assert_eq!(wait_for_state(&daemon, "up")["problem"], Value::Null);
    cansend(BUS, "003#");
    daemon.ok("can_send", json!({"bus": BUS, "id": 4, "timeout": 30}));
    assert_eq!(frames_in(&wire.log(2)), ["003#", "004#"], "a refused frame went out late");

    let history = daemon.history(BUS);
    assert_eq!(column(&history.frames, "id"), json!([1, 2, 3, 4]));
    assert!(history.gaps.iter().all(|gap| gap["to"].is_f64()), "{history:?}");
    let (first, last) = (&history.gaps[0], history.gaps.last().unwrap());
    assert_eq!([&first["cause"], &last["cause"]], ["interface_down", "unplugged"]);
    let frame = |index: usize| &history.frames[index]["timestamp"];
    let times = [&first["from"], &first["to"], frame(1), &last["to"], frame(2)];
    assert!(times.map(float).is_sorted(), "{history:?}");
}

fn an_interface_is_absent_at_the_start(receive: Receive) {
    let daemon = Daemon::start(&receive.rig(""));
    check_outage(&daemon, "absent");
    let capture = run(daemon.hilctl().args(["capture", BUS, "--duration", "100ms"]));
    assert_eq!(capture.code, Some(1), "{capture:?}");
    assert!(capture.stderr.contains("unplugged"), "{capture:?}");

    let _bus = vcan(BUS);
    assert_eq!(wait_for_state(&daemon, "up")["receive"], receive.name());
    cansend(BUS, "001#");
    account_for(&daemon, 1);
    let gaps = daemon.history(BUS).gaps;
    assert_eq!(gaps[0]["cause"], "unplugged");
    assert!(gaps.iter().all(|gap| gap["to"].is_f64()), "{gaps:?}");
}

fn an_outage_while_rigd_is_stopped_is_a_gap(receive: Receive) {
    let _bus = vcan(BUS);
    let mut daemon = receive.start("");
    daemon.process.pause();
    cansend(BUS, "001#");
    exec(&format!("ip link set {BUS} down"));
    exec(&format!("ip link set {BUS} up"));
    daemon.process.resume();

    daemon.wait_for_status("a gap that is over", |status| {
        status["gaps"][0]["cause"] == "interface_down" && status["gaps"][0]["to"].is_f64()
    });
    cansend(BUS, "002#");
    account_for(&daemon, 2);
    assert_eq!(column(&daemon.history(BUS).frames, "id"), json!([1, 2]));
}

fn with_no_rig_file_all_that_is_up_is_recorded_read_only() {
    let daemon = Bench::without_rig().start();
    let status = daemon.status();
    assert_eq!(column(items(&status["buses"]), "name"), json!(["vcan0", "vcan1"]));
    assert_eq!(column(items(&status["buses"]), "receive"), json!(["packet_ring", "packet_ring"]));
    daemon.client().fails("can_send", json!({"bus": "vcan0", "id": 1}), "permission_denied");

    let _late = vcan(BUS);
    wait_for_state(&daemon, "up");
    cansend("vcan1", "001#");
    cansend(BUS, "002#");
    account_for(&daemon, 1);
    daemon.wait_for_bus("vcan1", "its frame", |bus| bus["frames"] == 1);
    let ids = ["vcan0", "vcan1", BUS].map(|bus| column(&daemon.history(bus).frames, "id"));
    assert_eq!(ids, [json!([]), json!([1]), json!([2])]);
}

fn an_interface_comes_back_under_the_same_index(receive: Receive) {
    let _bus = vcan(BUS);
    let index = std::fs::read_to_string(format!("/sys/class/net/{BUS}/ifindex")).unwrap();
    let mut daemon = receive.start("");
    daemon.process.pause();
    exec(&format!("ip link delete {BUS}"));
    exec(&format!("ip link add {BUS} index {} up type vcan", index.trim()));
    daemon.process.resume();
    daemon.wait_for_bus(BUS, "a gap to end", |bus| bus["gaps"] != 0 && bus["state"] == "up");
    cansend(BUS, "001#");
    account_for(&daemon, 1);
}

fn a_restart_leaves_no_frame_outside_its_gap(receive: Receive) {
    let _buses = (vcan(BUS), vcan("other"));
    // Closing the first bus takes time, in which the second is not recorded either.
    let mut daemon = receive.start("[can.other]");
    let wire = Candump::start(BUS);
    let mut sender = Process::spawn(&mut command(&format!("cangen {BUS} -g 5 -I 1 -L 8 -D i")));
    daemon.wait_for_bus(BUS, "frames", |bus| bus["frames"] != 0);
    daemon.restart();
    daemon.wait_for_bus(BUS, "frames", |bus| bus["frames"] != 0);
    sender.kill();

    let history = daemon.history(BUS);
    let (from, to) = (float(&history.gaps[0]["from"]), float(&history.gaps[0]["to"]));
    let recorded = column(&history.frames, "data").to_string().to_uppercase();
    for line in wire.log(history.frames.len()).lines() {
        let time: f64 = line[1..line.find(')').unwrap()].parse().unwrap();
        let is_recorded = recorded.contains(line.rsplit('#').next().unwrap());
        assert!(
            is_recorded || (from - 0.001..=to + 0.001).contains(&time),
            "{line}: {from} to {to}"
        );
    }
}
