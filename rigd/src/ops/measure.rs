//! `measure`.

use std::ops::ControlFlow;

use rigd_api::measure::Measurement;
use rigd_api::ops::{ChannelRead, LeaseToken, Measure};
use rigd_base::Failure;
use rigd_base::values::Span;
use rigd_measure::Reading;
use rigd_suite::sampler::Sampler;
use rigd_timeline::StartAt;

use super::channels;
use super::reading::Scan;
use crate::control::Control;
use crate::hw::Setup;

async fn sample(
    control: &Control,
    setup: &Setup,
    request: &Measure,
    signal: &str,
) -> Result<Reading, Failure> {
    let (timeline, now) = (&control.hw.timeline, control.hw.timeline.clock.now());
    let mut sampler = Sampler::new(request, signal, &setup.file, control.anchors.stimulus(), now)?;
    let cursor = timeline.position_at(sampler.from, timeline.settle().await?).await?;
    let (buses, wait) =
        (std::slice::from_ref(sampler.signal().owner.bus), sampler.deadline().since(now));
    let mut scan = Scan::begin(timeline, buses, StartAt::Cursor(cursor), Some(Span(wait))).await?;
    timeline.open_gaps().iter().for_each(|outage| sampler.observe(outage));
    loop {
        let shown = scan.run(|event| {
            sampler.observe(event);
            ControlFlow::Continue(())
        });
        shown.await?;
        if sampler.has_sample() || !scan.wait().await? {
            return Ok(sampler.finish(timeline.clock.wall_offset()));
        }
    }
}

pub async fn measure(
    control: &Control,
    setup: &Setup,
    request: &Measure,
    token: Option<&LeaseToken>,
) -> Result<Measurement, Failure> {
    let (clock, file) = (&control.hw.timeline.clock, &setup.file);
    let now = || clock.wall_offset().to_wall(clock.now());
    let reading = if let Some(signal) = &request.signal {
        sample(control, setup, request, signal).await?
    } else if let Some(name) = &request.channel {
        let channel = file.channel(name)?;
        let read =
            channels::read(control, setup, &ChannelRead { channel: name.clone() }, token).await;
        Reading::of_channel(name, read, setup.instrument_of(channel), now())
    } else {
        let channel = request.read_from.as_ref().map(|name| file.channel(name)).transpose()?;
        Reading::given(request, channel.map(|it| setup.instrument_of(it)), now())
    };
    // When a lease ends the outputs go to their safe state, and the value is then of another rig.
    token.map_or(Ok(()), |token| control.leases.check(Some(token)))?;
    rigd_measure::judge(request, reading)
}
