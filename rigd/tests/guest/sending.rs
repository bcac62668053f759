//! What `can_send` puts on the wire, and what it says when it cannot.

use rigd_testkit::{Daemon, column, count, items};
use serde_json::json;

use crate::bus::{BUS, Candump, PEER, Receive, account_for, cansend, frames_in, tunnel, vcan};
use crate::system::{assert_not_spinning, exec};

on_both_paths![
    candump_sees_what_was_asked_for,
    a_refused_send_puts_nothing_on_the_wire,
    a_full_queue_is_a_named_error,
    a_slow_queue_is_waited_for,
];

fn candump_sees_what_was_asked_for(receive: Receive) {
    let _bus = tunnel();
    let daemon = receive.start("");
    let (ours, theirs) = (Candump::start(PEER), Candump::start("vcan0"));
    let cases = [
        (json!({"id": "0x123", "data": "01a2ff"}), "123#01A2FF"),
        (json!({"id": 1, "extended": true}), "00000001#"),
        (json!({"id": 2, "remote": true, "dlc": 4}), "002#R4"),
        (json!({"id": 3, "fd": true, "data": "ab"}), "003##0AB"),
        (
            json!({"id": 4, "fd": true, "brs": true, "data": "11".repeat(12)}),
            "004##1111111111111111111111111",
        ),
    ];
    for (mut call, frame) in cases.clone() {
        call["bus"] = BUS.into();
        call["timeout"] = 30.into();
        daemon.ok("can_send", call);
        cansend("vcan0", frame);
    }
    // Against cansend's frames, because kernels differ in the FD flags that they add.
    assert_eq!(frames_in(&ours.log(cases.len())), frames_in(&theirs.log(cases.len())));
}

fn a_refused_send_puts_nothing_on_the_wire(receive: Receive) {
    let _bus = vcan(BUS);
    let unpermitted = format!("can.{BUS}.receive = '{}'", receive.name());
    for rig in [unpermitted, receive.rig("listen_only = true")] {
        let daemon = Daemon::start(&rig);
        let wire = Candump::start(BUS);
        daemon.client().fails("can_send", json!({"bus": BUS, "id": 1}), "permission_denied");
        cansend(BUS, "7FF#");
        account_for(&daemon, 1);
        assert_eq!(frames_in(&wire.log(1)), ["7FF#"], "{rig}");
    }
}

fn a_full_queue_is_a_named_error(receive: Receive) {
    let _bus = vcan(BUS);
    let daemon = receive.start("");
    let wire = Candump::start(BUS);
    exec(&format!("tc qdisc add dev {BUS} root pfifo limit 0"));
    let mut client = daemon.client();
    let call = json!({"bus": BUS, "id": 1, "timeout": "200ms"});
    assert_eq!(client.fails("can_send", call, "send_queue_full")["sent"], 0);

    // A patient call waits without spinning, holds up no other, and goes out once there is room.
    let patient = client.begin_call("can_send", json!({"bus": BUS, "id": 2, "timeout": "300s"}));
    client.ok("rig_status", json!({}));
    assert_not_spinning(&daemon);
    exec(&format!("tc qdisc delete dev {BUS} root"));
    assert_eq!(client.finish_call(patient)["sent"], 1);
    assert_eq!(frames_in(&wire.log(1)), ["002#"]);
    assert_eq!(column(&daemon.history(BUS).frames, "id"), json!([2]));

    let trail = client.ok("timeline", json!({"cursor": 0, "kinds": ["action"]}));
    assert_eq!(column(items(&trail["events"]), "outcome"), json!(["allowed", "failed", "allowed"]));
}

fn a_slow_queue_is_waited_for(receive: Receive) {
    let _bus = tunnel();
    let daemon = receive.start("");
    let wire = Candump::start(PEER);
    // Room for ten frames, and a thousand a second.
    exec(&format!("tc qdisc add dev {BUS} root tbf rate 128kbit burst 160 limit 160"));
    let sent = daemon.ok("can_send", json!({"bus": BUS, "id": 1, "count": 300, "timeout": 30}));
    assert_eq!(count(&sent["sent"]), 300);
    assert_eq!(frames_in(&wire.log(300)), ["001#"; 300]);
    assert_eq!(column(&daemon.history(BUS).frames, "origin"), json!(vec!["rig"; 300]));
}
