//! How many bytes reach the device for a recording, which is what wears an SD card out.

use std::fs::File;
use std::io::Write;
use std::thread;
use std::time::{Duration, Instant};

use rigd_frames::WallTime;
use rigd_logfiles::candump;
use rigd_testkit::Bench;

use crate::figure::{Figure, Target, Unit};
use crate::loop_disk::LoopDisk;
use crate::pipeline::{BUS, Pipeline};
use crate::traffic::Traffic;

const SECOND: Duration = Duration::from_secs(1);
/// Making the files is over by then.
const WARM_UP: Duration = Duration::from_secs(10);
const WINDOW: Duration = Duration::from_secs(60);

/// Every case has a disk of its own, so they all run at once.
pub fn measure() -> anyhow::Result<Vec<Figure>> {
    let cases = [(1, 1, Some(25.0)), (4500, 1, Some(120.0)), (1, 30, None), (4500, 30, None)];
    let running = cases.map(|(rate, seconds, most)| {
        let max_loss = SECOND * seconds;
        let ours = thread::spawn(move || per_hour(move |bench| record(bench, rate, max_loss)));
        let text = thread::spawn(move || per_hour(move |bench| write_text(bench, rate, seconds)));
        (format!("An hour at {rate} frames/s, max_loss = {seconds} s"), most, [ours, text])
    });
    let mut figures = Vec::new();
    for (what, most, threads) in running {
        let [ours, text] = threads.map(|thread| thread.join().expect("the benchmark panicked"));
        let peer = ("candump text, synced as often", text?);
        figures
            .push(Figure::new(what, Unit::Megabytes, ours?, peer).target(most.map(Target::AtMost)));
    }
    Ok(figures)
}

fn per_hour(write: impl FnOnce(&Bench) -> anyhow::Result<()>) -> anyhow::Result<f64> {
    let bench = Bench::without_rig();
    let disk = LoopDisk::under(&bench)?;
    thread::scope(|scope| {
        let counting = scope.spawn(|| {
            thread::sleep(WARM_UP);
            let before = disk.bytes_written()?;
            thread::sleep(WINDOW);
            Ok((disk.bytes_written()? - before) as f64 / 1e6 * 3600.0 / WINDOW.as_secs_f64())
        });
        write(&bench)?;
        counting.join().expect("the count panicked")
    })
}

fn traffic(rate: u32) -> anyhow::Result<(Traffic, usize)> {
    let drive = Traffic::drive()?;
    let traffic = if rate == 1 { drive.evenly(SECOND) } else { drive.at_rate(rate.into()) };
    Ok((traffic, ((WARM_UP + WINDOW).as_secs() as usize + 2) * rate as usize))
}

fn record(bench: &Bench, rate: u32, max_loss: Duration) -> anyhow::Result<()> {
    let ((traffic, frames), pipeline) = (traffic(rate)?, Pipeline::start(bench, Some(max_loss))?);
    pipeline.record_live(traffic.clone(), frames)?;
    traffic.check_recording(&bench.recordings(), &[BUS], frames)
}

fn write_text(bench: &Bench, rate: u32, sync_seconds: u32) -> anyhow::Result<()> {
    let ((traffic, frames), began) = (traffic(rate)?, Instant::now());
    let (mut log, mut text) = (File::create(bench.state().join("candump.log"))?, Vec::new());
    for index in 1..=frames as u32 {
        candump::write_line(&mut text, WallTime::now(), BUS, &traffic.get(index as usize).1);
        if index % (rate * sync_seconds) == 0 {
            thread::sleep((SECOND * (index / rate)).saturating_sub(began.elapsed()));
            log.write_all(&std::mem::take(&mut text))?;
            log.sync_data()?;
        }
    }
    Ok(())
}
