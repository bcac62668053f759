//! A suite on a SocketCAN interface.

use std::fs;

use rigd_testkit::{Bench, column, items, text, workspace};
use serde_json::json;

use crate::bus::{BUS, Receive, vcan};

on_both_paths![a_suite_judges_a_device_on_a_real_bus];

const SUITE: &str = "
suite: {name: lamp}
defaults: {timeout: 120}
tests:
  - id: follows
    steps:
      - signal_set: {signal: Lamp.Mode, value: 2}
      - expect: {signal: EngineData.RPM, equals: 512, within: 60s}
  - id: our_own_frames_are_not_the_devices
    steps:
      - expect: {signal: Lamp.Mode, equals: 2, within: 500ms}
";

fn a_suite_judges_a_device_on_a_real_bus(receive: Receive) {
    let _bus = vcan(BUS);
    let ecu = "[ecu.echo.output.EngineData]\nperiod = '200ms'\nsignals.RPM = 'Lamp.Mode * 256'";
    let bench = Bench::new(&receive.rig(&format!("dbc = ['demo.dbc']\n{ecu}")));
    fs::copy(workspace().join("rigs/demo.dbc"), bench.path("demo.dbc")).unwrap();
    let daemon = bench.start();
    let files = json!([{"path": "lamp.yaml", "text": SUITE}]);
    let run = json!({"suite_path": "lamp.yaml", "files": files, "wait": "50s"});
    let run = daemon.ok("run_test_suite", run);
    assert_eq!((&run["clock"], &run["status"]), (&json!("real"), &json!("completed")), "{run}");

    let results = daemon.ok("get_results", json!({"run_id": run["run_id"]}));
    assert_eq!(column(items(&results["results"]), "status"), json!(["pass", "fail"]), "{results}");
    let slice = daemon.ok("capture_export", json!({"capture": "run1_1"}));
    assert!(text(&slice["content"]).contains("200#00000002"), "{slice}");
}
