use std::fs;
use std::process::Command;

use rigd_testkit::{Bench, Daemon, Process, column, hilctl, items, run, workspace};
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
const SOUND: &str = "
suite: {name: sound}
tests:
  - id: short_hold
    steps:
      - signal_set: {signal: BrakeDemand.Demand, value: 80}
      - expect: {signal: BrakeStatus.Pressure, min: 79, max: 81, within: 1s, holds: 50ms}
  - id: after_itself
    steps:
      - signal_set: {signal: BrakeDemand.Demand, value: 30}
      - expect:
          after: {signal: Pressure, max: 60, within: 5s}
          signal: BrakeStatus.Pressure
          equals: 30
          within: 100ms
";
const UDS: &str = "suite: {name: uds}\ntests: [{id: vin, steps: [sleep: 100ms, uds_request: {read_did: F195, expect: {text: 1.0.0}}]}]";
const WORDS: &str = r#"
suite: {name: words}
tests:
  - id: version
    steps:
      - uart_write: {port: console, text: "version\r"}
      - expect: {port: console, pattern: 'firmware 1\.0', within: 1s}
  - id: any_text
    steps: [expect: {port: console, pattern: '.', within: 2s}]
  - id: vin
    steps: [uds_request: {read_did: F190, expect: {text: RIGDDEMO000000001}}]
  - id: any_answer
    steps: [uds_request: {read_did: F190, expect: {data: "62 f1 90 *"}}]
  - id: no_code
    steps: [uds_request: {read_dtcs: true, expect: {no_dtcs: [P0562]}}]
  - id: regular
    steps: [expect: {message: BrakeStatus, cycle_time: 10ms, over: 500ms}]
  - id: any_pace
    steps: [expect: {message: BrakeStatus, cycle_time: 10ms, tolerance_pct: 90, over: 500ms}]
"#;
const CHANNELS: &str = "
suite: {name: channels}
tests:
  - id: output
    steps:
      - channel_set: {channel: psu.on, value: true}
      - measure: {name: vout, channel: dmm.voltage, limit: {low: 3.2, high: 3.4}}
      - measure: {name: supplied, channel: psu.on, limit: {low: 1, high: 1}}
  - id: no_overvoltage
    steps: [measure: {name: vout, channel: dmm.voltage, limit: {high: 3.6}}]
";
const ENDLESS: &str = "
suite: {name: endless}
clock: real
tests:
  - id: endless
    timeout: 1h
    steps:
      - signal_set: {signal: BrakeDemand.Demand, value: 80}
      - expect: {port: console, pattern: is not printed, within: 1h}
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
const PYTEST_BY_ITSELF: &str = r#"
import pytest

def test_reads(rig, cache):
    rig.expect(message="BrakeStatus", within="1s")
    with pytest.raises(AssertionError):
        rig.expect("BrakeStatus.Pressure", min=150, within="20ms")
    assert rig.signal_read("Pressure")["value"] >= 0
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
        r#"{"component": "B", "outputs": [{"signal": "Checksum9"}, {"signal": "EngineData.RPM"}]}"#,
    );
    let verify = |more: &str| {
        let suite = workspace().join("rigs/suites/brake-response.yaml");
        run(on_demo("verify").arg(suite).words(more).current_dir(bench.folder()))
    };
    assert!(verify("").success().contains("is strong: score 1,"));
    let more = verify("--contract c.json");
    assert_fails(&more, 1, "Checksum9 is in no DBC");
    assert!(more.stdout.contains("missed: EngineData.RPM, which no test"), "{more:?}");
    verify("--contract c.json --min-score 80%").success();
    assert_fails(&verify("--contract c.json --min-score 0.99"), 1, "below --min-score");
    assert_fails(&verify("--report c.json"), 1, "is not a strength report");
}

#[test]
fn sound_tests_catch_every_mutation() {
    let bench = with_file("s.yaml", SOUND);
    let verify = |line: &str| run(on_demo(line).current_dir(bench.folder())).success();
    let report = crate::json(&verify("verify s.yaml --json"));
    assert_outcome(&report, "short_hold", "latency", "caught");
    let in_part = run(on_demo("verify s.yaml --max-runs 1").current_dir(bench.folder()));
    assert_fails(&in_part, 1, "left out by --max-runs");
    run(on_demo("verify").arg(workspace().join("rigs/suites/brake.yaml"))).success();
}

#[test]
fn diagnostics_and_channels_are_mutated_on_both_clocks() {
    let bench = with_file("uds.yaml", UDS);
    fs::write(bench.path("channels.yaml"), CHANNELS).unwrap();
    for clock in ["simulated", "real"] {
        let mut uds = on_demo(&format!("verify uds.yaml --json --clock {clock}"));
        let report = crate::json(&run(uds.current_dir(bench.folder())).success());
        assert_outcome(&report, "vin", "dead_dut", "caught");
        assert_outcome(&report, "vin", "wrong_answer", "caught");

        let mut channels = hilctl();
        channels
            .current_dir(bench.folder())
            .arg("--rig")
            .arg(workspace().join("rigs/regulator.toml"));
        let report = weak_report(channels.words(&format!("verify channels.yaml --clock {clock}")));
        let caught =
            |test: &str| ["caught", "planned"].map(|it| report["per_test"][test][it].clone());
        assert_eq!([caught("output"), caught("no_overvoltage")], [[3, 3], [1, 2]], "{report}");
        assert_eq!(report["vacuous"], json!(["no_overvoltage"]));
        assert!(report["results"].to_string().contains("`measure` of dmm.voltage"), "{report}");
    }
}

#[test]
fn text_answers_and_timing_are_mutated() {
    let bench = with_file("s.yaml", WORDS);
    let report = weak_report(on_demo("verify s.yaml").current_dir(bench.folder()));
    for (test, kind, outcome) in [
        ("version", "wrong_text", "caught"),
        ("any_text", "wrong_text", "missed"),
        ("vin", "wrong_answer", "caught"),
        ("no_code", "wrong_answer", "caught"),
        ("any_answer", "wrong_answer", "missed"),
        ("regular", "skipped_cycle", "caught"),
        ("any_pace", "skipped_cycle", "missed"),
    ] {
        assert_outcome(&report, test, kind, outcome);
    }
}

#[test]
fn no_score_excuses_a_vacuous_test() {
    let absent = "  - {id: absent, steps: [expect: {pattern: panic, never: 100ms}]}\n";
    for suite in [VACUOUS, &format!("{SOUND}{absent}")] {
        let bench = with_file("s.yaml", suite);
        let finished = run(on_demo("verify s.yaml --min-score 0.01").current_dir(bench.folder()));
        assert_fails(&finished, 1, "vacuous test");
    }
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

fn with_endless_suite() -> Daemon {
    let daemon = Daemon::demo();
    fs::write(daemon.bench.path("s.yaml"), ENDLESS).unwrap();
    daemon
}

fn is_sending(status: &Value) -> bool {
    !items(&status["jobs"]).is_empty()
}

#[test]
fn ctrl_c_ends_a_trial_and_the_wait_for_one() {
    let daemon = with_endless_suite();
    let start = || {
        Process::spawn(
            daemon.hilctl().current_dir(daemon.bench.folder()).words("verify s.yaml --wait 1h"),
        )
    };
    let mut running = start();
    daemon.wait_for_status("the test to drive", is_sending);
    let mut queued = start();
    daemon.wait_for_status("the second to queue", |it| !it["lease"]["queue"][0].is_null());
    for verify in [&mut queued, &mut running] {
        assert_fails(&verify.interrupt(), 1, "a signal stopped it");
    }
    let status = daemon.status();
    assert!(status["lease"].is_null() && !is_sending(&status), "{status}");
    assert_eq!(daemon.ok("list_runs", json!({}))["runs"], json!([]));
}

#[test]
fn an_agent_has_its_lease_back_once_it_has_cancelled_a_verification() {
    let daemon = with_endless_suite();
    let (mut client, _server) =
        serve(daemon.hilctl().current_dir(daemon.bench.folder()).words("mcp --tools authoring"));
    let write = json!({"port": "console", "text": "version\n"});
    client.ok("uart_write", write.clone());
    let call = client.begin_call("verify_suite", json!({"suite_path": "s.yaml"}));
    daemon.wait_for_status("the test to drive", is_sending);
    client.fails("uart_write", write.clone(), "rig_leased");

    let params = json!({"requestId": call});
    client.send(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}));
    rigd_testkit::wait_until("the lease", || {
        client.call("uart_write", write.clone())["ok"] == true
    });
    assert!(!is_sending(&daemon.status()));
    fs::write(daemon.bench.path("uds.yaml"), UDS).unwrap();
    client.ok("run_test_suite", json!({"suite_path": "uds.yaml"}));
    let runs = daemon.ok("list_runs", json!({}));
    assert_eq!(column(items(&runs["runs"]), "suite_name"), json!(["uds"]));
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
    assert_outcome(&report, "test_it.py::test_swallows", "glitch", "wrong_reason");
    let mutations = items(&report["planned_mutations"]);
    assert!(mutations.iter().any(|it| it["params"]["delay_s"].as_f64() > Some(3.0)), "{report}");
}

#[test]
#[ignore = "needs Python and pytest"]
fn what_pytest_only_reads_is_mutated_and_its_report_stays() {
    let bench = with_file("test_it.py", PYTEST_BY_ITSELF);
    fs::write(bench.path("pytest.ini"), "[pytest]\naddopts = --junitxml=real.xml").unwrap();
    let report =
        weak_report(with_package(&mut on_demo("verify test_it.py")).current_dir(bench.folder()));
    let kinds = column(items(&report["planned_mutations"]), "mutation_type");
    assert_eq!(kinds, json!(["dead_dut", "stuck_output"]), "{report}");
    assert_outcome(&report, "test_it.py::test_reads", "stuck_output", "missed");
    assert!(!bench.path("real.xml").exists() && !bench.path(".pytest_cache").exists());
}
