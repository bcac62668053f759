//! `measure`.

use std::ops::ControlFlow;

use async_trait::async_trait;
use rigd_api::ops::{ChannelRead, Measure};
use rigd_api::stream::Start;
use rigd_base::Failure;
use rigd_base::values::Span;
use rigd_frames::{MonoTime, Name};
use rigd_judge::sampler::Sampler;
use rigd_measure::{Measurement, Reading};
use rigd_rigfile::RigFile;

use crate::bench::Bench;
use crate::handler::Handler;
use crate::scan::{Scan, lead_in};

#[async_trait]
impl Handler for Measure {
    fn check_offline(&self, rig: &RigFile, _: &Name) -> Result<(), Failure> {
        if let Some(signal) = &self.signal {
            Sampler::new(self, signal, rig, None, MonoTime::default())?;
        }
        if let Some(channel) = &self.read_from {
            rig.channel(channel)?;
        }
        Ok(())
    }

    async fn run(&self, bench: &dyn Bench) -> Result<Measurement, Failure> {
        let now = || bench.wall_offset().to_wall(bench.now());
        let instrument_of =
            |name| bench.rig().channel(name).map(|channel| bench.instrument_of(channel));
        let reading = if let Some(signal) = &self.signal {
            sample(bench, self, signal).await?
        } else if let Some(name) = &self.channel {
            let read = ChannelRead { channel: name.clone() }.run(bench).await;
            Reading::of_channel(name, read, instrument_of(name)?, now())
        } else {
            let instrument = self.read_from.as_ref().map(instrument_of);
            Reading::given(self, instrument.transpose()?, now())
        };
        // When a lease ends the outputs go to their safe state, and the value is then of another
        // rig.
        bench.check_access()?;
        rigd_measure::judge(self, reading)
    }
}

async fn sample(bench: &dyn Bench, request: &Measure, signal: &str) -> Result<Reading, Failure> {
    let now = bench.now();
    let stimulus = bench.anchors().stimulus();
    let stimulus_time = stimulus.map(|stimulus| stimulus.time);
    let mut sampler = Sampler::new(request, signal, bench.rig(), stimulus_time, now)?;
    // A frame can have the very time of the stimulus, and yet have come before it.
    let earliest = stimulus.map_or(bench.cursor(), |stimulus| stimulus.cursor);
    let cursor = bench.position_at(sampler.earliest(), bench.settle().await?).await?.max(earliest);
    let (time, look_back) = (sampler.earliest(), sampler.look_back());
    lead_in(bench, cursor, time, look_back, &mut |event| sampler.recall(event)).await?;
    let buses = std::slice::from_ref(sampler.bus());
    let wait = Span(sampler.deadline().since(now));
    let mut scan = Scan::begin(bench, buses, Start::Cursor(cursor), Some(wait)).await?;
    bench.open_gaps().iter().for_each(|outage| sampler.observe(outage));
    loop {
        scan.run(&mut |event| {
            sampler.observe(event);
            ControlFlow::Continue(())
        })
        .await?;
        if sampler.has_sample() || !scan.wait().await? {
            return Ok(sampler.finish(bench.wall_offset()));
        }
    }
}
