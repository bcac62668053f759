//! `signal_samples`.

use rigd_api::ops::{Samples, SignalSample, SignalSamples};
use rigd_api::view::json_number;
use rigd_bench::starts;
use rigd_judge::start::StartPoint;
use rigd_signals::reader::{Admitted, Received};

use super::prelude::*;

impl Answer for SignalSamples {
    async fn answer(&self, call: &Call<'_>) -> Result<Samples, Failure> {
        let SignalSamples { signal, bus, cursor, resume, wait, own, limit } = self;
        if let Some(bus) = bus {
            call.setup.bus(bus)?;
        }
        let found = call.setup.file.catalog.received_signal(bus.as_ref(), signal)?;
        let mut reader = call.setup.file.signal_reader(found, Admitted::of(*own, None))?;
        let timeline = &LiveBench::reading(call);
        let start = match *cursor {
            Some(cursor) => starts::at_cursor(timeline, cursor).await?,
            None => StartPoint::at(timeline.end(), timeline.now()),
        };
        let (bus, limit) = (found.owner.bus, limit.unwrap_or(limits::RESULT_ITEMS));
        let buses = std::slice::from_ref(bus);
        let mut scan = Scan::begin(timeline, buses, Start::Cursor(start.cursor), *wait).await?;
        let (mut samples, mut last) = (Vec::new(), start.time);
        let mut visit = |samples: &mut Vec<SignalSample>, event: &Event| {
            if samples.len() == limit {
                return ControlFlow::Break(event.seq);
            }
            last = event.time;
            if let Some(Received::Sample(sample)) = reader.read(event)
                && (*resume || event.time >= start.time)
                && let Some(value) = sample.value.filter(|_| sample.flaw.is_none())
            {
                samples.push(SignalSample {
                    time: event.time.as_secs_f64(),
                    timestamp: event.wall_time().as_secs_f64(),
                    value: json_number(value),
                    own: sample.is_own,
                    cursor: event.end(),
                });
            }
            ControlFlow::Continue(())
        };
        let mut stop = scan.collect(&mut samples, &mut visit).await?;
        let now = timeline.now();
        if stop == Stop::CaughtUp {
            scan.catch_up_with(buses).await?;
            stop = scan.run(&mut |event| visit(&mut samples, event)).await?;
        }
        reader.check_one_sender()?;
        let gaps = scan.gaps();
        let caveats = caveats(&gaps, stop == Stop::Early);
        Ok(Samples {
            summary: format!("{} of {found}{caveats}", counted(samples.len(), "sample")),
            signal: found.to_string(),
            bus: bus.clone(),
            from: start.counts_from.as_secs_f64(),
            until: if stop == Stop::Early { last } else { now }.as_secs_f64(),
            samples,
            gaps,
            cursor: scan.cursor,
        })
    }
}
