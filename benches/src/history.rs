//! Whether looking back gets slower as the history grows.

use std::time::Instant;

use anyhow::{Context, ensure};
use rigd_api::runs::{RunId, RunStatus, TestResult};
use rigd_history::{History, Sources};
use rigd_testkit::{Client, Daemon, items};
use serde_json::{Value, json};

use crate::figure::{Figure, Target, Unit};

const SIZES: [u32; 2] = [10_000, 100_000];
const TESTS_PER_RUN: u32 = 100;
const CALLS: u32 = 1001;

pub fn measure() -> anyhow::Result<Vec<Figure>> {
    let daemons = [filled(SIZES[0])?, filled(SIZES[1])?];
    let mut clients = daemons.each_ref().map(Daemon::client);
    let mut figures = Vec::new();
    for tool in ["list_runs", "describe_failure"] {
        // The two take turns, so that whatever else the computer does hits both.
        let mut times = [Vec::new(), Vec::new()];
        for call in 0..CALLS {
            for (side, client) in clients.iter_mut().enumerate() {
                let run = RunId(2 + call * 7919 % (SIZES[side] / TESTS_PER_RUN));
                times[side].push(timed(client, tool, run)?);
            }
        }
        let [small, large] = times.map(|mut times| {
            times.sort_by(f64::total_cmp);
            times[times.len() / 2]
        });
        let what = format!("{tool} over the socket, at {} results; median of {CALLS}", SIZES[1]);
        let figure =
            Figure::new(what, Unit::Microseconds, large, (&format!("at {}", SIZES[0]), small));
        figures.push(figure.target(Target::WithinPercent(100.0)));
    }
    Ok(figures)
}

fn timed(client: &mut Client, tool: &str, run: RunId) -> anyhow::Result<f64> {
    let lists = tool == "list_runs";
    let started = Instant::now();
    let reply = client
        .ok(tool, if lists { json!({}) } else { json!({"run_id": run, "test_id": "test_99"}) });
    let micros = started.elapsed().as_secs_f64() * 1e6;
    let shown =
        if lists { &reply["runs"] } else { &reply["signal_traces"]["BrakeStatus.Pressure"] };
    ensure!(items(shown).len() >= 4, "{tool} returned too little: {reply}");
    Ok(micros)
}

/// A daemon whose history has so many copies of the results of a real pass and a real failure.
fn filled(results: u32) -> anyhow::Result<Daemon> {
    let mut daemon = Daemon::demo();
    let test = |id, min| json!({"id": id, "steps": [{"expect": {"signal": "BrakeStatus.Pressure", "min": min, "within": "200ms"}}]});
    let suite =
        json!({"suite": {"name": "brake"}, "tests": [test("passes", 0), test("fails", 99)]});
    let files = json!([{"path": "brake.yaml", "text": suite.to_string()}]);
    daemon
        .client()
        .call("run_test_suite", json!({"suite_path": "brake.yaml", "files": files, "wait": "60s"}));
    let rows = daemon.ok("get_results", json!({"run_id": 1, "details": true}));
    let real = Value::from_iter(items(&rows["results"]).iter().map(|row| row["details"].clone()));
    let [pass, failure]: [TestResult; 2] = serde_json::from_value(real).context("the model run")?;
    daemon.process.terminate();

    let history = History::at(daemon.bench.state().join("history.db"), |_| {});
    let origin = history.run(RunId(1).into())?.origin;
    for _ in 0..results / TESTS_PER_RUN {
        let run = history.create_run(origin.clone(), &Sources::default())?.run_id;
        history.start_run(run)?;
        for number in 0..TESTS_PER_RUN {
            let model = if number % 10 == 9 { &failure } else { &pass };
            let result = TestResult { test_id: format!("test_{number}"), ..model.clone() };
            history.add_results(run, vec![result])?;
        }
        history.finish_run(run, RunStatus::Completed, None)?;
    }
    drop(history);
    daemon.restart();
    Ok(daemon)
}
