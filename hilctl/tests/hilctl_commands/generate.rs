//! Generating suites, finding their gaps, and the guide for agents.

use std::fs;
use std::path::Path;
use std::process::Command;

use rigd_testkit::{Bench, Daemon, MockProvider, hilctl, items, run, workspace};
use serde_json::{Value, json};

use crate::mcp::serve;
use crate::{Words, assert_fails, json};

const SUITE: &str = "tests/suites/s.yaml";
const DRAFT: &str = "\
Here it is.
```yaml
suite: {name: s}
tests:
  - id: drafted
    steps:
      - expect: {signal: BrakeStatus.Pressure, max: 200}
```";
/// Text that means something in YAML, Python or Robot.
const AWKWARD: &str = "a \"\"\" \\ ${x}  @{y} # z: [\u{2028}\n*** Tasks ***\n'";

/// With no daemon at the usual place.
fn within(folder: &Path, line: &str) -> Command {
    let mut command = hilctl();
    command.current_dir(folder).env("RIGD_SOCKET", folder.join("none.sock")).words(line);
    command
}

fn result(command: &mut Command) -> Value {
    json(&run(command.arg("--json")).success())
}

fn has(list: &Value, item: &str) -> bool {
    items(list).iter().any(|it| it == item)
}

#[test]
fn the_demos_suite_passes_and_fails_on_a_device_that_breaks_the_dbc() {
    let bench = Bench::new("");
    let folder = bench.folder();
    let made = result(&mut within(folder, "--rig demo generate s"));
    for id in "brake_status_present ccvs_cycle_time engine_data_rpm_range brake_demand_demand_at_max \
               brake_demand_demand_invalid brake_demand_dropout brake_demand_wrong_checksum power_cycle_ecu"
        .split_whitespace()
    {
        assert!(has(&made["tests"], id), "{id}: {made}");
    }
    assert!(has(&made["review_tests"], "brake_demand_demand_response"), "{made}");
    run(&mut within(folder, &format!("--rig demo check {SUITE}"))).success();
    let shown = run(&mut within(folder, &format!("--rig demo run {SUITE}"))).success();
    assert!(shown.contains(&format!("{} passed", items(&made["tests"]).len())), "{shown}");
    assert_fails(&run(&mut within(folder, "--rig demo generate s")), 2, "exists already");

    let demo = fs::read_to_string(workspace().join("rigs/demo.toml")).unwrap();
    let dbc = fs::read_to_string(workspace().join("rigs/demo.dbc")).unwrap();
    fs::write(folder.join("demo.dbc"), dbc.replace("[0|8000]", "[0|65535]")).unwrap();
    let broken = demo
        .replace("6000 * swing(time, 7)", "9000")
        .replace("offset = \"4ms\"", "period = \"200ms\"");
    fs::write(folder.join("broken.toml"), broken).unwrap();
    let failed = run(&mut within(folder, &format!("--rig broken.toml run {SUITE}")));
    let is_failed = |id| failed.stdout.lines().any(|it| it.contains(id) && it.contains("FAIL"));
    assert!(is_failed("engine_data_rpm_range") && is_failed("ccvs_cycle_time"), "{failed:?}");
}

#[test]
fn a_dbc_alone_is_enough_and_a_tool_keeps_to_the_project() {
    let bench = Bench::new("");
    let folder = bench.folder();
    fs::copy(workspace().join("rigs/demo.dbc"), folder.join("own.dbc")).unwrap();
    let made = result(within(folder, "generate s EngineData --dbc own.dbc --context").arg(AWKWARD));
    assert!(has(&made["tests"], "engine_data_present") && !has(&made["tests"], "ccvs_present"));
    assert!(has(&made["review_tests"], "brake_demand_wrong_checksum"), "{made}");
    run(&mut within(folder, &format!("--rig demo check {SUITE}"))).success();
    assert_fails(
        &run(&mut within(folder, "generate t --dbc own.dbc --device Devise")),
        2,
        "`Device`",
    );

    let (mut client, _server) = serve(&mut within(folder, "--rig demo mcp"));
    let listed = client.ok("list_tests", json!({"suite_path": SUITE}));
    assert!(
        items(&listed["tests"]).last().unwrap()["name"]
            .as_str()
            .unwrap()
            .contains("${x}  @{y} # z")
    );
    for argument in ["output_dir", "dbc_path", "rig_toml_path"] {
        let arguments = json!({"suite_name": "u", "description": "", argument: "../outside"});
        assert!(
            client.fails("generate_test_suite", arguments, "path_not_allowed")["error"].is_string()
        );
    }
    let arguments = json!({"suite_name": "../u", "description": ""});
    client.fails("generate_test_suite", arguments, "invalid_argument");
}

#[test]
#[ignore = "needs Python, pytest and Robot Framework"]
fn a_suite_passes_in_pytest_and_robot_too() {
    let bench = Bench::new("");
    for framework in ["pytest", "robot"] {
        let line = format!("--rig demo generate {framework} --framework {framework}");
        let mut generate = within(bench.folder(), &line);
        let description = format!("Set Lamp.Mode to Blink, and watch CCVS {AWKWARD}");
        generate.args([&description, "--context", AWKWARD, "--context", "power cycle"]);
        let made = result(generate.args(["--context", "Lamp.Brightness=120"]));
        let mut command = within(bench.folder(), "--rig demo run");
        command.arg(made["yaml_path"].as_str().unwrap());
        command.env("PYTHONPATH", workspace().join("python/src"));
        command
            .env("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
            .env("PYTEST_PLUGINS", "rigd.pytest_plugin");
        let shown = run(&mut command).success();
        assert!(shown.contains("3 passed") && shown.contains("2 skipped"), "{shown}");
    }
}

#[test]
fn a_provider_is_asked_only_by_name_and_a_broken_draft_is_never_written() {
    let bench = Bench::new("");
    let generate = |mock: &MockProvider, options: &str| {
        let line = format!("--rig demo generate s --overwrite {options}");
        let made = result(within(bench.folder(), &line).envs(mock.environment()));
        (made, fs::read_to_string(bench.folder().join(SUITE)).unwrap())
    };
    let unasked = MockProvider::answering(&[DRAFT]);
    assert_eq!(generate(&unasked, "").0["generator"], "static");
    assert!(unasked.requests().is_empty());
    for provider in ["anthropic", "openai", "gemini"] {
        let mock = MockProvider::answering(&[&DRAFT.replace("Pressure", "Presure"), DRAFT]);
        let (made, text) = generate(&mock, &format!("--ai-provider {provider}"));
        assert!(made["tests"] == json!(["drafted"]) && text.starts_with("suite:"), "{made}");
        let [first, repair] = &mock.requests()[..] else { panic!("{:?}", mock.requests()) };
        assert!(
            first.head.contains(MockProvider::KEY) && first.body.contains("BrakeDemand.Demand")
        );
        assert!(repair.body.contains("there is no signal called"), "{repair:?}");
    }
    let idle = DRAFT.replace("expect", "signal_read").replace(", max: 200", "");
    let including = DRAFT.replace("tests:", "include: [other.yaml]\ntests:");
    for (answers, why) in [
        (&["not: [yaml", &idle][..], "asserts nothing"),
        (&[&including, &including], "name no file"),
        (&[], "answered 500"),
    ] {
        let (made, text) = generate(&MockProvider::answering(answers), "--ai-provider anthropic");
        assert!(made["summary"].as_str().unwrap().contains(why), "{made}");
        assert!(made["generator"] == "static" && text.contains("brake_status_present"));
    }
}

#[test]
fn each_gap_of_a_run_proposes_a_suite_that_is_generated() {
    let daemon = Daemon::demo();
    let folder = daemon.bench.folder();
    let contract = json!({
        "component": "Brake",
        "inputs": [{"signal": "BrakeDemand.Demand"}, {"signal": "Lamp.Brightness"}],
        "outputs": [{"signal": "BrakeStatus.Pressure"}, {"signal": "BrakeStatus.State"}],
    });
    fs::write(folder.join("c.json"), contract.to_string()).unwrap();
    let suite = "
suite: {name: half}
tests:
  - id: half
    steps:
      - signal_set: {signal: BrakeDemand.Demand, value: 50}
      - expect: {signal: BrakeStatus.Pressure, equals: 50, within: 1s}
      - expect: {signal: BrakeStatus.State, equals: Active, holds: 3s}";
    fs::write(folder.join("half.yaml"), suite).unwrap();
    run(daemon.hilctl().current_dir(folder).words("run half.yaml")).success();
    let found = result(daemon.hilctl().current_dir(folder).words("gaps --contract c.json"));
    let gaps = items(&found["gaps"])
        .iter()
        .map(|it| format!("{} {} {}", it["signal"], it["kind"], it["threshold"]).replace('"', ""));
    let expected = [
        "BrakeDemand.Demand upper_range 50.0",
        "BrakeDemand.Demand lower_range 50.0",
        "Lamp.Brightness untested null",
        "BrakeStatus.Pressure upper_range 50.0",
        "BrakeStatus.State unseen_value 0.0",
        "BrakeStatus.State unseen_value 2.0",
        "BrakeStatus.State unseen_value 3.0",
        "BrakeStatus.State unseen_value 4.0",
    ];
    assert_eq!(Vec::from_iter(gaps), expected);
    assert!(found["traced_tests"] == json!(["half"]) && found["warnings"] == json!([]), "{found}");
    let (mut client, _server) = serve(daemon.hilctl().current_dir(folder).arg("mcp"));
    for proposed in items(&found["proposed_tests"]) {
        let made = client.ok("generate_test_suite", proposed["generate_test_suite_args"].clone());
        assert!(
            !items(&made["tests"]).is_empty() && items(&made["review_tests"]).len() == 1,
            "{made}"
        );
    }
    run(daemon.hilctl().current_dir(folder).words("run tests/suites")).success();
    let found = result(daemon.hilctl().current_dir(folder).words("gaps --contract c.json"));
    assert_eq!(found["signals"]["BrakeDemand.Demand"]["observed_max"], 90.0);
}

#[test]
fn the_guide_is_installed_and_an_edited_one_stays() {
    let bench = Bench::new("");
    let install = |options: &str| {
        let mut command = within(bench.folder(), &format!("skill-install --agent codex {options}"));
        run(command.env("HOME", bench.folder()).env_remove("CODEX_HOME"))
    };
    install("").success();
    let path = bench.folder().join(".codex/skills/rigd/SKILL.md");
    let text = fs::read_to_string(&path).unwrap();
    assert!(text.starts_with("---\nname: rigd\n") && text.contains("verify_suite"));
    assert!(install("").success().contains("up to date"));
    fs::write(&path, "mine").unwrap();
    assert_fails(&install(""), 2, "holds something else");
    install("--force").success();
    assert_eq!(fs::read_to_string(&path).unwrap(), text);
}

#[test]
fn a_message_with_several_senders_is_tested_as_an_output_of_each() {
    let bench = Bench::new("");
    let dbc = "BO_ 1 Own: 1 Dut\nBO_ 2 Shared: 1 Body\nBO_ 3 Foreign: 1 Body\n\
               BO_TX_BU_ 2 : Body,Dut;\nBA_DEF_ BO_ \"GenMsgCycleTime\" INT 0 1000;\n\
               BA_DEF_DEF_ \"GenMsgCycleTime\" 10;\n";
    fs::write(bench.path("own.dbc"), dbc).unwrap();
    for (device, outputs) in [("Dut", [true, true, false]), ("Body", [false, true, true])] {
        let line = format!("generate s --overwrite --dbc own.dbc --device {device}");
        let made = result(&mut within(bench.folder(), &line));
        let tested =
            ["own", "shared", "foreign"].map(|it| has(&made["tests"], &format!("{it}_present")));
        assert_eq!(tested, outputs, "{made}");
    }
}
