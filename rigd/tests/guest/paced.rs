//! Replay, load and the self-test on SocketCAN.

use std::fs;

use rigd_testkit::{Daemon, Process, column, count, items, run};
use serde_json::{Value, json};

use crate::bus::{BUS, Candump, PEER, Receive, assert_frames, tunnel};
use crate::candlelight::Adapter;
use crate::system::{Undo, command, exec};

on_both_paths![a_log_is_replayed_whole_through_a_slow_queue];
in_guest![
    a_load_goes_through_an_adapter_and_is_answered,
    the_selftest_measures_two_wired_interfaces
];

fn result(daemon: &Daemon, line: &str) -> Value {
    let mut hilctl = daemon.hilctl();
    let finished =
        run(hilctl.current_dir(daemon.bench.folder()).arg("--json").args(line.split(' ')));
    serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished:?}"))
}

fn a_log_is_replayed_whole_through_a_slow_queue(receive: Receive) {
    let _bus = tunnel();
    let daemon = receive.start("");
    let wire = Candump::start(PEER);
    // It has room for ten frames, as a controller's queue, and passes fewer than the log has.
    exec(&format!("tc qdisc add dev {BUS} root tbf rate 128kbit burst 160 limit 160"));
    let frames = Vec::from_iter((0..200).map(|number| format!("{:03X}#{number:04X}", number % 7)));
    let line = |(number, frame)| format!("(1.{:06}) {BUS} {frame}\n", number * 100);
    fs::write(daemon.bench.path("a.log"), String::from_iter((0..).zip(&frames).map(line))).unwrap();
    let replay = result(&daemon, &format!("replay {BUS} a.log --max-late 60s"));
    let counts = ["ok", "sent", "dropped", "unconfirmed"].map(|key| &replay[key]);
    assert_eq!(json!(counts), json!([true, 200, 0, 0]), "{replay}");
    // The queue is emptied on either CPU, so the kernel may hand the peer its frames in another order.
    let log = wire.log(200);
    let mut lines = Vec::from_iter(log.lines());
    lines.sort_by_key(|line| line.rsplit('#').next());
    assert_frames(&lines.join("\n"), frames);
}

fn a_load_goes_through_an_adapter_and_is_answered() {
    let adapter = Adapter::plug_in();
    let daemon = adapter.start("bitrate = 500000");
    let mut client = daemon.client();
    let load = json!({
        "bus": BUS, "id": 0x100, "rate": 2, "duration": "1s", "tolerance": 99,
        "response_id": 0x101, "timeout": "30s",
    });
    let call = client.begin_call("can_load", load);
    for request in 1..=2 {
        adapter.wire(request);
        adapter.firmware().receive("101#");
    }
    let loaded = client.finish_call(call);
    assert_eq!(loaded["ok"], true, "{loaded}");
    assert_eq!([&loaded["sent"], &loaded["responses"]["answered"]], [2, 2]);
}

fn the_selftest_measures_two_wired_interfaces() {
    let _bus = tunnel();
    let rig = format!(
        "permissions.can_write = ['{BUS}']\ncan = {{ {BUS} = {{}}, {PEER} = {{}}, vcan0 = {{}} }}"
    );
    let daemon = Daemon::start(&rig);
    let report = result(&daemon, "selftest --duration 200ms -o report.json");
    assert_eq!(report["ok"], true, "{report}");
    let [wire] = items(&report["wires"]) else { panic!("{report}") };
    assert_eq!([&wire["from"], &wire["to"]], [BUS, PEER]);
    assert!(count(&wire["delivery"]["sent"]) > 200 && wire["delivery"]["lost"] == 0, "{wire}");
    for figure in ["latency", "timestamp_offset", "restbus_error"] {
        assert!(wire[figure]["max"].is_f64(), "{figure} of {wire}");
    }
    assert_eq!(column(items(&report["skipped"]), "resource"), json!([PEER, "vcan0"]));
    let saved = fs::read_to_string(daemon.bench.path("report.json")).unwrap();
    assert!(saved.contains("\"vxcan\""), "{saved}");
    assert!(daemon.history(PEER).frames.iter().all(|frame| frame["origin"] != "rig"));

    // This gateway passes on everything but the restbus's frames.
    exec("cangw -A -s peer -d vcan0 -f 9FFFFFF0:9FFFFFFF -e");
    let _gateway = Undo("cangw -F".into());
    let report = result(&daemon, &format!("selftest {BUS} vcan0 --duration 200ms -o report.json"));
    assert!(
        report["ok"] == false && count(&report["wires"][0]["delivery"]["lost"]) > 0,
        "{report}"
    );

    let _device = Process::spawn(&mut command(&format!("cangen {PEER} -g 20 -I 100")));
    daemon.wait_for_bus(BUS, "a device's frames", |_| {
        daemon.ok("can_read", json!({"bus": BUS, "ids": [0x100]}))["frames"] != json!([])
    });
    let refused = result(&daemon, &format!("selftest {BUS} {PEER} -o report.json"));
    assert!(refused["ok"] == false && refused.to_string().contains("traffic"), "{refused}");
}
