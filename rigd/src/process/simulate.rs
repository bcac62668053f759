//! `rigd --simulate`: a virtual rig on a simulated clock, recorded into a file.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail};
use rigd_api::ops::Problem;
use rigd_base::text::{counted, printable};
use rigd_base::values::Span;
use rigd_frames::MonoTime;
use rigd_logfiles::recording::Writer;
use rigd_rigfile::RigFile;
use rigd_sim::ecu::Ecu;
use rigd_sim::simulation::Simulation;

pub const LONGEST: Duration = Duration::from_secs(7 * 24 * 3600);
/// How much of the timeline is held in memory.
const SLICE: Duration = Duration::from_millis(250);

/// An expression that has failed is an error, once the recording is whole.
pub fn run(rig: &RigFile, span: Span, path: &Path) -> anyhow::Result<()> {
    let started = Instant::now();
    let mut simulation = Simulation::new(rig)
        .map_err(|failure| anyhow!("{failure}; {}", failure.likely_causes.join("; ")))?;
    let recorded = File::create(path)
        .and_then(|file| record(&mut simulation, &rig.name, span.0, BufWriter::new(file)));
    let events = recorded.with_context(|| format!("cannot write to {}", path.display()))?;
    let (events, seconds) = (counted(events, "event"), started.elapsed().as_secs_f64());
    eprintln!("rigd: simulated {span} in {seconds:.3} s; {} has {events}", path.display());
    let problems = simulation.network().ecus().iter().filter_map(Ecu::problem);
    let problems = Vec::from_iter(problems.map(|Problem { what, .. }| printable(&what)));
    if !problems.is_empty() {
        bail!("{}", problems.join("\n"));
    }
    Ok(())
}

/// Returns how many events there were.
fn record(
    simulation: &mut Simulation<'_>,
    rig: &str,
    duration: Duration,
    output: impl Write,
) -> std::io::Result<u64> {
    let about = [("rig", rig), ("boot_id", "simulated")];
    let about = about.map(|(key, value)| (key.to_owned(), value.to_owned()));
    let mut writer = Writer::new(output, about.into())?;
    let (end, mut events) = (MonoTime::default() + duration, 0);
    loop {
        simulation.run_until(end.min(simulation.now() + SLICE));
        for event in simulation.take_events() {
            writer.write(&event)?;
            events += 1;
        }
        if simulation.now() == end {
            return writer.finish().map(|()| events);
        }
    }
}
