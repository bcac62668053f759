//! The size of a recording. The drive is replayed in real time, so the recorder ends its chunks
//! when it would on a bench.

use std::fs;
use std::process::Command;

use anyhow::ensure;
use rigd_testkit::Bench;

use crate::figure::{Figure, Target, Unit};
use crate::pipeline::{BUS, Pipeline};
use crate::traffic::{self, Traffic};

pub fn measure() -> anyhow::Result<Vec<Figure>> {
    let (drive, log) = (Traffic::drive()?, traffic::drive_log()?);
    let bench = Bench::without_rig();
    Pipeline::start(&bench, None)?.record_live(drive.clone(), drive.len())?;
    let segments = bench.recordings();
    drive.check_recording(&segments, &[BUS], drive.len())?;
    let mut times = Vec::new();
    traffic::for_each_event(&segments, |event| {
        times.push(event.time);
        Ok(())
    })?;
    let kept = (1..times.len()).all(|at| times[at].since(times[at - 1]) == drive.get(at).0);
    ensure!(kept, "the recording has other time steps than the drive");

    let mut bytes = 0.0;
    for segment in &segments {
        bytes += fs::metadata(segment)?.len() as f64;
    }
    let text = fs::metadata(&log)?.len() as f64;
    let gzip = Command::new("gzip").args(["-9", "--stdout"]).arg(&log).output()?;
    ensure!(gzip.status.success(), "gzip failed: {}", String::from_utf8_lossy(&gzip.stderr));
    let what = format!("{} frames, whole file", drive.len());
    Ok(vec![
        Figure::new(&what, Unit::Bytes, bytes, ("candump text", text))
            .target(Target::TimesFewer(11.4)),
        Figure::new(what, Unit::Bytes, bytes, ("that text, gzip -9", gzip.stdout.len() as f64)),
    ])
}
