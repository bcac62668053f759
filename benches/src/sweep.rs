//! A sweep of the example regulator, from starting hilctl to its verdict.

use std::fs;
use std::time::Instant;

use anyhow::ensure;
use rigd_testkit::{Daemon, run, workspace};

use crate::figure::{Figure, Target, Unit};

const LOADS: usize = 100;
const ROUNDS: usize = 3;

fn manifest(voltages: usize) -> String {
    format!(
        "suite: {{name: sweep}}
product: product.yaml
tests:
  - id: switches_on
    steps:
      - channel_set: {{channel: psu.on, value: true}}
      - channel_set: {{channel: load.on, value: true}}
      - measure: {{channel: dmm.voltage, limit: {{low: 3}}}}
  - id: regulation
    sweeps:
      - {{vin: {{linspace: [5, 12, {voltages}]}}}}
      - {{load: {{linspace: [0, 1.5, {LOADS}]}}}}
    steps:
      - channel_set: {{channel: psu.voltage, value: $vin}}
      - channel_set: {{channel: load.current, value: $load}}
      - measure: {{channel: dmm.voltage, characteristic: vout}}
"
    )
}

/// The median, in milliseconds. Each round has an empty history.
fn time_of(points: usize) -> anyhow::Result<f64> {
    let rigs = workspace().join("rigs");
    let mut times = Vec::new();
    for _ in 0..ROUNDS {
        let daemon = Daemon::start(&fs::read_to_string(rigs.join("regulator.toml"))?);
        fs::copy(rigs.join("products/regulator.yaml"), daemon.bench.path("product.yaml"))?;
        fs::write(daemon.bench.path("sweep.yaml"), manifest(points / LOADS))?;
        let mut hilctl = daemon.hilctl();
        hilctl.current_dir(daemon.bench.folder()).args(["run", "sweep.yaml"]);
        let started = Instant::now();
        let printed = run(&mut hilctl).success();
        times.push(started.elapsed().as_secs_f64() * 1e3);
        ensure!(printed.contains(&format!(": {} passed in", points + 1)), "not all points passed");
    }
    times.sort_by(f64::total_cmp);
    Ok(times[ROUNDS / 2])
}

pub fn measure() -> anyhow::Result<Vec<Figure>> {
    let (small, medium, large) = (time_of(1000)?, time_of(10_000)?, time_of(100_000)?);
    let figure = |points, time, tenth| {
        let what = format!("`hilctl run` of {points} points, with history; median of {ROUNDS}");
        Figure::new(what, Unit::Milliseconds, time, ("a tenth of the points", tenth))
    };
    Ok(vec![
        figure("10,000", medium, small).target(Target::AtMost(5000.0)),
        figure("100,000", large, medium).target(Target::AtMost(12.0 * medium)),
    ])
}
