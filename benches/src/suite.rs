//! A thousand short declarative tests, from starting hilctl to its JUnit report.

use std::fs;
use std::time::Instant;

use anyhow::ensure;
use rigd_testkit::{Daemon, run};
use serde_json::Value;

use crate::figure::{Figure, Target, Unit};

const TESTS: usize = 1000;
const ROUNDS: usize = 5;

fn manifest() -> String {
    let test = |number: usize| {
        let demand = 20 + number % 70;
        let least = demand - 5;
        format!(
            "  - id: demand_{number}
    steps:
      - signal_set: {{signal: BrakeDemand.Demand, value: {demand}}}
      - expect: {{signal: BrakeStatus.Pressure, equals: {demand}, tolerance: 5, within: 1s}}
      - expect: {{signal: BrakeStatus.Pressure, min: {least}, within: 1s}}
"
        )
    };
    format!("suite: {{name: many}}\ntests:\n{}", (0..TESTS).map(test).collect::<String>())
}

pub fn measure() -> anyhow::Result<Vec<Figure>> {
    let daemon = Daemon::demo();
    fs::write(daemon.bench.path("many.yaml"), manifest())?;
    let (mut times, mut simulated) = (Vec::new(), 0.0);
    for _ in 0..ROUNDS {
        let mut hilctl = daemon.hilctl();
        hilctl.current_dir(daemon.bench.folder()).args([
            "run",
            "many.yaml",
            "--junit",
            "junit.xml",
        ]);
        let started = Instant::now();
        let printed = run(&mut hilctl).success();
        times.push(started.elapsed().as_secs_f64() * 1e3);
        ensure!(printed.contains(&format!(": {TESTS} passed in")), "not all tests passed");
        let results =
            daemon.ok("get_results", serde_json::json!({"run_id": "latest", "limit": 100}));
        let rows = rigd_testkit::items(&results["results"]);
        let seconds: f64 = rows.iter().map(|row| &row["duration"]).filter_map(Value::as_f64).sum();
        simulated = seconds / rows.len() as f64 * TESTS as f64 * 1e3;
    }
    times.sort_by(f64::total_cmp);
    let what = format!("`hilctl run --junit` of {TESTS} tests on the demo rig; median of {ROUNDS}");
    let peer = ("their time on the rig's clock, from the first 100", simulated);
    let figure = Figure::new(what, Unit::Milliseconds, times[ROUNDS / 2], peer);
    let note =
        format!("from {:.0} to {:.0} ms, with history and captures", times[0], times[ROUNDS - 1]);
    Ok(vec![figure.note(note).target(Target::AtMost(10_000.0))])
}
