//! Reads the value of a signal for `measure`.

use std::time::Duration;

use rigd_api::ops::{Expect, Measure};
use rigd_base::text::counted;
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Body, Event, Gap, MonoTime, Name, Origin, WallOffset};
use rigd_measure::Reading;
use rigd_rigfile::RigFile;
use rigd_signals::catalog::FoundSignal;

/// Takes the latest frame since the stimulus, or else the first that comes.
pub struct Sampler<'a> {
    rig: &'a RigFile,
    found: FoundSignal<'a>,
    counts_own: bool,
    within: Duration,
    earliest: MonoTime,
    asked: MonoTime,
    sample: Option<Sample>,
    /// How many frames were passed over because the rig sent them.
    left_out: u64,
    /// The last gap that may have hidden a frame.
    gap: Option<Gap>,
}

#[derive(Clone, Copy)]
struct Sample {
    time: MonoTime,
    value: f64,
    is_own: bool,
}

impl<'a> Sampler<'a> {
    pub fn new(
        request: &'a Measure,
        signal: &str,
        rig: &'a RigFile,
        stimulus: Option<MonoTime>,
        now: MonoTime,
    ) -> Result<Self, Failure> {
        if let Some(bus) = request.bus.as_ref().filter(|bus| !rig.can.contains_key(*bus)) {
            return Err(rig.unknown(bus, None));
        }
        let within = request.within.map_or(Expect::DEFAULT_WITHIN, |within| within.0);
        Ok(Self {
            rig,
            found: rig.catalog.signal(request.bus.as_ref(), signal)?,
            counts_own: request.own.unwrap_or(false),
            within,
            earliest: stimulus.unwrap_or(now).max(now - within),
            asked: now,
            sample: None,
            left_out: 0,
            gap: None,
        })
    }

    pub const fn bus(&self) -> &'a Name {
        self.found.owner.bus
    }

    /// Frames before this time are too old.
    pub const fn earliest(&self) -> MonoTime {
        self.earliest
    }

    pub fn deadline(&self) -> MonoTime {
        self.asked + self.within
    }

    pub const fn has_sample(&self) -> bool {
        self.sample.is_some()
    }

    pub fn observe(&mut self, event: &Event) {
        if !event.concerns(self.bus()) {
            return;
        }
        let is_in_time = (self.earliest..=self.deadline()).contains(&event.time);
        let is_wanted = is_in_time && (event.time <= self.asked || self.sample.is_none());
        match &event.body {
            Body::Gap(gap) => self.gap = Some(*gap),
            Body::Can { origin, .. } if is_wanted => {
                let Some(value) = event.pdu().and_then(|pdu| self.found.value_in(pdu)) else {
                    return;
                };
                let is_own = *origin == Origin::Rig;
                if is_own && !self.counts_own {
                    self.left_out += 1;
                } else {
                    self.sample = Some(Sample { time: event.time, value: value.as_f64(), is_own });
                }
            }
            _ => {}
        }
    }

    fn value(&self) -> Result<f64, Failure> {
        let newest = self.sample.map_or(self.earliest, |sample| sample.time);
        let last = if self.sample.is_some() { newest.max(self.asked) } else { self.deadline() };
        let hides = |gap: &Gap| gap.from <= last && gap.to.is_none_or(|to| to > newest);
        if let Some(gap) = self.gap.filter(hides) {
            let summary = format!("a newer frame may be missing, since {}", gap.cause.meaning());
            return Err(Failure::new(
                ErrorType::Inconclusive,
                summary,
                "see rig_status, then measure again",
            ));
        }
        self.sample.map(|sample| sample.value).ok_or_else(|| {
            let summary = format!("no frame carried {} within {}", self.found, Span(self.within));
            let cause = match self.left_out {
                0 => "the device is off, or does not send this".to_owned(),
                count => {
                    let frames = counted(count, "frame");
                    format!("the rig itself sent {frames}, which count only with `own: true`")
                }
            };
            Failure::new(ErrorType::NoValue, summary, cause)
        })
    }

    pub fn finish(self, wall_offset: WallOffset) -> Reading {
        Reading {
            value: self.value(),
            unit: Some(self.found.signal.unit.clone()),
            source: Some(self.found.to_string()),
            instrument: Some(self.rig.bus_as_instrument(self.found.owner.bus)),
            own: self.sample.is_some_and(|sample| sample.is_own),
            time: wall_offset.to_wall(self.sample.map_or(self.deadline(), |sample| sample.time)),
        }
    }
}
