//! A suite that four benches share, beside the same suite on one.

use std::fs;
use std::time::Instant;

use anyhow::ensure;
use rigd_testkit::{Daemon, Lab, run};

use crate::figure::{Figure, Target, Unit};

const TESTS: usize = 40;
const BENCHES: usize = 4;

/// Its tests hold a pressure for 50 to 950 ms, so a split by their number would be uneven.
fn manifest() -> String {
    let test = |number: usize| {
        let holds = 50 + number * number * 100 % 1000;
        format!(
            "  - id: holds_{number}
    steps:
      - signal_set: {{signal: BrakeDemand.Demand, value: 80}}
      - expect: {{signal: BrakeStatus.Pressure, min: 70, within: 2s, holds: {holds}ms}}
"
        )
    };
    format!("suite: {{name: shared}}\ntests:\n{}", (0..TESTS).map(test).collect::<String>())
}

pub fn measure() -> anyhow::Result<Vec<Figure>> {
    let lab = Lab::start();
    let _benches =
        Vec::from_iter((0..BENCHES).map(|n| lab.bench(&format!("b{n}"), Daemon::demo())));
    let user = lab.user("ann");
    fs::write(lab.path("shared.yaml"), manifest())?;
    let time = |shards: usize| {
        let mut hilctl = lab.hilctl(&user);
        hilctl.current_dir(lab.path("")).args([
            "run",
            "shared.yaml",
            "--clock",
            "real",
            "--shards",
        ]);
        let started = Instant::now();
        let printed = run(hilctl.arg(shards.to_string())).success();
        ensure!(printed.contains(&format!(": {TESTS} passed in")), "not all tests passed");
        Ok(started.elapsed().as_secs_f64() * 1e3)
    };
    // The first run also records the durations by which the second is split.
    let (alone, shared) = (time(1)?, time(BENCHES)?);
    let what = format!("`hilctl run --shards {BENCHES}` of {TESTS} tests on the real clock");
    let figure = Figure::new(what, Unit::Milliseconds, shared, ("on one bench", alone));
    Ok(vec![figure.target(Target::AtMost(0.3 * alone))])
}
