//! How much faster than real time a simulated instance of the demo rig runs.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::ensure;
use rigd_api::ops::Request;
use rigd_frames::Body;
use rigd_logfiles::recording::Writer;
use rigd_rigfile::{DEMO, RigFile};
use rigd_sim::simulation::Simulation;
use serde_json::json;

use crate::figure::{Figure, Target, Unit};

const SECONDS: u32 = 3600;
const ROUNDS: usize = 5;
/// The demo's own 180, and the demand.
const FRAMES_PER_SECOND: u32 = 280;

pub fn measure() -> anyhow::Result<Vec<Figure>> {
    let rig = RigFile::load(Path::new(DEMO))?;
    let (mut speeds, mut first) = (Vec::new(), None);
    for _ in 0..ROUNDS {
        let started = Instant::now();
        let recording = record(&rig)?;
        speeds.push(f64::from(SECONDS) / started.elapsed().as_secs_f64());
        ensure!(*first.get_or_insert_with(|| recording.clone()) == recording, "two runs differ");
    }
    speeds.sort_by(f64::total_cmp);
    let what = format!("{SECONDS} s of the demo rig with a demand, recorded; median of {ROUNDS}");
    let figure = Figure::new(what, Unit::TimesRealTime, speeds[ROUNDS / 2], ("the live rig", 1.0));
    let note = format!("from {:.0} to {:.0}, all byte-identical", speeds[0], speeds[ROUNDS - 1]);
    Ok(vec![figure.note(note).target(Target::AtLeast(1000.0))])
}

fn record(rig: &RigFile) -> anyhow::Result<Vec<u8>> {
    let mut simulation = Simulation::new(rig)?;
    let sine = json!({"sine": {"min": 0, "max": 100, "period": "3s"}});
    let demand = Request::parse("signal_set", json!({"signal": "Demand", "value": sine}))?;
    let reply = simulation.call(&demand);
    ensure!(reply.is_ok(), "{}", reply.summary());
    let (mut recording, mut frames) = (Vec::new(), 0);
    let mut writer = Writer::new(&mut recording, Default::default())?;
    for _ in 0..SECONDS {
        simulation.run_for(Duration::from_secs(1));
        for event in simulation.take_events() {
            frames += u32::from(matches!(event.body, Body::Can { .. }));
            writer.write(&event)?;
        }
    }
    writer.finish()?;
    ensure!(frames >= SECONDS * FRAMES_PER_SECOND, "only {frames} frames were sent");
    Ok(recording)
}
