//! What the keys of a manifest do, and the example suites.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rigd_api::runs::{Phase, Status, TestResult};
use rigd_rigfile::RigFile;
use rigd_suite::check::load;
use rigd_suite::manifest::{Files, Manifest, Role};
use rigd_suite::plan::{Action, Plan, Selection, Step, Suite};
use serde_json::{Value, json};

use crate::DEMO;
use crate::running::{run_until, statuses};

/// `manifest` is `t/s.yaml`.
pub fn project(manifest: &str, others: &[(&str, &str)]) -> Files {
    let all = [("t/s.yaml", manifest)].into_iter().chain(others.iter().copied());
    all.map(|(path, text)| (path, text.as_bytes())).collect()
}

/// `keys` begin on line 4.
pub fn one_test(keys: &str) -> String {
    format!("suite: {{name: s}}\ntests:\n  - id: a\n    {keys}\n")
}

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn rig(text: &str) -> Arc<RigFile> {
    Arc::new(RigFile::parse(text, &repository("rigs/test.toml")).unwrap())
}

#[track_caller]
fn suite(files: &Files, rig: &Arc<RigFile>) -> Suite {
    load(&["t/s.yaml"], files, rig).unwrap_or_else(|problems| panic!("{problems}")).remove(0)
}

fn results(suite: Suite) -> Vec<TestResult> {
    let (suites, selection) = (vec![suite], Selection::default());
    run_until(&Plan { suites, selection, repeat: 1, until_fail: false }, || None).0
}

#[track_caller]
fn on_demo(text: &str) -> Vec<TestResult> {
    results(suite(&project(text, &[]), &DEMO))
}

/// Each as a step would be written, with the arguments that are given.
fn calls(steps: &[Step]) -> Value {
    let call = |step: &Step| match &step.action {
        Action::Call(request) => {
            let mut arguments = json!(request);
            arguments.as_object_mut().unwrap().retain(|_, value| !value.is_null());
            json!({request.spec().name: arguments})
        }
        Action::Sleep(time) => json!({"sleep": time.as_millis() as u64}),
        Action::Python(call) => json!({"python": call}),
    };
    steps.iter().map(call).collect()
}

fn brake_suite_on(rig_file: &str) -> Vec<TestResult> {
    let read = |path: &str| fs::read_to_string(repository(path)).unwrap();
    let blocks = read("rigs/suites/brake-blocks.yaml");
    let files = project(&read("rigs/suites/brake.yaml"), &[("t/brake-blocks.yaml", &blocks)]);
    results(suite(&files, &rig(&read(rig_file))))
}

#[test]
fn the_brake_suite_passes_on_the_demo_rig() {
    let results = brake_suite_on("rigs/demo.toml");
    let reasons = Vec::from_iter(results.iter().map(|result| &result.reason));
    assert_eq!(statuses(&results), [Status::Pass; 5], "{reasons:?}");
}

#[test]
fn the_brake_suite_fails_on_a_slow_ecu_because_it_is_slow() {
    let results = brake_suite_on("rigs/slow-brake.toml");
    let bad = Vec::from_iter(results.iter().filter(|result| result.status != Status::Pass));
    let [failed] = bad[..] else {
        panic!("{:?}", bad.iter().map(|result| &result.reason).collect::<Vec<_>>())
    };
    assert_eq!((&*failed.test_id, failed.status), ("builds_pressure", Status::Fail));
    let step = failed.attempts[0].steps.iter().find(|step| !step.ok).unwrap();
    let judgement = step.judgement.as_ref().unwrap();
    assert_eq!((step.phase, judgement.min, judgement.value), (Phase::Steps, Some(75.0), Some(0.0)));
}

const PUMP_RIG: &str = r#"
name = "pump_bench"
can.main = { driver = "virtual", dbc = ["demo.dbc"] }
can.spare = { driver = "virtual" }
power.pump = { driver = "virtual", voltage = { max = 20, safe = 12 } }
gpio.ignition = { driver = "virtual", line = 17 }
permissions = { can_write = true, channel_write = true, fault_inject = true }
"#;

#[test]
fn each_of_crucihils_keys_is_honoured() {
    let text = "\
suite: {name: pump, version: 1.10, description: Pumps}
hardware: {required: [main], optional: [eth0]}
definitions: {eth_dbc: eth.dbc}
defaults: {hw_variants: [pump_bench], suite_types: [smoke], timeout: 5.0, retries: 2, setup_timeout: 3, enabled: yes}
framework: crucihil
tests:
  - id: all
    name: All keys
    priority: high
    repeat: 5
    tags: [a, b]
    requirements: [REQ-1]
    ticket: 42
    record: {signals: [Lamp.Mode]}
    setup:
      - power.on: pump
      - gpio.set: {pin: 17, value: 1}
      - sim.set: {signal: Lamp.Mode, value: On}
      - sim.start: Lamp
      - sim.start_all:
    faults:
      - can_dropout: {arb_id: 0x400, duration: 0.2}
      - can_noise: {arb_id: 1024, bit_error_rate: 0.5, interface: main}
      - power_cycle: {rail: pump}
      - gpio_stuck: {pin: 17, level: false, duration: 1}
      - voltage_drop: {rail: pump, voltage: 6.5, duration: 1}
    teardown:
      - sim.stop: {target: Lamp}
      - power.off: pump
    module: checks.pump
    function: test_flow
    params: {least: 10, strict: yes, name: '10'}
  - {id: off, enabled: false, skip_reason: flaky relay, steps: [expect: {message: Unknown}]}
  - {id: elsewhere, hw_variants: [other], depends_on: [all], steps: [power.on: unknown]}
  - {id: optional, steps: [expect: {bus: eth0}]}
";
    let files = project(text, &[]);
    let manifest = Manifest::parse("t/s.yaml", &files);
    assert_eq!(manifest.version, "1.10");
    assert!(manifest.warnings.to_string().starts_with("t/s.yaml:3: `eth_dbc` is not used"));
    let tests = suite(&files, &rig(PUMP_RIG)).tests;
    let all = &tests[0];
    assert_eq!((all.repeat, all.retries, &all.skipped, &all.blocked), (5, 2, &None, &None));
    assert_eq!([all.timeout, all.setup_timeout], [5, 3].map(Duration::from_secs));
    assert_eq!((&*all.suite_types[0], &*all.record[0]), ("smoke", "Lamp.Mode"));
    assert_eq!(
        json!(all.about),
        json!({"name": "All keys", "description": null, "priority": "high", "tags": ["a", "b"],
            "requirements": ["REQ-1"], "suite_version": "1.10", "ticket": "42", "place": "t/s.yaml:7"})
    );
    assert_eq!(
        calls(&all.setup),
        json!([
            {"channel_set": {"channel": "pump.on", "value": true}},
            {"channel_set": {"channel": "ignition", "value": true}},
            {"signal_set": {"signal": "Lamp.Mode", "value": "On", "bus": "main"}},
            {"sim_start": {"message": "Lamp", "bus": "main", "period": "10ms"}},
            {"sim_start": {"all_but": [], "bus": "main"}},
        ])
    );
    assert_eq!(
        calls(&all.faults),
        json!([
            {"fault_inject": {"fault": "dropout", "duration": "200ms", "message": "Lamp", "bus": "main"}},
            {"fault_inject": {"fault": "bit_noise", "duration": "5s", "message": "Lamp", "bus": "main", "bit_error_rate": 0.5}},
            {"fault_inject": {"fault": "power_cycle", "duration": "100ms", "channel": "pump.on"}},
            {"sleep": 100},
            {"fault_clear": {"fault": "power_cycle", "channel": "pump.on"}},
            {"fault_inject": {"fault": "stuck_gpio", "duration": "1s", "channel": "ignition", "value": false}},
            {"fault_inject": {"fault": "voltage_drop", "duration": "1s", "channel": "pump.voltage", "value": 6.5}},
        ])
    );
    let params = json!({"least": 10, "strict": true, "name": "10"});
    let python = json!({"module": "checks.pump", "function": "test_flow", "params": params});
    assert_eq!(calls(&all.steps), json!([{"python": python}]));
    assert_eq!(calls(&all.teardown)[0], json!({"job_stop": {"message": "Lamp", "bus": "main"}}));
    for (test, why) in tests[1..].iter().zip(["flaky relay", "is for other", "`eth0`"]) {
        assert!(test.skipped.as_ref().is_some_and(|reason| reason.contains(why)), "{test:?}");
    }
}

#[test]
fn what_crucihil_passes_unjudged_does_not_pass() {
    for (keys, status) in [
        ("steps: [expect: {signal: Lamp.Brightness, max: 5}]", Status::Fail),
        (
            "steps: [sim.set: {signal: Mode, value: 1}, expect: {signal: Mode, equals: 1}]",
            Status::Fail,
        ),
        ("setup: [sim.start: Lamp]", Status::Error),
    ] {
        assert_eq!(statuses(&on_demo(&one_test(keys))), [status], "{keys}");
    }
    let text = one_test("steps: [expect: {bus: can9}]") + "hardware: {required: [can9]}";
    let blocked = &on_demo(&text)[0];
    assert_eq!(blocked.status, Status::Blocked);
    assert!(blocked.reason.as_ref().unwrap().contains("t/s.yaml:5: the suite requires `can9`"));
}

#[test]
fn repeat_faults_and_record_take_effect() {
    let results = on_demo(&one_test(
        "repeat: 5
    record: {signals: [EngineData.RPM]}
    faults: [can_dropout: {arb_id: 0x100, duration: 0.2}]
    steps:
      - expect: {message: BrakeStatus, not_before: 190ms, within: 220ms}",
    ));
    assert_eq!(statuses(&results), [Status::Pass; 5], "{:?}", results[0].reason);
    let traces = &results[4].attempts[0].evidence.traces;
    assert!(traces.iter().any(|trace| trace.signal == "EngineData.RPM" && trace.samples.len() > 5));
}

#[test]
fn noise_flips_bits_at_its_rate_and_a_power_cycle_ends_before_the_steps() {
    let noisy = |rate| {
        let keys = format!(
            "setup: [sim.start: Lamp]
    faults: [can_noise: {{arb_id: 0x400, bit_error_rate: {rate}}}]
    steps: [expect: {{signal: Brightness, equals: 27.5, holds: 1s, own: true}}]"
        );
        on_demo(&one_test(&keys))[0].status
    };
    // 100 % is the raw 200, which has the bits that 27.5 % lacks.
    assert_eq!([noisy(1.0), noisy(0.5)], [Status::Pass, Status::Fail]);
    let keys = "faults: [power_cycle: {rail: ecu, off_duration: 1}]
    steps: [expect: {pattern: ready, within: 100ms}]";
    assert_eq!(statuses(&on_demo(&one_test(keys))), [Status::Pass]);
}

#[test]
fn what_the_rig_forbids_or_cannot_do_blocks_only_that_test() {
    let text = "\
suite: s
tests:
  - {id: forbidden, steps: [sim.start: Lamp, expect: {message: Lamp, own: true}]}
  - {id: unable, faults: [power_cycle: {}], steps: [expect: {message: Lamp}]}
  - {id: reads, steps: [expect: {message: Lamp, silence: 1s}]}
";
    let rig = rig(r#"can.a = { driver = "virtual", dbc = ["demo.dbc"] }"#);
    let results = results(suite(&project(text, &[]), &rig));
    assert_eq!(statuses(&results), [Status::Blocked, Status::Blocked, Status::Pass]);
    assert!(results[0].reason.as_ref().unwrap().contains("does not allow can_write on a"));
}

#[test]
fn blocks_take_parameters_from_any_file() {
    let steps = "params: {word: hi}
    steps:
      - use: {block: twice, with: {word: $word}}
      - uart_write: {port: console, text: '$${word} $GPGGA'}";
    let text = one_test(steps) + "include: [lib/twice.yaml]";
    let twice =
        "include: [shared/say.yaml, twice.yaml]\nblocks:\n  twice:\n    params: [word]\n    steps:
      - use: {block: say, with: {text: '${word}!'}}
      - use: {block: say, with: {text: 0102, pause: 2}}";
    let say = "blocks:\n  say:\n    params: {text: , pause: 5ms}
    steps: [uart_write: {port: console, text: $text}, sleep: $pause]";
    let files = project(&text, &[("t/lib/twice.yaml", twice), ("shared/say.yaml", say)]);
    let steps = suite(&files, &DEMO).tests.remove(0).steps;
    let said = |text| json!({"uart_write": {"port": "console", "text": text}});
    assert_eq!(
        calls(&steps),
        json!([said("hi!"), {"sleep": 5}, said("0102"), {"sleep": 2000}, said("${word} $GPGGA")])
    );
    assert_eq!(steps[0].place.to_string(), "shared/say.yaml:4");
}

#[test]
fn a_value_means_what_its_argument_takes() {
    let text = "\u{feff}x-usual: &usual {bus: can0, id: 0x123}\r\n".to_owned()
        + &one_test(
            "steps:
      - can_send: {<<: *usual, data: 0102, fd: yes}
      - can_send: {<<: *usual, id: 7, data: [0x10, 2]}
      - uds_request: {read_did: 1234}
      - uds_request: 1003
      - channel_set: {channel: ecu.on, value: off}",
        );
    let calls = calls(&suite(&project(&text, &[]), &DEMO).tests[0].steps);
    let argument =
        |index: usize, key| calls[index].as_object().unwrap().values().next().unwrap()[key].clone();
    let found = [
        (0, "id"),
        (0, "data"),
        (0, "fd"),
        (1, "id"),
        (1, "data"),
        (2, "read_did"),
        (3, "data"),
        (4, "value"),
    ];
    assert_eq!(
        Value::from_iter(found.map(|(index, key)| argument(index, key))),
        json!(["0x123", "0102", true, "0x7", "1002", "1234", "1003", false])
    );
}

#[test]
fn a_suites_own_dbc_goes_over_the_rigs() {
    let dbc = "BO_ 512 EngineData: 4 Device\n SG_ Revs : 16|16@1+ (1,0) [0|8000] \"rpm\" Rig\n";
    let steps = "steps: [expect: {signal: Revs, min: 1}, expect: {message: BrakeStatus}]";
    let text = one_test(steps) + "definitions: {can_dbc: defs/own.dbc}";
    let files = project(&text, &[("defs/own.dbc", dbc)]);
    let needed = Manifest::parse("t/s.yaml", &files).files_needed();
    assert_eq!(
        (needed[0].role, needed[0].paths.join(" ")),
        (Role::Dbc, "t/defs/own.dbc defs/own.dbc".into())
    );
    assert_eq!(statuses(&results(suite(&files, &DEMO))), [Status::Pass]);

    let unprotected = dbc.replace("512 EngineData", "272 BrakeDemand");
    let problems = load(&["t/s.yaml"], &project(&text, &[("defs/own.dbc", &unprotected)]), &DEMO);
    assert!(problems.unwrap_err().to_string().contains("can.can0.protect.BrakeDemand.counter"));
}
