use std::fs;
use std::process::Command;

use rigd_testkit::{Bench, Daemon, items, run, workspace};
use serde_json::{Value, json};

use crate::mcp::serve;
use crate::run::python::with_package;
use crate::{Words, assert_fails, on_demo};

const VACUOUS: &str = "
suite: {name: idle}
tests:
  - id: own
    steps:
      - signal_set: {signal: BrakeDemand.Demand, value: 80}
      - expect: {signal: BrakeDemand.Demand, equals: 80, within: 5s, own: true}
";
const MIXED: &str = "
suite: {name: mixed}
tests:
  - id: sharp
    steps:
      - signal_set: {signal: BrakeDemand.Demand, value: 80}
      - expect: {signal: BrakeStatus.Pressure, min: 79, max: 81, within: 300ms}
      - expect: {signal: BrakeStatus.Pressure, min: 79, max: 81, holds: 100ms}
      - fault_inject: {fault: dropout, message: BrakeDemand, duration: 400ms}
      - expect: {signal: BrakeStatus.Pressure, max: 1, within: 300ms}
  - id: blunt
    depends_on: [sharp]
    steps:
      - fault_inject: {fault: dropout, message: BrakeDemand}
      - expect: {signal: BrakeStatus.Pressure, min: 0, within: 300ms}
  - id: guarded
    setup: [expect: {message: BrakeStatus, within: 1s}]
    steps: [expect: {message: BrakeStatus, within: 1s}]
  - id: broken
    steps: [expect: {signal: BrakeStatus.Pressure, min: 150, within: 100ms}]
";
const PYTEST: &str = r#"
import contextlib

def test_sharp(rig):
    rig.signal_set("BrakeDemand.Demand", 0)
    rig.expect("BrakeStatus.Pressure", lambda bar: bar < 1, within="3s")
    rig.signal_set("BrakeDemand.Demand", 80)
    rig.expect("BrakeStatus.Pressure", lambda bar: abs(bar - 80) < 1, within="3s")

def test_swallows(rig):
    with contextlib.suppress(AssertionError):
        rig.expect("BrakeStatus.Pressure", min=0, max=150, holds="100ms")
    assert True
"#;

fn with_file(name: &str, text: &str) -> Bench {
    let bench = Bench::without_rig();
    fs::write(bench.path(name), text).unwrap();
    bench
}

#[track_caller]
fn weak_report(command: &mut Command) -> Value {
    let finished = run(command.arg("--json"));
    assert_eq!(finished.code, Some(1), "{finished:?}");
    crate::json(&finished.stdout)
}

#[track_caller]
fn assert_outcome(report: &Value, test: &str, kind: &str, outcome: &str) {
    let is_it = |it: &&Value| it["test_id"] == test && it["mutation"]["mutation_type"] == kind;
    let found = items(&report["results"]).iter().find(is_it).cloned();
    let found = found.unwrap_or_else(|| panic!("{test} had no {kind}: {report}"));
    assert_eq!(found["outcome"], outcome, "{found}");
    assert_eq!(found["advice"].is_string(), outcome == "missed", "{found}");
}

#[test]
fn the_example_is_strong_until_a_contract_names_more() {
    let bench = with_file(
        "c.json",
        r#"{"component": "B", "outputs": [{"signal": "Checksum9"}, {"signal": "BrakeStatus.Counter"}]}"#,
    );
    let verify = |more: &str| {
        let suite = workspace().join("rigs/suites/brake-response.yaml");
        run(on_demo("verify").arg(suite).words(more).current_dir(bench.folder()))
    };
    assert!(verify("").success().contains("is strong: score 1,"));
    let more = verify("--contract c.json");
    assert_fails(&more, 1, "Checksum9 is in no DBC");
    assert!(more.stdout.contains("missed: BrakeStatus.Counter, which no test"), "{more:?}");
    verify("--contract c.json --min-score 80%").success();
    assert_fails(&verify("--contract c.json --min-score 0.99"), 1, "below --min-score");
    assert_fails(&verify("--report c.json"), 1, "is not a strength report");
}

#[test]
fn each_outcome_is_told_apart() {
    let bench = with_file("s.yaml", MIXED);
    let report = weak_report(on_demo("verify s.yaml").current_dir(bench.folder()));
    for kind in ["dead_dut", "stuck_output", "latency", "out_of_tolerance", "glitch", "fault"] {
        assert_outcome(&report, "sharp", kind, "caught");
    }
    for kind in ["stuck_output", "latency", "fault"] {
        assert_outcome(&report, "blunt", kind, "missed");
    }
    assert_outcome(&report, "guarded", "dead_dut", "wrong_reason");
    assert_eq!(report["unverifiable"], json!({"broken": "fail"}));
}

#[test]
fn the_tools_keep_to_the_project_and_to_virtual_rigs() {
    let bench = with_file("s.yaml", VACUOUS);
    fs::write(bench.path("real.toml"), "process.x.command = [\"true\"]").unwrap();
    fs::write(bench.path("out.toml"), "can.c = {driver = \"virtual\", dbc = [\"../x.dbc\"]}")
        .unwrap();
    let (mut client, _server) = serve(on_demo("mcp --tools authoring").current_dir(bench.folder()));
    let report =
        client.ok("verify_suite", json!({"suite_path": "s.yaml", "report_path": "r/s.json"}));
    assert_eq!((&report["vacuous"], &report["clock"]), (&json!(["own"]), &json!("simulated")));
    assert_eq!(client.ok("get_strength_report", json!({"report_path": "r/s.json"})), report);
    for (key, value, error_type) in [
        ("report_path", "../s.json", "path_not_allowed"),
        ("rig_toml_path", "out.toml", "path_not_allowed"),
        ("rig_toml_path", "real.toml", "permission_denied"),
    ] {
        let refusal =
            client.fails("verify_suite", json!({"suite_path": "s.yaml", key: value}), error_type);
        assert!(refusal["error"].is_string());
    }
}

#[test]
fn a_trial_on_the_real_clock_leaves_no_run_and_no_lease() {
    let daemon = Daemon::demo();
    fs::write(daemon.bench.path("s.yaml"), VACUOUS).unwrap();
    let mut verify = daemon.hilctl();
    verify.current_dir(daemon.bench.folder()).words("verify s.yaml --clock real --max-runs 1");
    let report = weak_report(&mut verify);
    assert_eq!((&report["vacuous"], &report["clock"]), (&json!(["own"]), &json!("real")));
    assert_eq!(daemon.ok("list_runs", json!({}))["runs"], json!([]));
    assert!(daemon.status()["lease"].is_null());
}

#[test]
fn only_the_lease_sees_its_mutation() {
    let daemon = Daemon::demo();
    let lease = daemon.ok("lease_acquire", json!({"holder": "test"}))["lease"].clone();
    let params = json!({"signal": "BrakeStatus.Pressure", "value": 150});
    let mutation = json!({"mutation_type": "stuck_output", "params": params});
    daemon.ok("set_trial", json!({"lease": lease, "mutation": mutation}));
    let is_stuck = |lease: &Value| {
        let read = json!({"signal": "BrakeStatus.Pressure", "wait": "10s", "lease": lease});
        daemon.ok("signal_read", read)["value"].as_f64().unwrap() > 149.0
    };
    assert!(is_stuck(&lease) && !is_stuck(&Value::Null));
    daemon.ok("set_trial", json!({"lease": lease, "end": true}));
    assert!(!is_stuck(&lease));
}

#[test]
#[ignore = "needs Python and pytest"]
fn pytest_is_verified_unchanged() {
    let bench = with_file("test_it.py", PYTEST);
    let mut verify = on_demo("verify test_it.py --max-runs 5");
    let report = weak_report(with_package(&mut verify).current_dir(bench.folder()));
    assert_eq!(report["vacuous"], json!(["test_it.py::test_swallows"]), "{report}");
    for kind in ["dead_dut", "stuck_output", "latency"] {
        assert_outcome(&report, "test_it.py::test_sharp", kind, "caught");
    }
    assert_outcome(&report, "test_it.py::test_swallows", "glitch", "missed");
    let mutations = items(&report["planned_mutations"]);
    assert!(mutations.iter().any(|it| it["params"]["delay_s"].as_f64() > Some(3.0)), "{report}");
}
