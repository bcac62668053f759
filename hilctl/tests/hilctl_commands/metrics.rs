//! Stored measurements, their export, and the metrics.

use std::fs;
use std::process::Command;

use rigd_testkit::{Daemon, column, float, items, run, workspace};
use serde_json::{Value, json};

use crate::{Words, assert_fails, json};

fn hilctl(daemon: &Daemon, line: &str) -> Command {
    let mut command = daemon.hilctl();
    command.current_dir(daemon.bench.folder()).words(line);
    command
}

#[track_caller]
fn ask(daemon: &Daemon, line: &str) -> Value {
    json(&run(hilctl(daemon, line).arg("--json")).success())
}

fn rail(value: f64) -> Value {
    json!({"name": "rail", "value": value, "unit": "V", "limit": {"low": 4.5, "high": 5.5}})
}

/// A run as a framework reports it. A test passes if all its measurements do.
fn report(daemon: &Daemon, serial: &str, phase: &str, tests: &[(&str, Vec<Value>)]) -> Value {
    let mut client = daemon.client();
    let lease = client.ok("lease_acquire", json!({"holder": "line", "ttl": "5m"}))["lease"].clone();
    let mut call = |tool: &str, mut arguments: Value| {
        arguments["lease"] = lease.clone();
        client.call(tool, arguments)
    };
    let open = json!({
        "suite_name": "eol", "framework": "pytest", "serial": serial, "product": "gateway",
        "phase": phase, "operator": "=1+1",
    });
    let run_id = call("open_run", open)["run_id"].clone();
    for (test_id, measurements) in tests {
        call("begin_test", json!({"run_id": run_id, "test_id": test_id}));
        let failures = measurements.iter().filter(|&it| call("measure", it.clone())["ok"] == false);
        let status = if failures.count() == 0 { "pass" } else { "fail" };
        call("end_test", json!({"run_id": run_id, "test_id": test_id, "status": status}));
    }
    let closed = call("close_run", json!({"run_id": run_id}));
    call("lease_release", json!({}));
    closed
}

/// B passes at its second try, and C never. One more run is of development, and one virtual.
fn production_line() -> Daemon {
    let daemon = Daemon::demo();
    for (serial, phase, value, ripple) in [
        ("A", "board", 5.0, 0.01),
        ("B", "board", 5.6, 0.02),
        ("B\r\n", "board", 5.1, 0.03),
        ("C", "board", 4.4, 0.06),
        ("D", "board", 4.9, 0.02),
        ("A", "final", 5.2, 0.01),
        ("B", "final", 5.7, 0.04),
        ("E", "development", 9.0, 0.09),
    ] {
        let ripple = json!({"name": "ripple", "value": ripple, "limit": {"high": 0.05}});
        report(&daemon, serial, phase, &[("rail[0]", vec![rail(value)]), ("noise", vec![ripple])]);
    }
    let supply = json!({"channel": "ecu.voltage", "limit": {"low": -1, "high": 99}});
    assert_eq!(report(&daemon, "F", "board", &[("supply", vec![supply])])["virtual"], true);
    daemon
}

#[test]
fn the_metrics_count_units_and_say_what_they_left_out() {
    let daemon = production_line();
    let yields = ask(&daemon, "metrics");
    let counts = ["runs_counted", "virtual_runs_left_out", "development_runs_left_out"];
    assert_eq!(counts.map(|it| &yields[it]), [7, 1, 1]);
    let shares = ["first_pass_yield", "final_yield", "rty"].map(|it| float(&yields["overall"][it]));
    assert_eq!(shares, [3.0 / 6.0, 4.0 / 6.0, 0.25]);
    assert_eq!(ask(&daemon, "metrics --phase all --include-virtual")["runs_counted"], 9);
    assert_eq!(ask(&daemon, "metrics trend --since 1h --phase final")["runs_counted"], 2);
    assert_eq!(ask(&daemon, "metrics --until 2001-02-03")["data"], json!([]));
    assert_fails(&run(&mut hilctl(&daemon, "metrics --since 3/4/26")), 2, "2026-03-01");

    let retest =
        &ask(&daemon, "measurements --serial B --phase board --name rail")["measurements"][1];
    let since = float(&retest["run_started_at"]) - 1e-4;
    let later = ask(&daemon, &format!("metrics --serial B --phase board --since {since}"));
    assert_eq!(["total_runs", "first_pass_total"].map(|it| &later["overall"][it]), [1, 0]);

    let pareto = ask(&daemon, "metrics pareto --top 1");
    assert_eq!(column(items(&pareto["data"]), "fail_count"), json!([3]));
    assert_eq!(pareto["truncated"], true);
    let shown = run(&mut hilctl(&daemon, "metrics cpk")).success();
    assert!(shown.contains("2 measurements left out"), "{shown}");
}

#[test]
#[ignore = "needs Python's pyarrow"]
fn the_metrics_agree_with_a_computation_over_the_export() {
    let daemon = production_line();
    run(&mut hilctl(&daemon, "export -o all.parquet")).success();
    let script = workspace().join("hilctl/tests/python/metrics.py");
    let mut python = Command::new("python3");
    let expected = json(&run(python.arg(script).arg(daemon.bench.path("all.parquet"))).success());
    for action in ["summary", "pareto", "cpk", "trend", "retest", "time_loss"] {
        let ours = ask(&daemon, &format!("metrics {action} --min-samples 2 --period month"));
        let (ours, theirs) = (items(&ours["data"]), items(&expected[action]));
        assert!(!ours.is_empty() && ours.len() == theirs.len(), "{ours:?} {theirs:?}");
        for (ours, theirs) in ours.iter().zip(theirs) {
            for (field, value) in theirs.as_object().unwrap() {
                match value.as_f64() {
                    Some(number) => assert!(
                        (float(&ours[field]) - number).abs() < 1e-6,
                        "{field}: {ours} {theirs}"
                    ),
                    None => assert_eq!(&ours[field], value, "{action}: {field}"),
                }
            }
        }
    }
}

#[test]
fn a_sweep_is_listed_rolled_up_exported_and_plotted() {
    let daemon = Daemon::demo();
    let point = |load: u32| {
        let mut measure = rail(if load == 700 { 4.0 } else { 5.0 });
        measure["conditions"] = json!({"load": load});
        measure
    };
    let tests = [("rail[a]", (0..1100).map(point).collect()), ("rail[b]", vec![rail(5.0)])];
    assert_eq!(report(&daemon, "A", "board", &tests)["outcome"], "failed");

    let first = ask(&daemon, "steps -n 1");
    assert_eq!(first["steps"][0]["measurement_count"], 1100);
    let next = ask(&daemon, &format!("steps --test rail --cursor {}", first["cursor"]));
    assert_eq!(column(items(&next["steps"]), "outcome"), json!(["passed"]));
    let sweep = &ask(&daemon, "steps --tree")["tree"][0]["children"][0];
    assert_eq!((&sweep["outcome"], &sweep["results"]), (&json!("failed"), &json!(2)));
    let failed = ask(&daemon, "measurements latest --outcome failed");
    assert_eq!(column(items(&failed["measurements"]), "conditions"), json!([{"load": 700}]));
    let told = daemon.ok("describe_failure", json!({"run_id": "latest"}));
    assert_eq!(told["failed_step"]["measurement"]["limit_low"], 4.5);

    let table = run(&mut hilctl(&daemon, "export --run latest")).success();
    assert_eq!(table.lines().filter(|line| line.contains(",A,board,'=1+1,")).count(), 1101);
    assert_eq!(run(&mut hilctl(&daemon, "export --runs")).success().lines().count(), 2);
    let by_tool = || run(&mut hilctl(&daemon, r#"call export_measurements {"path":"all.csv"}"#));
    by_tool().success();
    assert_eq!(fs::read_to_string(daemon.bench.path("all.csv")).unwrap(), table);
    assert_fails(&by_tool(), 2, "it exists");

    let open = |browser| {
        let mut command = hilctl(&daemon, "report --open --junit junit.xml");
        run(command.env("TMPDIR", daemon.bench.folder()).env("BROWSER", browser))
    };
    open("cp %s seen.html").success();
    let page = fs::read_to_string(daemon.bench.path("seen.html")).unwrap();
    assert_eq!(page.matches(r#"<figure class="sweep">"#).count(), 1);
    assert!(page.contains("load=700: 4 V, limits 4.5 to 5.5 (failed)"));
    assert!(
        fs::read_to_string(daemon.bench.path("junit.xml"))
            .unwrap()
            .contains(r#"name="measurement""#)
    );
    assert_fails(&open("false"), 1, "no browser started");
}

#[test]
fn a_channels_history_joins_the_timeline_and_the_measurements() {
    let daemon = Daemon::demo();
    let steps = json!([
        {"channel_set": {"channel": "ecu.voltage", "value": 11}},
        {"measure": {"channel": "ecu.voltage", "limit": {"low": 10}}},
    ]);
    daemon.ok("run_test_suite", json!({"steps": steps, "clock": "real", "wait": "30s"}));
    for value in [9, 13, 10, 14, 8, 12] {
        daemon.ok("channel_set", json!({"channel": "ecu.voltage", "value": value}));
    }
    let values = |line| column(items(&ask(&daemon, line)["data"]), "value");
    assert_eq!(values("history ecu.voltage --run latest"), json!([11.0]));
    assert_eq!(
        values("history ecu.voltage --last 6 --max-points 4"),
        json!([9.0, 14.0, 8.0, 12.0])
    );
    let all = ask(&daemon, "history ecu.voltage");
    assert_eq!(items(&all["data"]).iter().filter(|it| it["outcome"] == "passed").count(), 1);
    assert_fails(&run(&mut hilctl(&daemon, "history ecu.voltag")), 2, "ecu.voltage");
}
