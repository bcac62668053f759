//! `list_signals` and `signal_read`.

use rigd_api::moment::Bounds;
use rigd_api::ops::{ListSignals, SignalList, SignalPoint, SignalRead, SignalValues, SignalWindow};
use rigd_api::view::{GapView, json_number};
use rigd_frames::{MonoTime, WallTime};
use rigd_judge::latest::Latest;
use rigd_signals::Signal;
use rigd_signals::thinning::{Sample, Thinner};

use super::prelude::*;

/// The timeline reads only forwards, so the latest value is sought in ever longer windows.
const LOOKS_BACK: [Duration; 3] =
    [Duration::from_millis(250), Duration::from_secs(4), Duration::from_secs(60)];
/// A value that seems too old gets so long to be renewed, since a busy bench may be what is late.
const RENEWAL: Span = Span(Duration::from_millis(100));

impl Answer for ListSignals {
    async fn answer(&self, call: &Call<'_>) -> Result<SignalList, Failure> {
        self.bus.as_ref().map(|bus| call.setup.bus(bus)).transpose()?;
        self.page_of(&call.setup.file.catalog)
    }
}

impl Answer for SignalRead {
    async fn answer(&self, call: &Call<'_>) -> Result<SignalValues, Failure> {
        let SignalRead { bus, since, from, to, cursor, wait, max_interval, limit, .. } = self;
        bus.as_ref().map(|bus| call.setup.bus(bus)).transpose()?;
        // A window is as old as it asks to be, so its period need not be worked out.
        let max_age =
            max_interval.map(|age| age.0).or(self.reads_a_window().then_some(Duration::MAX));
        let latest = Latest::new(self.reader(&call.setup.file)?, max_age);
        let timeline = &LiveBench::reading(call);
        let start = cursor.map(Start::Cursor).or(since.map(|Span(since)| Start::Since(since)));
        let read = match self.reads_a_window() {
            true => {
                let thinner = Thinner::new(limit.unwrap_or(scan::DEFAULT_ITEMS));
                let mut read = Read::new(latest, MonoTime::MIN, Some(thinner));
                let start = start.unwrap_or(Start::Recent(LOOKS_BACK[2]));
                read.scan(timeline, Bounds::of(*from, *to, *since, *cursor), start, *wait).await?;
                read
            }
            false => read_present(timeline, &latest, self).await?,
        };
        read.latest.reader().check_one_sender()?;
        Ok(read.into_values())
    }
}

async fn read_present(
    timeline: &dyn TimelineView,
    latest: &Latest,
    request: &SignalRead,
) -> Result<Read, Failure> {
    let read_back = async |back: Duration, wait: Option<Span>| {
        let mut read = Read::new(latest.clone(), timeline.now() - back, None);
        read.scan(timeline, Bounds::default(), Start::Recent(back + latest.look_back()), wait)
            .await?;
        Ok::<_, Failure>(read)
    };
    let [shorter @ .., longest] = LOOKS_BACK;
    for back in shorter {
        let read = read_back(back, None).await?;
        if read.has_value() {
            return Ok(read);
        } else if read.latest.sample().is_some() {
            let renewal = read.latest.is_stale_at(read.until).then_some(RENEWAL);
            return read_back(back, request.wait.or(renewal)).await;
        }
    }
    read_back(longest.max(request.max_interval.unwrap_or_default().0), request.wait).await
}

/// One pass over the timeline. Without a `thinner`, only the present value is wanted.
struct Read {
    latest: Latest,
    /// Earlier events only show the period and the counter.
    earliest: MonoTime,
    /// When the latest sample came.
    timestamp: Option<WallTime>,
    thinner: Option<Thinner>,
    invalid_count: u64,
    /// All that came up to this time has been seen.
    until: MonoTime,
    now: MonoTime,
    gaps: Vec<GapView>,
    truncated: bool,
    cursor: Seq,
}

impl Read {
    fn new(latest: Latest, earliest: MonoTime, thinner: Option<Thinner>) -> Self {
        Self {
            latest,
            earliest,
            timestamp: None,
            thinner,
            invalid_count: 0,
            until: earliest,
            now: earliest,
            gaps: Vec::new(),
            truncated: false,
            cursor: Seq::FIRST,
        }
    }

    fn observe(&mut self, event: &Event) {
        if event.time < self.earliest {
            return self.latest.recall(event);
        }
        let Some(sample) = self.latest.observe(event) else { return };
        let (seq, time) = (event.seq, event.wall_time());
        self.timestamp = Some(time);
        self.invalid_count += u64::from(sample.flaw.is_some());
        let value = sample.value.filter(|_| sample.flaw.is_none());
        if let Some((thinner, value)) = self.thinner.as_mut().zip(value) {
            thinner.push(Sample { seq, time, value });
        }
    }

    /// The time for which the last frame must be fresh. A window is as old as it asks to be.
    const fn judged_at(&self) -> MonoTime {
        if self.thinner.is_some() { MonoTime::MIN } else { self.until }
    }

    fn has_value(&self) -> bool {
        match &self.thinner {
            Some(thinner) => thinner.count() > 0,
            None => self.latest.present_at(self.until).is_some(),
        }
    }

    async fn scan(
        &mut self,
        timeline: &dyn TimelineView,
        bounds: Bounds,
        start: Start,
        wait: Option<Span>,
    ) -> Result<(), Failure> {
        let buses = [self.latest.reader().bus().clone()];
        let selection = self.latest.reader().selection();
        let mut scan = Scan::between(timeline, &buses, bounds, start, wait).await?.only(selection);
        loop {
            let mut visit = |event: &Event| {
                self.observe(event);
                ControlFlow::Continue(())
            };
            self.truncated = scan.run(&mut visit).await? == Stop::Early;
            self.until = scan.complete_until();
            if self.truncated || self.has_value() || !scan.wait().await? {
                break;
            }
        }
        (self.gaps, self.cursor, self.now) = (scan.gaps(), scan.cursor, timeline.now());
        Ok(())
    }

    fn into_values(self) -> SignalValues {
        let judged_at = self.judged_at();
        let Self {
            latest,
            timestamp,
            thinner,
            invalid_count,
            now,
            mut gaps,
            truncated,
            cursor,
            ..
        } = self;
        let (reader, sample) = (latest.reader(), latest.sample());
        let (name, bus) = (reader.name(), reader.bus());
        let signal = reader.signal().expect("it reads a signal");
        let extremes = thinner.as_ref().and_then(Thinner::extremes);
        let window = thinner.map(|thinner| window_of(thinner, invalid_count, signal));
        let timestamp = timestamp.map(WallTime::as_secs_f64);
        if let (None, Some(timestamp)) = (&window, timestamp) {
            gaps.retain(|gap| gap.to.is_none_or(|to| to >= timestamp));
        }
        let age = sample.map(|sample| now.since(sample.time).as_secs_f64());
        let value = latest.present_at(judged_at).and_then(|sample| sample.value);
        let label = sample.and_then(|sample| signal.label_of(sample.value?));
        let unusable = latest.unusable_at(judged_at);
        let own = sample.is_some_and(|sample| sample.is_own);

        let mut summary = match (value.zip(age), &unusable, &window) {
            (Some((value, age)), ..) => {
                let label = label.map(|label| format!(" ({label})")).unwrap_or_default();
                let amount = format!("{} {}", signal.as_meant(value), signal.unit);
                format!("{name} was {}{label} {age:.3} s ago", amount.trim_end())
            }
            (None, Some(why), _) => format!("no value of {name} on {bus}: {why}"),
            (None, None, None) => format!("no value of {name} on {bus} in the last minute"),
            (None, None, Some(_)) => format!("no value of {name} on {bus} in this window"),
        };
        summary.extend(own.then_some(", in a frame that the rig itself sent"));
        if let Some(SignalWindow { count, min: Some(min), max: Some(max), .. }) = &window {
            summary += &format!("; {} from {min} to {max}", counted(*count, "value"));
        }
        if window.is_some() && invalid_count > 0 {
            summary += &format!("; leaving out {}", counted(invalid_count, "invalid frame"));
        }
        if let Some(frames) = reader.left_out().filter(|_| window.is_some() || sample.is_none()) {
            summary += &format!("; leaving out {frames}, which `own: true` counts");
        }
        let ends = extremes.into_iter().flat_map(|ends| [ends.least.value, ends.greatest.value]);
        summary.extend(reader.range_remark(ends.chain(value)).map(|remark| format!("; {remark}")));
        summary += &caveats(&gaps, truncated);
        SignalValues {
            summary: printable(&summary),
            signal: name,
            bus: bus.clone(),
            unit: signal.unit.clone(),
            value: value.and_then(|value| json_number(signal.as_meant(value))),
            unusable,
            own,
            label: label.filter(|_| !latest.is_stale_at(judged_at)).map(str::to_owned),
            timestamp,
            age,
            window,
            gaps,
            truncated,
            cursor,
        }
    }
}

fn window_of(thinner: Thinner, invalid_count: u64, signal: &Signal) -> SignalWindow {
    let number = |value| json_number(signal.as_meant(value));
    let (count, extremes) = (thinner.count(), thinner.extremes());
    let point = |Sample { time, value, .. }| SignalPoint {
        timestamp: time.as_secs_f64(),
        value: number(value),
    };
    let points: Vec<_> = thinner.finish().into_iter().map(point).collect();
    SignalWindow {
        count,
        invalid_count,
        min: extremes.and_then(|extremes| number(extremes.least.value)),
        max: extremes.and_then(|extremes| number(extremes.greatest.value)),
        thinned: (points.len() as u64) < count,
        points,
    }
}
