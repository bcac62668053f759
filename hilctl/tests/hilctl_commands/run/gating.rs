//! A green run has run all of it, and a report says no more than is true.

use rigd_testkit::{Bench, Process, column, hilctl, items, run, workspace};
use serde_json::json;

use super::{BRAKE, ENDLESS, in_project, project, read, wait_for_test, write};
use crate::{Words, assert_fails, json};

const ALIVE: &str = "\
suite: {name: alive}
tests: [{id: alive, tags: [smoke], steps: [expect: {message: BrakeStatus, within: 30s}]}]
";
const BAD: &str = "\
suite: {name: bad}
tests: [{id: bad, tags: [brake], steps: [measure: {value: 3, limit: {high: 1}}]}]
";

#[test]
fn no_failing_test_drops_out_of_a_green_run() {
    let indented = String::from_iter(BAD.lines().map(|line| format!("  {line}\n")));
    let flowing = format!("{{{}}}", BAD.trim().replace('\n', ", "));
    let elsewhere = format!("{BAD}defaults: {{hw_variants: [dmeo]}}\n");
    let cases = [
        ("indented/bad.yaml", &*indented, "", 1, "1 passed, 1 failed"),
        ("flowing/bad.yaml", &flowing, "", 1, "1 passed, 1 failed"),
        ("nested/target/bad.yaml", BAD, "", 1, "1 passed, 1 failed"),
        ("tagged/bad.yaml", BAD, "--tags smoke,brkae", 2, "did you mean `brake`?"),
        ("typed/bad.yaml", BAD, "--suite-type nightly", 2, "nightly"),
        ("variant/bad.yaml", &elsewhere, "", 2, "did you mean `demo`?"),
    ];
    let daemon = project(&[]);
    for (path, text, options, code, shown) in cases {
        let folder = path.split('/').next().unwrap();
        write(&daemon.bench, &[(path, text), (&format!("{folder}/alive.yaml"), ALIVE)]);
        let finished = run(&mut in_project(&daemon, &format!("run {folder} {options}")));
        let said = format!("{}{}", finished.stdout, finished.stderr);
        assert!(finished.code == Some(code) && said.contains(shown), "{path}: {finished:?}");
    }
}

#[test]
fn a_ratchet_excuses_only_a_recorded_baseline() {
    let daemon = project(&[("alive.yaml", ALIVE), ("bad.yaml", BAD)]);
    let hilctl = |line: &str| run(&mut in_project(&daemon, line));
    assert_eq!(hilctl("run --gate ratchet").code, Some(1));
    assert!(hilctl("baseline latest").success().contains("bad"));
    hilctl("run --gate ratchet").success();
    assert_eq!(hilctl("run --gate strict").code, Some(1));
    hilctl("baseline latest --clear").success();
    assert_eq!(hilctl("run --gate ratchet").code, Some(1));
}

#[test]
fn a_retry_does_not_begin_where_the_failed_attempt_ended() {
    let suite = "\
suite: {name: slow}
tests:
  - id: builds_pressure
    retries: 1
    steps:
      - signal_set: {signal: BrakeDemand.Demand, value: 80}
      - expect: {signal: BrakeStatus.Pressure, min: 75, within: 200ms}
";
    let bench = Bench::without_rig();
    write(&bench, &[("slow.yaml", suite)]);
    for clock in ["simulated", "real"] {
        let mut command = hilctl();
        command.current_dir(bench.path("project"));
        command.arg("--rig").arg(workspace().join("rigs/slow-brake.toml"));
        let finished = run(command.words("run --report-dir out --clock").arg(clock));
        assert_eq!(finished.code, Some(1), "{finished:?}");
        let report = std::fs::read_to_string(bench.path("project/out/report.json")).unwrap();
        let report = json(&report);
        let attempts = items(&report["results"][0]["attempts"]);
        assert_eq!(attempts.len(), 2, "{report}");
        assert!(attempts.iter().all(|attempt| attempt["status"] != "pass"), "{report}");
    }
}

#[test]
fn a_busy_or_lost_bench_gives_3_and_leaves_no_green_report() {
    let mut daemon = project(&[("alive.yaml", ALIVE), ("endless.yaml", ENDLESS)]);
    let line = "run alive.yaml --clock real --wait 0 --junit j.xml";
    run(&mut in_project(&daemon, line)).success();
    let junit = daemon.bench.path("project/j.xml");
    let is_green = || std::fs::read_to_string(&junit).is_ok_and(|xml| !xml.contains("<error"));
    assert!(is_green());

    let mut endless = Process::spawn(&mut in_project(&daemon, "run endless.yaml --clock real"));
    wait_for_test(&daemon, "endless/waits");
    assert_eq!(run(&mut in_project(&daemon, line)).code, Some(3));
    assert!(!is_green());
    daemon.process.kill();
    assert_eq!(endless.finish().code, Some(3));
    assert_fails(&run(&mut in_project(&daemon, line)), 3, "rigd");
}

#[test]
fn a_report_says_at_its_top_what_was_virtual() {
    let daemon = project(&[("brake.yaml", BRAKE)]);
    run(&mut in_project(&daemon, "run --tags smoke --clock real --report-dir out")).success();
    assert_eq!(json(&read(&daemon, "out/report.json"))["virtual"], true);
    let page = read(&daemon, "out/report.html");
    let notice = page.find("These parts of the rig were virtual").unwrap();
    assert!(notice < page.find("rises").unwrap());
}

#[test]
fn a_plot_shows_what_is_too_early_the_names_of_states_and_where_nothing_came() {
    let suite = "\
suite: {name: plotted}
tests:
  - id: plotted
    steps:
      - signal_set: {signal: BrakeDemand.Demand, value: 80}
      - expect: {signal: BrakeStatus.Pressure, min: 75, not_before: 10ms, within: 1s}
      - expect: {signal: BrakeStatus.State, equals: Active, within: 1s}
      - channel_set: {channel: ecu.on, value: false}
      - sleep: 500ms
      - expect: {signal: BrakeStatus.State, equals: Active, within: 100ms}
";
    let daemon = project(&[("plotted.yaml", suite)]);
    assert_eq!(run(&mut in_project(&daemon, "run --report-dir out")).code, Some(1));
    let report = json(&read(&daemon, "out/report.json"));
    let traces = items(&report["results"][0]["attempts"][0]["evidence"]["traces"]);
    assert_eq!(traces[0]["signal"], "BrakeStatus.State");
    assert_eq!(column(traces, "is_state"), json!([true, null, null]));
    assert!(items(&traces[0]["holes"]).last().unwrap()["until"].is_null(), "{}", traces[0]);
    let page = read(&daemon, "out/report.html");
    for shown in ["<rect class=\"early\"", "<rect class=\"hole\"", ">Active</text>"] {
        assert!(page.contains(shown), "{shown}: {page}");
    }
}
