//! A gateway between two SocketCAN interfaces.

use std::fs;

use rigd_testkit::{Bench, Daemon, count, items, text, wait_until, workspace};
use serde_json::json;

use crate::bus::{BUS, Candump, PEER, cansend, frames_in, tunnel, vcan};
use crate::system::exec;

fn joining(more: &str) -> Daemon {
    let bench = Bench::new(&format!(
        "permissions = {{ can_write = true, fault_inject = true }}
         can.{BUS}.dbc = ['demo.dbc']\ncan.{PEER} = {{}}
         [gateway.between]\nbuses = ['{BUS}', '{PEER}']\n{more}"
    ));
    fs::copy(workspace().join("rigs/demo.dbc"), bench.path("demo.dbc")).unwrap();
    bench.start()
}

fn wait_for_count(daemon: &Daemon, key: &str, least: u64) -> serde_json::Value {
    daemon.wait_for_status(key, |status| count(&status["gateways"][0][key]) >= least)
}

#[test]
fn a_gateway_changes_and_disturbs_frames_and_obeys_the_stop() {
    let _buses = [vcan(BUS), vcan(PEER)];
    let daemon = joining("message.Lamp = { delay = '5ms', signals.Mode = 'Mode + 1' }");
    let far = Candump::start(PEER);
    cansend(BUS, "400#0100");
    wait_for_count(&daemon, "passed", 1);
    daemon.ok("fault_inject", json!({"fault": "dropout", "message": "Lamp", "duration": "1h"}));
    cansend(BUS, "400#0000");
    wait_for_count(&daemon, "dropped", 1);
    daemon.ok("rig_stop", json!({}));
    cansend(BUS, "001#01");
    assert!(text(&wait_for_count(&daemon, "dropped", 2)["summary"]).contains("gateway between"));
    daemon.ok("rig_resume", json!({}));
    cansend(BUS, "400#0000");
    assert_eq!(frames_in(&far.log(2)), ["400#0200", "400#0100"]);
    cansend(PEER, "002#02");
    wait_for_count(&daemon, "passed", 3);
    let near = daemon.ok("can_read", json!({"bus": BUS, "cursor": 0}));
    let origins = Vec::from_iter(items(&near["frames"]).iter().map(|frame| &frame["origin"]));
    assert_eq!(origins, ["local", "local", "local", "local", "device"]);

    exec(&format!("ip link set {PEER} down"));
    cansend(BUS, "003#03");
    assert!(text(&wait_for_count(&daemon, "lost", 1)["summary"]).contains("has lost 1 frame"));
    wait_until("the loss in the audit trail", || {
        daemon.ok("timeline", json!({"cursor": 0})).to_string().contains("sends_lost")
    });
}

#[test]
fn a_loop_through_the_wires_is_broken() {
    let _wire = tunnel();
    let daemon = joining("");
    cansend(BUS, "001#01");
    assert!(text(&wait_for_count(&daemon, "lost", 1)["summary"]).contains("went round a loop"));
}
