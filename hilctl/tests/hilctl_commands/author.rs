//! From source to a verified suite.

use std::fs;
use std::process::Command;

use rigd_testkit::{MockProvider, hilctl, run, workspace};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::mcp::serve;
use crate::run::python::with_package;
use crate::{Words, json};

/// What the demo rig's brake would be, if it had a source.
const SOURCE: &str = "
void Brake_Step(void) {
    float demand;
    Rte_Read_BrakeDemand_Demand(&demand);
    Rte_Write_BrakeStatus_Pressure(demand);
    Rte_Write_BrakeStatus_State(1);
}";
const GOOD: &str = "
suite: {name: brake_contract}
tests:
  - id: follows
    steps:
      - signal_set: {signal: BrakeDemand.Demand, value: 20}
      - expect: {signal: BrakeStatus.Pressure, equals: 20, tolerance: 1, within: 300ms}
      - signal_set: {signal: BrakeDemand.Demand, value: 80}
      - expect: {signal: BrakeStatus.Pressure, equals: 80, tolerance: 1, within: 300ms}
";
const VACUOUS: &str = "
suite: {name: brake_contract}
tests:
  - id: hears_itself
    steps:
      - signal_set: {signal: BrakeDemand.Demand, value: 20}
      - expect: {signal: BrakeDemand.Demand, equals: 20, own: true}
";
const ASIDE: &str = "suite: {name: a}\ntests: [{id: a, steps: [expect: {message: BrakeStatus}]}]";
/// Where a small change of the demand must not move the pressure far.
const STAYS: &str = "
      - signal_set: {signal: BrakeDemand.Demand, value: 80.5}
      - sleep: 200ms
      - expect: {signal: BrakeStatus.Pressure, equals: 80, tolerance: 1, within: 1s}
";
const LEANS_ON_THE_FIRST: &str = "
  - id: still_there
    steps: [expect: {signal: BrakeStatus.State, equals: Active, within: 300ms, holds: 300ms}]
";
const SUITE: &str = "tests/suites/brake_contract.yaml";
const AUTHOR: &str = "--rig demo --json author brake.c --component Brake";

struct Project(TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(TempDir::new().unwrap());
        project.write("brake.c", SOURCE);
        project
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn is_untouched(&self) -> bool {
        !["tests", "contracts"].iter().any(|name| self.0.path().join(name).exists())
    }

    fn hilctl(&self, line: &str) -> Command {
        let mut command = hilctl();
        command.current_dir(self.0.path()).words(line);
        command
    }
}

/// With no limit on its time: on the real clock it outlasts testkit's patience.
fn result_of(command: &mut Command) -> Value {
    let output = command.output().unwrap();
    assert!(!output.stdout.is_empty(), "{output:?}");
    json(&String::from_utf8(output.stdout).unwrap())
}

fn arguments(more: Value) -> Value {
    let Value::Object(mut all) = more else { panic!("{more}") };
    all.entry("source_path").or_insert("brake.c".into());
    all.insert("component_name".to_owned(), "Brake".into());
    all.into()
}

#[test]
fn the_c_controller_gets_a_suite_that_catches_three_bugs() {
    let project = Project::new();
    let shipped = |name: &str| fs::read_to_string(workspace().join("rigs").join(name)).unwrap();
    project.write("rig.toml", &shipped("brake-controller.toml"));
    for name in ["brake.dbc", "rte.h", "host.c"].map(|name| format!("brake-controller/{name}")) {
        project.write(&name, &shipped(&name));
    }
    let source = shipped("brake-controller/brake_controller.c");
    let build = |text: &str| {
        project.write("brake-controller/brake_controller.c", text);
        let mut compiler = Command::new("cc");
        compiler.current_dir(project.0.path().join("brake-controller"));
        run(compiler.words("-Wall -Wextra -Werror -o brake brake_controller.c host.c")).success();
    };
    build(&source);
    let line = "--rig rig.toml --json author brake-controller --component Brake --max-runs 10";
    let authored = result_of(&mut project.hilctl(line));
    assert!(authored["suite_score"].as_f64().is_some_and(|it| it >= 0.9), "{authored:#}");
    assert_eq!((&authored["clock"], &authored["mutations"]), (&json!("real"), &json!(10)));
    assert_eq!(authored["review_tests"], json!(["review_motion_lost"]), "{}", project.read(SUITE));

    for (right, wrong, noticed_by) in [
        ("BAR_PER_PERCENT 1.5f", "BAR_PER_PERCENT 1.6f", "pedal_position_response"),
        ("FAST_FROM_KMH 130.0f", "FAST_FROM_KMH 140.0f", "vehicle_speed_response"),
        ("pedal = 0.0f;", "", "driver_input_lost"),
    ] {
        build(&source.replace(right, wrong));
        let red =
            run(&mut project.hilctl(&format!("--rig rig.toml run {SUITE} --test {noticed_by}")));
        assert!(red.code == Some(1) && red.stdout.contains("1 failed"), "{wrong}: {red:?}");
    }
}

#[test]
fn the_demo_rig_is_observed_on_the_simulated_clock() {
    let (project, mock) = (Project::new(), MockProvider::answering(&[]));
    let authored = result_of(project.hilctl(AUTHOR).envs(mock.environment()));
    assert_eq!(authored["generator"], "static", "{authored:#}");
    assert!(mock.requests().is_empty(), "a key alone must send nothing");
    assert_eq!(
        (&authored["clock"], authored["suite_score"].as_f64()),
        (&json!("simulated"), Some(1.0))
    );
    let tests = json!(["brake_status_is_sent", "demand_response", "brake_demand_lost"]);
    assert_eq!((&authored["test_functions"], &authored["yaml_path"]), (&tests, &json!(SUITE)));
    assert_eq!(authored["baseline"], json!({"total": 3, "passed": 3}));
    assert_eq!(
        json(&project.read("contracts/Brake.json"))["inputs"][0]["signal"],
        "BrakeDemand.Demand"
    );
    assert!(project.read(SUITE).contains("today's behaviour"));
    run(&mut project.hilctl(&format!("--rig demo run {SUITE}"))).success();
    let mut slow = project.hilctl(&format!("run {SUITE} --rig"));
    assert_eq!(run(slow.arg(workspace().join("rigs/slow-brake.toml"))).code, Some(1));

    project.write(SUITE, GOOD);
    assert_eq!(result_of(&mut project.hilctl(AUTHOR))["stage"], "write");
    assert_eq!(project.read(SUITE), GOOD);
    assert_eq!(result_of(project.hilctl(AUTHOR).arg("--overwrite"))["ok"], true);
    assert_ne!(project.read(SUITE), GOOD);
}

#[test]
fn a_failure_names_its_stage_and_leaves_nothing() {
    let (project, elsewhere) = (Project::new(), Project::new());
    project.write("empty.c", "int main(void) { return 0; }");
    project.write("deaf.c", &SOURCE.replace("BrakeDemand_Demand", "Lamp_Brightness"));
    let (mut client, _server) = serve(&mut project.hilctl("--rig demo mcp --tools authoring"));
    let outside = elsewhere.0.path();
    let python = "suite: {name: a}\ntests: [{id: a, module: os, function: getcwd}]";
    let including = format!("include: [{:?}]{GOOD}", outside.join("brake.c"));
    for (more, stage, error_type) in [
        (json!({"source_path": "empty.c"}), "analyze", "authoring_failed"),
        (json!({"source_path": outside}), "analyze", "path_not_allowed"),
        (json!({"source_path": "deaf.c"}), "generate", "authoring_failed"),
        (json!({"draft": GOOD.replace("Pressure", "Presure")}), "generate", "suite_invalid"),
        (json!({"draft": python}), "generate", "suite_invalid"),
        (json!({"draft": including}), "generate", "path_not_allowed"),
        (
            json!({"draft": GOOD.replace("equals: 80", "equals: 90")}),
            "baseline",
            "authoring_failed",
        ),
        (json!({"draft": VACUOUS}), "verify", "authoring_failed"),
        (json!({"draft": ASIDE}), "verify", "authoring_failed"),
        (json!({"output_dir": outside}), "write", "path_not_allowed"),
    ] {
        let failure = client.fails("author_component", arguments(more), error_type);
        assert!(failure["stage"] == stage && failure["error"].is_string(), "{failure:#}");
        assert!(project.is_untouched());
    }
    let authored = client.ok("author_component", arguments(json!({"draft": GOOD})));
    assert_eq!((&authored["generator"], project.read(SUITE)), (&json!("draft"), GOOD.to_owned()));
    assert!(authored["warnings"].to_string().contains("BrakeStatus.State"), "{authored:#}");
}

#[test]
fn a_provider_repairs_its_drafts() {
    let failing = GOOD.replace("equals: 80", "equals: 90");
    let mock =
        MockProvider::answering(&["tests: [", &failing, VACUOUS, &format!("```yaml{GOOD}```")]);
    let project = Project::new();
    let line = format!("{AUTHOR} --ai-provider anthropic --max-repair-rounds 3");
    let authored = result_of(project.hilctl(&line).envs(mock.environment()));
    assert_eq!((&authored["generator"], &authored["repair_attempts"]), (&json!("ai"), &json!(3)));
    assert_eq!(project.read(SUITE).trim(), GOOD.trim());
    let told =
        ["Rte_Read_BrakeDemand_Demand", "refused", "did not pass the baseline", "is vacuous"];
    for (asked, told) in mock.requests().iter().zip(told) {
        assert!(asked.body.contains(told), "{told}: {asked:?}");
    }
}

#[test]
fn a_provider_that_never_succeeds_gives_way_to_observation() {
    let including = format!("include: [secret.yaml]{GOOD}");
    for (provider, answers, asked) in
        [("openai", &[&*including, "no", VACUOUS][..], 3), ("gemini", &[], 1)]
    {
        let (project, mock) = (Project::new(), MockProvider::answering(answers));
        project.write("secret.yaml", "classified: 1");
        let line = format!("{AUTHOR} --ai-provider {provider}");
        let authored = result_of(project.hilctl(&line).envs(mock.environment()));
        assert!(
            authored["generator"] == "static" && authored["fallback_reason"].is_string(),
            "{authored:#}"
        );
        assert!(project.read(SUITE).contains("demand_response"));
        assert_eq!(mock.requests().len(), asked);
        assert!(mock.requests().iter().all(|it| !it.body.contains("classified")));
    }
}

#[test]
#[ignore = "needs Python, pytest and Robot Framework"]
fn what_is_written_for_pytest_and_robot_passes_there_and_catches_a_bug() {
    let project = Project::new();
    let shipped = |name: &str| fs::read_to_string(workspace().join("rigs").join(name)).unwrap();
    let wrong = "if(BrakeDemand.Demand > 80.2, 0, delay(BrakeDemand.Demand, 20ms))";
    project
        .write("bug.toml", &shipped("demo.toml").replace("delay(BrakeDemand.Demand, 20ms)", wrong));
    project.write("demo.dbc", &shipped("demo.dbc"));
    project.write("mine.yaml", &(GOOD.replace("300ms", "2s") + STAYS));
    for (framework, key) in [("pytest", "py_path"), ("robot", "robot_path")] {
        let line = format!("{AUTHOR} --draft mine.yaml --overwrite --framework {framework}");
        let authored = result_of(with_package(&mut project.hilctl(&line)));
        assert!(authored[key].is_string(), "{authored:#}");
        assert!(!authored["warnings"].to_string().contains("not itself run"), "{authored:#}");
        let red = run(with_package(&mut project.hilctl(&format!("--rig bug.toml run {SUITE}"))));
        assert!(red.code == Some(1) && red.stdout.contains("1 failed"), "{framework}: {red:?}");
    }
}

#[test]
#[ignore = "needs Python and pytest"]
fn what_passes_only_as_a_manifest_is_not_written_for_pytest() {
    let project = Project::new();
    project.write("mine.yaml", &(GOOD.replace("300ms", "2s") + LEANS_ON_THE_FIRST));
    let line = format!("{AUTHOR} --draft mine.yaml --framework pytest");
    let refusal = result_of(with_package(&mut project.hilctl(&line)));
    assert_eq!(refusal["stage"], "baseline", "{refusal:#}");
    assert!(refusal["likely_causes"].to_string().contains("still_there") && project.is_untouched());

    let untried = result_of(project.hilctl(&line).env("RIGD_PYTHON", "false"));
    assert!(untried["warnings"].to_string().contains("not itself run"), "{untried:#}");
}
