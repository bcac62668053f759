//! How many frames one core takes from a ring to a synced file.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::time::{Duration, Instant};

use anyhow::ensure;
use nix::time::ClockId;
use rigd_frames::MonoTime;
use rigd_logfiles::candump;
use rigd_testkit::Bench;
use rt_core::{Clock, Record};
use tempfile::NamedTempFile;

use crate::figure::{Figure, Target, Unit};
use crate::one_core::on_one_core;
use crate::pipeline::{BUS, Pipeline, Replay};
use crate::traffic::Traffic;

const FRAMES: usize = 4_000_000;
const ROUNDS: usize = 5;

#[derive(Clone, Copy)]
struct Cost {
    /// User and system time of every thread.
    cpu: Duration,
    elapsed: Duration,
}

impl Cost {
    const MAX: Self = Self { cpu: Duration::MAX, elapsed: Duration::MAX };

    fn of(work: impl FnOnce() -> anyhow::Result<()>) -> anyhow::Result<Self> {
        let cpu_time = || ClockId::CLOCK_PROCESS_CPUTIME_ID.now().map(Duration::from);
        let (cpu, start) = (cpu_time()?, Instant::now());
        work()?;
        Ok(Self { cpu: cpu_time()? - cpu, elapsed: start.elapsed() })
    }

    fn best(self, other: Self) -> Self {
        Self { cpu: self.cpu.min(other.cpu), elapsed: self.elapsed.min(other.elapsed) }
    }
}

pub fn measure() -> anyhow::Result<Vec<Figure>> {
    let (ours, text) = on_one_core(best_costs)?;
    let figure = |clock: &str, ours: Duration, text: Duration| {
        let [ours, text] = [ours, text].map(|time| FRAMES as f64 / time.as_secs_f64() / 1e6);
        let what = format!("{FRAMES} frames, by {clock}, best of {ROUNDS}");
        Figure::new(what, Unit::MillionFramesPerSecond, ours, ("writing candump text", text))
    };
    Ok(vec![
        figure("CPU time", ours.cpu, text.cpu).target(Target::AtLeast(4.0)),
        figure("elapsed time", ours.elapsed, text.elapsed),
    ])
}

fn best_costs() -> anyhow::Result<(Cost, Cost)> {
    let traffic = Traffic::laps()?;
    let (mut ours, mut text) = (Cost::MAX, Cost::MAX);
    for _ in 0..ROUNDS {
        ours = ours.best(record(&traffic)?);
        text = text.best(write_text(&traffic)?);
    }
    Ok((ours, text))
}

fn record(traffic: &Traffic) -> anyhow::Result<Cost> {
    let bench = Bench::without_rig();
    let pipeline = Pipeline::start(&bench, None)?;
    let backlog = pipeline.backlog(traffic.clone(), FRAMES);
    let cost = Cost::of(|| pipeline.record_backlog(backlog))?;
    traffic.check_recording(&bench.recordings(), &[BUS], FRAMES)?;
    Ok(cost)
}

/// From the same ring straight to a file, with the formatter of `hilctl capture`.
fn write_text(traffic: &Traffic) -> anyhow::Result<Cost> {
    let clock = Clock::shifted_by(Duration::ZERO);
    let offset = clock.wall_offset();
    let mut replay = Replay::new(traffic.clone(), FRAMES, clock.now());
    let (mut log, mut text) = (NamedTempFile::new()?, Vec::new());
    let cost = Cost::of(|| {
        while !replay.is_over() {
            text.clear();
            replay.turn(MonoTime::MAX, |record| {
                if let Record::Data(time, (frame, _)) = record {
                    candump::write_line(&mut text, offset.to_wall(*time), BUS, frame);
                }
            });
            log.write_all(&text)?;
        }
        Ok(log.as_file().sync_all()?)
    })?;
    let lines = BufReader::new(File::open(&log)?).split(b'\n').count();
    ensure!(lines == FRAMES, "{lines} of {FRAMES} frames were written as text");
    Ok(cost)
}
