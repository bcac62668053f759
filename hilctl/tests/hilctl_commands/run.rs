mod gating;
mod looking_back;
pub mod python;

use std::fs;
use std::process::{Command, Stdio};

use rigd_testkit::{
    Bench, Daemon, Process, column, hilctl, items, run, text, wait_until, workspace,
};
use serde_json::{Value, json};

use crate::mcp::serve;
use crate::{Words, assert_fails, json};

const BRAKE: &str = "\
suite: {name: brake}
tests:
  - id: rises
    tags: [smoke]
    steps:
      - signal_set: {signal: BrakeDemand.Demand, value: 80}
      - expect: {signal: BrakeStatus.Pressure, min: 75, within: 5s}
  - id: ../too_high
    steps:
      - expect: {signal: BrakeStatus.Pressure, min: 99, within: 100ms}
";

/// It holds the rig until it is cancelled.
const ENDLESS: &str = "\
suite: {name: endless}
tests:
  - id: waits
    timeout: 3600
    steps:
      - expect: {port: console, pattern: never printed, within: 50m}
    teardown:
      - can_send: {bus: can0, id: 0x7a1}
";

/// A demo rig whose folder has a project with these files.
fn project(files: &[(&str, &str)]) -> Daemon {
    let daemon = Daemon::demo();
    write(&daemon.bench, files);
    daemon
}

fn write(bench: &Bench, files: &[(&str, &str)]) {
    for (name, text) in files {
        let path = bench.path("project").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
}

fn in_project(daemon: &Daemon, line: &str) -> Command {
    let mut command = daemon.hilctl();
    command.current_dir(daemon.bench.path("project")).words(line);
    command
}

fn read(daemon: &Daemon, name: &str) -> String {
    fs::read_to_string(daemon.bench.path("project").join(name)).unwrap()
}

fn wait_for_test(daemon: &Daemon, name: &str) {
    wait_until("the test to begin", || {
        daemon.client().call("get_run_summary", json!({"run_id": "latest"}))["current"] == name
    });
}

#[test]
fn a_failure_is_shown_and_leaves_reports_and_its_capture() {
    let daemon = project(&[("tests/brake.yaml", BRAKE)]);
    let finished = run(&mut in_project(&daemon, "run --report-dir out --junit new/j.xml"));
    assert_fails(&finished, 1, "Wrote 1 capture");
    for shown in
        ["PASS    brake/rises", "FAIL    brake/../too_high", "brake.yaml:10", "1 passed, 1 failed"]
    {
        assert!(finished.stdout.contains(shown), "{shown}: {finished:?}");
    }
    assert!(read(&daemon, "new/j.xml").contains("failures=\"1\""));
    assert!(read(&daemon, "out/report.html").contains("<rect class=\"accepted\""));
    assert_eq!(json(&read(&daemon, "out/ctrf.json"))["results"]["summary"]["failed"], 1);
    assert_eq!(items(&json(&read(&daemon, "out/report.json"))["results"]).len(), 2);
    let mut captures = daemon.bench.path("project/out/captures").read_dir().unwrap();
    let capture = captures.next().unwrap().unwrap().path();
    let log = run(hilctl().arg("convert").arg(capture).words("- --format candump")).success();
    assert!(log.contains(" can0 "), "{log}");

    let result = json(&run(&mut in_project(&daemon, "run --json")).stdout);
    assert_eq!((&result["ok"], &result["error_type"]), (&json!(false), &json!("gate_failed")));
    assert_eq!(column(items(&result["failures"]), "test_id"), json!(["../too_high"]));
    assert!(read(&daemon, "rigd-reports/run-2/junit.xml").contains("too_high"));
}

#[test]
fn only_a_run_that_passed_its_gate_exits_with_0() {
    let blocked = BRAKE.replace("tests:", "hardware: {required: [can9]}\ntests:");
    let misspelt = BRAKE.replace("tags:", "tgas:");
    let daemon = project(&[("a.yaml", BRAKE), ("b.yaml", &blocked), ("c.yaml", &misspelt)]);
    for (line, code, shown) in [
        ("a.yaml --tags smoke", 0, "PASSED"),
        ("--suite a.yaml --test rises --clock REAL --repeat 2", 0, "2 passed"),
        ("a.yaml --repeat 50 --until-fail", 1, "1 passed, 1 failed"),
        ("a.yaml --tags absent", 2, "absent"),
        ("b.yaml", 1, "BLOCKED"),
        ("c.yaml", 2, "c.yaml:4"),
        ("absent.yaml", 2, "absent.yaml"),
        ("a.yaml --junit a.yaml", 2, "it is the input"),
        ("a.yaml --firmware absent.elf", 2, "absent.elf"),
    ] {
        let finished = run(in_project(&daemon, "run").words(line));
        let said = format!("{}{}", finished.stdout, finished.stderr);
        assert!(finished.code == Some(code) && said.contains(shown), "{line}: {finished:?}");
    }
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let unread = in_project(&daemon, "run a.yaml").stdout(writer).stderr(Stdio::null()).status();
    assert_eq!(unread.unwrap().code(), Some(1));
}

#[test]
fn a_dry_run_lists_what_would_run_and_runs_nothing() {
    let daemon = project(&[("brake.yaml", BRAKE)]);
    let plan = json(&run(&mut in_project(&daemon, "run --dry-run --tags smoke --json")).success());
    assert_eq!(column(items(&plan["tests"]), "runs"), json!([true, false]));
    assert!(run(&mut in_project(&daemon, "run --dry-run")).success().contains("GATES"));
    assert_eq!(daemon.ok("list_runs", json!({}))["runs"], json!([]));
}

#[test]
fn a_signal_cancels_the_run_and_its_teardown_is_waited_for() {
    let daemon = project(&[("endless.yaml", ENDLESS)]);
    let mut running = Process::spawn(&mut in_project(&daemon, "run --clock real --junit j.xml"));
    wait_for_test(&daemon, "endless/waits");
    assert_fails(&running.terminate(), 1, "Cancelling run 1");
    assert!(daemon.history("can0").frames.iter().any(|frame| frame["id"] == 0x7a1));
    assert_eq!(daemon.ok("get_run_summary", json!({"run_id": 1}))["status"], "cancelled");
    assert!(read(&daemon, "j.xml").contains("the run as a whole"));
}

#[test]
fn a_detached_run_goes_on_and_others_queue_behind_it() {
    let daemon = project(&[("endless.yaml", ENDLESS), ("brake.yaml", BRAKE)]);
    run(&mut in_project(&daemon, "run endless.yaml --clock real --detach")).success();
    wait_for_test(&daemon, "endless/waits");
    let line = "run brake.yaml --tags smoke --clock real --wait";
    assert_eq!(run(in_project(&daemon, line).arg("100ms")).code, Some(3));
    let mut patient = Process::spawn(in_project(&daemon, line).arg("1h"));
    wait_until("word of the queue", || patient.stderr().contains("queued"));
    run(&mut in_project(&daemon, "runs cancel 1")).success();
    patient.finish().success();
    assert_eq!(run(&mut in_project(&daemon, "report 1 --wait")).code, Some(1));
    run(&mut in_project(&daemon, "report 3 --wait")).success();
}

#[test]
fn a_private_rig_keeps_its_history_only_in_a_state_folder() {
    let bench = Bench::demo();
    write(&bench, &[("brake.yaml", BRAKE), (".hilctl.toml", "project = \"door\"")]);
    let private = |line: &str| {
        run(hilctl().current_dir(bench.path("project")).words("--rig demo").words(line))
    };
    let runs = |line: &str| -> Value { json(&private(line).success())["runs"].take() };
    private("run --tags smoke").success();
    assert_eq!(runs("runs --json"), json!([]));
    private("run --tags smoke --state ../kept").success();
    assert_eq!(column(items(&runs("runs --json --state ../kept")), "project"), json!(["door"]));
    assert_fails(&private("run --detach"), 2, "ends with this command");
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn firmware_is_flashed_first_and_recorded() {
    let bench = Bench::demo();
    let suite =
        "suite: {name: boot}\ntests: [{id: banner, steps: [{reset_target: {until: ready}}]}]";
    write(&bench, &[("boot.yaml", suite)]);
    let mut command = hilctl();
    command.current_dir(bench.path("project")).words("run --json --rig");
    command.arg(workspace().join("rigs/virtual-mcu.toml"));
    command.arg("--firmware").arg(workspace().join("rigs/virtual-mcu/app.elf"));
    assert_eq!(text(&json(&run(&mut command).success())["firmware"]).len(), 64);
}

#[test]
fn an_agent_runs_and_reports_with_paths_inside_the_project() {
    let long = format!("{BRAKE}{}", "# too long to go with the request\n".repeat(5000));
    let daemon = project(&[("tests/brake.yaml", &long), ("../outside.yaml", BRAKE)]);
    let (mut agent, _server) = serve(&mut in_project(&daemon, "mcp"));
    agent.fails("run_test_suite", json!({"suite_path": "../outside.yaml"}), "path_not_allowed");
    let outside = json!({"suite_path": "tests", "firmware": "../outside.yaml"});
    agent.fails("run_test_suite", outside, "path_not_allowed");
    let ended = agent.ok("run_test_suite", json!({"suite_path": "tests/brake.yaml", "wait": "1m"}));
    assert_eq!((&ended["passed"], &ended["failed"]), (&json!(1), &json!(1)));

    let to_file = json!({"run_id": "latest", "path": "junit.xml"});
    agent.ok("get_run_report", to_file.clone());
    let inline = daemon.ok("get_run_report", json!({"run_id": 1, "format": "junit"}));
    assert_eq!(
        (text(&inline["content"]), &inline["truncated"]),
        (&*read(&daemon, "junit.xml"), &json!(false))
    );
    agent.fails("get_run_report", to_file.clone(), "invalid_argument");
    daemon.client().fails("get_run_report", to_file, "invalid_argument");
    agent.fails("get_run_report", json!({"run_id": 1, "path": "../r.html"}), "path_not_allowed");
    agent.fails("get_run_report", json!({"run_id": 9}), "not_found");
}
