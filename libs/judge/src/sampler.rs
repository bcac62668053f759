//! Reads the value of a signal for `measure`.

use std::time::Duration;

use rigd_api::catalog::FoundSignal;
use rigd_api::ops::{Expect, Measure};
use rigd_api::rig::RigFile;
use rigd_base::text::counted;
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Body, Event, Gap, MonoTime, Origin, WallOffset};
use rigd_measure::Reading;

/// It takes the latest frame since the stimulus, or else the first that comes.
pub struct Sampler<'a> {
    rig: &'a RigFile,
    found: FoundSignal<'a>,
    own: bool,
    within: Duration,
    /// Frames before it are too old.
    pub from: MonoTime,
    asked: MonoTime,
    /// Its time, its value, and whether the rig sent it.
    sample: Option<(MonoTime, f64, bool)>,
    left_out: u64,
    /// The last that may have hidden a frame.
    gap: Option<Gap>,
}

impl<'a> Sampler<'a> {
    pub fn new(
        request: &Measure,
        signal: &str,
        rig: &'a RigFile,
        stimulus: Option<MonoTime>,
        now: MonoTime,
    ) -> Result<Self, Failure> {
        let bus = request
            .bus
            .as_ref()
            .map(|bus| rig.can.get_key_value(bus).ok_or_else(|| rig.unknown(bus, None)));
        let found = rig.catalog.signal(bus.transpose()?.map(|(name, _)| name), signal)?;
        let within = request.within.map_or(Expect::DEFAULT_WITHIN, |it| it.0);
        let (own, from) = (request.own.unwrap_or(false), stimulus.unwrap_or(now).max(now - within));
        Ok(Self { rig, found, own, within, from, asked: now, sample: None, left_out: 0, gap: None })
    }

    pub const fn signal(&self) -> FoundSignal<'a> {
        self.found
    }

    pub fn deadline(&self) -> MonoTime {
        self.asked + self.within
    }

    pub const fn has_sample(&self) -> bool {
        self.sample.is_some()
    }

    pub fn observe(&mut self, event: &Event) {
        let is_in_time = (self.from..=self.deadline()).contains(&event.time);
        let is_wanted = is_in_time && (event.time <= self.asked || self.sample.is_none());
        match &event.body {
            _ if !event.concerns(self.found.owner.bus) => {}
            Body::Gap(gap) => self.gap = Some(*gap),
            Body::Can { frame, origin } if is_wanted => match self.found.value_in(frame) {
                Some(_) if *origin == Origin::Rig && !self.own => self.left_out += 1,
                Some(value) => {
                    self.sample = Some((event.time, value.as_f64(), *origin == Origin::Rig))
                }
                None => {}
            },
            _ => {}
        }
    }

    fn value(&self) -> Result<f64, Failure> {
        let newest = self.sample.map_or(self.from, |(time, ..)| time);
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
        self.sample.map(|(_, value, _)| value).ok_or_else(|| {
            let summary = format!("no frame carried {} within {}", self.found, Span(self.within));
            Failure::new(
                ErrorType::NoValue,
                summary,
                match self.left_out {
                    0 => "the device is off, or does not send this".to_owned(),
                    count => format!(
                        "the rig itself sent {}, which count only with `own: true`",
                        counted(count, "frame")
                    ),
                },
            )
        })
    }

    pub fn finish(self, wall_offset: WallOffset) -> Reading {
        Reading {
            value: self.value(),
            unit: Some(self.found.signal.unit.clone()),
            source: Some(self.found.to_string()),
            instrument: Some(self.rig.bus_as_instrument(self.found.owner.bus)),
            own: self.sample.is_some_and(|(.., own)| own),
            time: wall_offset.to_wall(self.sample.map_or(self.deadline(), |(time, ..)| time)),
        }
    }
}
