//! `list_signals` and `signal_read`.

use rigd_api::ops::{ListSignals, SignalList, SignalPoint, SignalRead, SignalValues, SignalWindow};
use rigd_api::view::json_number;
use rigd_frames::{CanFrame, MonoTime};
use rigd_signals::catalog::FoundSignal;
use rigd_signals::thinning::{Sample, Thinner};

use super::prelude::*;

/// The timeline reads only forwards, so the latest value is sought in ever longer windows.
const LOOKS_BACK: [Duration; 3] =
    [Duration::from_millis(250), Duration::from_secs(4), Duration::from_secs(60)];

impl Answer for ListSignals {
    async fn answer(&self, call: &Call<'_>) -> Result<SignalList, Failure> {
        self.bus.as_ref().map(|bus| call.setup.bus(bus)).transpose()?;
        self.page_of(&call.setup.file.catalog)
    }
}

impl Answer for SignalRead {
    async fn answer(&self, call: &Call<'_>) -> Result<SignalValues, Failure> {
        let SignalRead { signal, bus, since, cursor, wait, limit } = self;
        bus.as_ref().map(|bus| call.setup.bus(bus)).transpose()?;
        let found = call.setup.file.catalog.signal(bus.as_ref(), signal)?;
        let limit = limit.unwrap_or(scan::DEFAULT_ITEMS);
        let timeline = &LiveBench::reading(call);
        if let Some(start) =
            cursor.map(Start::Cursor).or(since.map(|Span(since)| Start::Since(since)))
        {
            return read_from(timeline, found, start, *wait, Some(Thinner::new(limit))).await;
        }
        let [shorter @ .., longest] = LOOKS_BACK;
        for back in shorter {
            let values = read_from(timeline, found, Start::Since(back), None, None).await?;
            if values.timestamp.is_some() {
                return Ok(values);
            }
        }
        read_from(timeline, found, Start::Since(longest), *wait, None).await
    }
}

struct Latest {
    sample: Sample,
    time: MonoTime,
    frame: CanFrame,
}

fn value_in(event: &Event, found: FoundSignal<'_>) -> Option<Latest> {
    let Body::Can { frame, origin } = &event.body else { return None };
    let value = found.value_in(frame.pdu(*origin)?)?;
    let sample = Sample { seq: event.seq, time: event.wall_time(), value };
    Some(Latest { sample, time: event.time, frame: *frame })
}

/// Without a `thinner`, only the latest value is wanted.
async fn read_from(
    timeline: &dyn TimelineView,
    found: FoundSignal<'_>,
    start: Start,
    wait: Option<Span>,
    mut thinner: Option<Thinner>,
) -> Result<SignalValues, Failure> {
    let (bus, signal) = (found.owner.bus, found.signal);
    let mut scan = Scan::begin(timeline, std::slice::from_ref(bus), start, wait).await?;
    let mut latest = Vec::with_capacity(1);
    let stop = scan.collect(&mut latest, |latest, event| {
        if let Some(new) = value_in(event, found) {
            thinner.iter_mut().for_each(|thinner| thinner.push(new.sample));
            latest.clear();
            latest.push(new);
        }
        ControlFlow::Continue(())
    });
    let truncated = stop.await? == Stop::Early;
    let (latest, window) = (latest.pop(), thinner.map(window_of));
    let timestamp = latest.as_ref().map(|latest| latest.sample.time.as_secs_f64());
    let mut gaps = scan.gaps();
    if let (None, Some(timestamp)) = (&window, timestamp) {
        gaps.retain(|gap| gap.to.is_none_or(|to| to >= timestamp));
    }
    let age = latest.as_ref().map(|latest| timeline.now().since(latest.time).as_secs_f64());
    let label = latest.as_ref().and_then(|latest| signal.label(latest.frame.data()));
    let value = latest.as_ref().map(|latest| latest.sample.value);

    let mut summary = match (value.zip(age), &window) {
        (None, None) => format!("no value of {found} on {bus} in the last minute"),
        (None, Some(_)) => format!("no value of {found} on {bus} in this window"),
        (Some((value, age)), _) => {
            let label = label.map(|label| format!(" ({label})")).unwrap_or_default();
            let amount = format!("{value} {}", signal.unit);
            format!("{found} was {}{label} {age:.3} s ago", amount.trim_end())
        }
    };
    if let Some(SignalWindow { count, min: Some(min), max: Some(max), .. }) = &window {
        summary += &format!("; {} from {min} to {max}", counted(*count, "value"));
    }
    summary += &caveats(&gaps, truncated);
    Ok(SignalValues {
        summary: printable(&summary),
        signal: found.to_string(),
        bus: bus.clone(),
        unit: signal.unit.clone(),
        value: value.and_then(json_number),
        label: label.map(str::to_owned),
        timestamp,
        age,
        window,
        gaps,
        truncated,
        cursor: scan.cursor,
    })
}

fn window_of(thinner: Thinner) -> SignalWindow {
    let (count, extremes) = (thinner.count(), thinner.extremes());
    let point = |Sample { time, value, .. }| SignalPoint {
        timestamp: time.as_secs_f64(),
        value: json_number(value),
    };
    let points: Vec<_> = thinner.finish().into_iter().map(point).collect();
    SignalWindow {
        count,
        min: extremes.and_then(|extremes| json_number(extremes.least.value)),
        max: extremes.and_then(|extremes| json_number(extremes.greatest.value)),
        thinned: (points.len() as u64) < count,
        points,
    }
}
