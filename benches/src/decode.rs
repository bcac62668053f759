//! `hilctl decode` and loading a DBC, beside cantools.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, ensure};
use rigd_signals::Database;
use rigd_testkit::{binary, run, workspace};

use crate::figure::{Figure, Target, Unit};
use crate::traffic::corpus;

const LINES: usize = 1_000_000;
const LOADS: usize = 15;

struct Usage {
    cpu_milliseconds: f64,
    peak_mebibytes: f64,
    /// Lines of output that show a message.
    decoded: usize,
}

/// Runs `command` under GNU time, with `log` as its input.
fn usage(command: &Command, log: &Path) -> anyhow::Result<Usage> {
    let report = log.with_extension("time");
    let mut child = Command::new("time")
        .args(["-f", "%U %S %M", "-o"])
        .args([report.as_os_str(), command.get_program()])
        .args(command.get_args())
        .stdin(File::open(log)?)
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot run GNU time")?;
    let mut decoded = 0;
    for line in BufReader::new(child.stdout.take().context("no pipe")?).lines() {
        decoded += usize::from(
            line?.split_once(" :: ").is_some_and(|(_, rest)| !rest.starts_with("Unknown")),
        );
    }
    ensure!(child.wait()?.success(), "{command:?} failed");
    let numbers: Vec<f64> =
        fs::read_to_string(report)?.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    Ok(Usage {
        cpu_milliseconds: (numbers[0] + numbers[1]) * 1000.0,
        peak_mebibytes: numbers[2] / 1024.0,
        decoded,
    })
}

pub fn decode() -> anyhow::Result<Vec<Figure>> {
    let (drive, dbc) =
        (fs::read_to_string(corpus("logs/vehicle_drive.log")?)?, corpus("dbc/vehicle_drive.dbc")?);
    let folder = tempfile::tempdir()?;
    let log = folder.path().join("drive.log");
    let write_log = |lines| {
        let mut file = BufWriter::new(File::create(&log)?);
        drive.lines().cycle().take(lines).try_for_each(|line| writeln!(file, "{line}"))?;
        file.flush()
    };
    let mut hilctl = Command::new(binary("hilctl"));
    hilctl.args(["decode", "--dbc"]).arg(&dbc);
    let mut cantools = Command::new("cantools");
    cantools.args(["decode", "--single-line"]).arg(&dbc);

    write_log(LINES)?;
    let (ours, theirs) = (usage(&hilctl, &log)?, usage(&cantools, &log)?);
    ensure!(
        ours.decoded > 0 && ours.decoded == theirs.decoded,
        "{} frames decoded, and {} by cantools",
        ours.decoded,
        theirs.decoded
    );
    write_log(10 * LINES)?;
    let longer = usage(&hilctl, &log)?;
    ensure!(
        longer.decoded / ours.decoded >= 9,
        "only {} frames of the longer log were decoded",
        longer.decoded
    );
    Ok(vec![
        Figure::new(
            "CPU time for a million lines",
            Unit::Milliseconds,
            ours.cpu_milliseconds,
            ("cantools decode --single-line", theirs.cpu_milliseconds),
        )
        .note(format!("the DBC describes {} of them", ours.decoded))
        .target(Target::TimesFewer(40.0)),
        Figure::new(
            "Peak memory for ten million lines",
            Unit::Mebibytes,
            longer.peak_mebibytes,
            ("for one million", ours.peak_mebibytes),
        )
        .target(Target::WithinPercent(10.0)),
    ])
}

pub fn load() -> anyhow::Result<Vec<Figure>> {
    let dbc = corpus("dbc/ford_lincoln_base_pt.dbc")?;
    let (mut best, mut signals) = (f64::MAX, 0);
    for _ in 0..LOADS {
        let start = Instant::now();
        let (database, _) = Database::load(&[&dbc])?;
        best = best.min(start.elapsed().as_secs_f64() * 1000.0);
        signals = database.messages().iter().map(|message| message.signals.len()).sum();
    }
    let script = workspace().join("benches/peers/load_dbc.py");
    let answer =
        run(Command::new("python3").arg(script).arg(&dbc).arg(LOADS.to_string())).success();
    let (theirs, their_signals): (f64, usize) = serde_json::from_str(&answer)?;
    ensure!(
        signals == their_signals,
        "{signals} signals were loaded, and {their_signals} by cantools"
    );
    let what = format!("ford_lincoln_base_pt.dbc with its {signals} signals, best of {LOADS}");
    Ok(vec![
        Figure::new(what, Unit::Milliseconds, best, ("cantools", theirs))
            .target(Target::TimesFewer(8.0)),
    ])
}
