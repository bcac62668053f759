use std::path::Path;
use std::process::Command;

use rigd_api::ops::ReportFormat::{self, Ctrf, Html, Json, Junit};
use rigd_api::runs::{Gate, RunStatus, TestResult, Totals};
use rigd_report::Report;
use serde_json::{Value, from_value, json};

const FORMATS: [ReportFormat; 4] = [Junit, Ctrf, Json, Html];
const HOSTILE: &str = "</pre><script>alert(1)</script>]]>&\"\u{1b}[2J\0\u{ffff}";

fn attempt(status: &str) -> Value {
    let judgement = json!({
        "summary": HOSTILE, "verdict": if status == "pass" { "pass" } else { "fail" },
        "kind": "reaches", "resource": "can0", "signal": "Brake.Pressure",
        "expected": "at least 75", "seen": HOSTILE, "min": 75.0, "value": 40.0,
        "from": 100.0, "until": 100.2, "count": 20, "own": true, "own_count": 20, "gaps": [], "cursor": 1,
    });
    let samples = json!([{"t": 0.0, "value": -1.7e308}, {"t": 0.1, "value": null}, {"t": 0.2, "value": 1.7e308}]);
    json!({
        "status": status, "began": 100.0, "duration": 0.25, "errors": [HOSTILE], "logs": [HOSTILE],
        "steps": [{
            "phase": "steps", "tool": "expect", "arguments": {"pattern": HOSTILE}, "t": 0.0,
            "duration": 0.2, "ok": status == "pass", "summary": HOSTILE, "judgement": judgement,
        }],
        "evidence": {
            "traces": [{"signal": "Brake.Pressure", "bus": "can0", "unit": HOSTILE, "samples": samples, "total_samples": 3}],
            "console": [{"t": 0.1, "port": "console", "own": false, "text": HOSTILE}],
            "faults": [{"t": 0.05, "what": HOSTILE}],
        },
    })
}

fn result(id: &str, status: &str, attempts: &[&str]) -> TestResult {
    let attempts: Vec<Value> = attempts.iter().map(|status| attempt(status)).collect();
    from_value(json!({
        "test_id": id, "suite_name": HOSTILE, "iteration": 1, "status": status,
        "about": {"name": HOSTILE, "tags": [HOSTILE], "place": "brake.yaml:3"},
        "reason": (status != "pass").then_some("the reason"),
        "excuse": (id == "excused").then_some("quarantined"),
        "started_at": 100.0, "completed_at": 100.25, "duration": 0.25, "attempts": attempts,
    }))
    .unwrap()
}

fn report(results: Vec<TestResult>, status: RunStatus, passed: bool) -> Report {
    let mut run = json!({
        "run_id": "7", "status": status, "project": "door", "suite_name": HOSTILE, "rig_id": "demo",
        "framework": "rigd", "triggered_by": HOSTILE, "clock": "simulated", "gate_mode": "strict",
        "dbcs": [], "queued_at": 100.0, "gate": Gate { passed, reason: "the gate's reason".into(), no_verdict: false },
    });
    let totals = json!(Totals { total: results.len() as u64, ..Totals::default() });
    run.as_object_mut().unwrap().extend(totals.as_object().unwrap().clone());
    let mut report = Report { run: from_value(run).unwrap(), results: Default::default() };
    results.into_iter().for_each(|result| report.results.push(result));
    report
}

fn of_every_kind() -> Report {
    let results = vec![
        result("passes", "pass", &["pass"]),
        result("flaky", "pass", &["fail", "pass"]),
        result("fails", "fail", &["error", "fail"]),
        result("excused", "fail", &["fail"]),
        result("blocked", "blocked", &[]),
        result("broken", "error", &["error"]),
        result("skipped", "skip", &[]),
    ];
    report(results, RunStatus::Completed, false)
}

fn read_with(program: &str, script: &str, document: &str) -> Value {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, document).unwrap();
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/readers").join(script);
    let output = Command::new(program).arg(script).arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
#[ignore = "needs junitparser"]
fn junitparser_reads_each_outcome_and_blocked_is_no_skip() {
    let cases = read_with("python3", "junit.py", &of_every_kind().render(Junit));
    let outcomes: Vec<&Value> =
        cases.as_object().unwrap().values().map(|case| &case["outcome"]).collect();
    let expected = json!([[], [], ["Failure"], ["Failure"], ["Error"], ["Error"], ["Skipped"]]);
    assert_eq!(json!(outcomes), expected);
    assert_eq!(cases["blocked"]["message"][0], "[blocked] the reason");
    assert!(cases["excused"]["message"][0].as_str().unwrap().starts_with("[quarantined]"));
    let output = cases["passes"]["output"].as_str().unwrap();
    assert!(output.contains("console </pre><script>alert(1)</script>]]>&\"\\u{1b}[2J"), "{output}");
}

#[test]
#[ignore = "needs Node.js and the npm package ctrf"]
fn the_ctrf_package_accepts_it_and_counts_the_same() {
    let cancelled = report(Vec::new(), RunStatus::Cancelled, false);
    for (report, expected) in [(of_every_kind(), [7, 2, 4, 1]), (cancelled, [1, 0, 1, 0])] {
        let document = report.render(Ctrf);
        let ours = serde_json::from_str::<Value>(&document).unwrap()["results"]["summary"].take();
        for summary in [ours, read_with("node", "ctrf.cjs", &document)] {
            let counts = ["tests", "passed", "failed", "skipped"].map(|key| &summary[key]);
            assert_eq!(json!(counts), json!(expected));
        }
    }
}

#[test]
fn a_run_that_ran_nothing_or_was_cut_short_is_red_in_every_format() {
    let shows_red = |report: &Report| {
        let marks = ["errors=\"1\"", "\"failed\": 1", "\"passed\": false", "<title>Failed"];
        FORMATS
            .iter()
            .zip(marks)
            .map(|(&format, mark)| report.render(format).contains(mark))
            .collect::<Vec<_>>()
    };
    let passes = || vec![result("passes", "pass", &["pass"])];
    for (results, status) in [
        (Vec::new(), RunStatus::Completed),
        (vec![result("skipped", "skip", &[])], RunStatus::Completed),
        (passes(), RunStatus::Cancelled),
        (passes(), RunStatus::Interrupted),
    ] {
        assert_eq!(shows_red(&report(results, status, false)), [true; 4], "{status:?}");
    }
    let mut green = report(passes(), RunStatus::Completed, true);
    assert_eq!(shows_red(&green), [false; 4]);
    green.absorb(report(Vec::new(), RunStatus::Completed, false));
    assert_eq!(shows_red(&green), [true; 4]);
}

#[test]
fn what_qualifies_a_verdict_is_marked() {
    for format in [Junit, Ctrf, Html] {
        let document = of_every_kind().render(format);
        for mark in ["flaky", "quarantined", "own frames", "simulated"] {
            assert!(document.contains(mark), "{format} lacks {mark}");
        }
    }
    let junit = of_every_kind().render(Junit);
    assert!(junit.contains("<flakyFailure") && junit.contains("<rerunError"), "{junit}");
}

#[test]
fn the_page_holds_device_text_as_text_and_draws_any_number() {
    let page = of_every_kind().render(Html);
    assert!(
        page.contains("&lt;/pre&gt;&lt;script&gt;") && page.contains("<rect class=\"accepted\"")
    );
    for unwanted in ["<script", "\u{1b}", "\0", "NaN", "inf\"", "src=", "http:", "https:"] {
        assert!(!page.contains(unwanted), "{unwanted:?}");
    }
}

#[test]
fn a_report_that_must_be_short_keeps_the_failure_and_says_what_it_lacks() {
    let mut results = vec![result("passes", "pass", &["pass"]); 1500];
    results.push(result("the_last", "fail", &["fail"]));
    for format in FORMATS {
        let mut report = report(results.clone(), RunStatus::Completed, false);
        assert_eq!(report.left_out().unwrap(), "the steps and traces of 500 results");
        let document = report.render_within(format, 32 << 10);
        assert!(document.len() <= 32 << 10 && document.contains("the_last"), "{format}");
        assert!(document.contains("1500 of 1501 results"), "{format}");
    }
}

#[test]
fn a_requirement_is_met_only_if_all_its_tests_have_passed() {
    let verdicts = |status| {
        let tests = [
            ("a", "pass", "R-9 R-10 R-11"),
            ("b", "skip", "R-10 R-11"),
            ("excused", "fail", "R-11"),
        ];
        let results = tests.map(|(id, status, requirements)| {
            let mut result = result(id, status, &[]);
            result.about.requirements = requirements.split(' ').map(String::from).collect();
            result
        });
        let json = report(results.into(), status, true).render(ReportFormat::Json);
        let json: Value = serde_json::from_str(&json).unwrap();
        let rows = json["requirements"].as_array().unwrap().iter();
        Vec::from_iter(rows.map(|row| format!("{} {}", row["id"], row["verdict"]).replace('"', "")))
    };
    assert_eq!(verdicts(RunStatus::Completed), ["R-9 pass", "R-10 incomplete", "R-11 fail"]);
    assert_eq!(verdicts(RunStatus::Aborted)[0], "R-9 incomplete");
}
