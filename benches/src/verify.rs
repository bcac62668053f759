//! Verifying CruciHiL's example `can_signals`: there as it comes, and here declared.

use std::fs;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, ensure};
use rigd_testkit::{Bench, hilctl, workspace};
use serde_json::Value;

use crate::figure::{Figure, Target, Unit};

const ROUNDS: usize = 9;
const TESTS: usize = 3;

/// The milliseconds that it took, and how many mutations it ran.
fn timed(command: &mut Command, example: &std::path::Path) -> anyhow::Result<(f64, usize)> {
    let report = example.join("strength.json");
    let _ = fs::remove_file(&report);
    command.current_dir(example).args(["--rig", "rigs/virtual.toml", "--report", "strength.json"]);
    let started = Instant::now();
    let output = command.output()?;
    let time = started.elapsed().as_secs_f64() * 1e3;
    // The range check passes on a stuck value, so both find the suite weak.
    ensure!(output.status.code() == Some(1), "{command:?} gave {output:?}");
    let report: Value = serde_json::from_slice(&fs::read(report)?)?;
    let verified = report["per_test"].as_object().map_or(0, |tests| tests.len());
    ensure!(verified == TESTS, "{command:?} verified {verified} tests");
    Ok((time, report["planned_mutations"].as_array().map_or(0, Vec::len)))
}

pub fn measure() -> anyhow::Result<Vec<Figure>> {
    let crucihil = std::env::var_os("RIGD_CRUCIHIL").context("benches/run sets $RIGD_CRUCIHIL")?;
    let bench = Bench::without_rig();
    let mut scaffold = Command::new(&crucihil);
    scaffold.current_dir(bench.folder()).args(["scaffold", "--example", "can_signals"]);
    ensure!(scaffold.output()?.status.success(), "{scaffold:?} failed");
    let example = bench.path("examples/can_signals");
    let theirs = ["verify", "--suite", "suites/can_signals.yaml"];
    let (their_time, their_count) = timed(Command::new(&crucihil).args(theirs), &example)?;
    let (suite, mut times, mut count) =
        (workspace().join("benches/peers/can_signals.yaml"), Vec::new(), 0);
    for _ in 0..ROUNDS {
        let (time, mutations) = timed(hilctl().arg("verify").arg(&suite), &example)?;
        ensure!(mutations >= their_count, "{mutations} mutations are fewer than {their_count}");
        times.push(time);
        count = mutations;
    }
    times.sort_by(f64::total_cmp);
    let what = format!("`hilctl verify` of can_signals; median of {ROUNDS}");
    let peer = ("crucihil verify", their_time);
    let figure = Figure::new(what, Unit::Milliseconds, times[ROUNDS / 2], peer);
    let note = format!("{count} mutations, beside its {their_count}");
    Ok(vec![figure.note(note).target(Target::TimesFewer(100.0))])
}
