//! A virtual ECU on a SocketCAN interface.

use std::fs;

use rigd_testkit::{Bench, items, text, wait_until, workspace};
use serde_json::json;

use crate::bus::{BUS, Candump, Receive, cansend, frames_in, vcan};

on_both_paths![a_virtual_ecu_is_a_device_on_a_real_bus];

fn a_virtual_ecu_is_a_device_on_a_real_bus(receive: Receive) {
    let _bus = vcan(BUS);
    let ecu = "[ecu.echo.output.EngineData]\nperiod = '200ms'\nsignals.RPM = 'Lamp.Mode * 256'";
    let bench = Bench::new(&receive.rig(&format!("dbc = ['demo.dbc']\n{ecu}")));
    fs::copy(workspace().join("rigs/demo.dbc"), bench.path("demo.dbc")).unwrap();
    let daemon = bench.start();
    let wait_for_rpm = |rpm: u64| {
        wait_until("the ECU to follow its input", || {
            daemon.client().call("signal_read", json!({"signal": "RPM"}))["value"] == rpm
        });
    };
    daemon.ok("can_send", json!({"bus": BUS, "id": "0x400", "data": "0100", "timeout": 30}));
    wait_for_rpm(256);
    cansend(BUS, "400#0200");
    wait_for_rpm(512);
    assert_eq!(frames_in(&Candump::start(BUS).log(1))[0], "200#00000002");

    let all = daemon.ok("can_read", json!({"bus": BUS, "cursor": 0, "limit": 10_000}));
    let (own, others): (Vec<_>, Vec<_>) =
        items(&all["frames"]).iter().partition(|it| it["id"] == 0x200);
    assert!(own.iter().all(|frame| frame["origin"] == "device"), "{own:?}");
    assert_eq!(Vec::from_iter(others.iter().map(|frame| &frame["origin"])), ["rig", "local"]);

    daemon.ok("rig_stop", json!({}));
    // A stop is no stimulus, so the silence would otherwise be judged from the frame sent above.
    let silence = json!({"message": "EngineData", "silence": "600ms", "since": "1ms"});
    assert_eq!(daemon.ok("expect", silence)["verdict"], "pass");
    assert!(text(&daemon.status()["summary"]).contains("ECU echo is silent"));
    daemon.ok("rig_resume", json!({}));
    assert_eq!(frames_in(&Candump::start(BUS).log(1))[0], "200#00000002");
}
