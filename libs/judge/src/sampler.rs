//! Reads the value of a signal for `measure`.

use std::time::Duration;

use rigd_api::ops::{Expect, Measure};
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Body, Event, Gap, MonoTime, Name, WallOffset};
use rigd_measure::{Criterion, Reading};
use rigd_rigfile::RigFile;
use rigd_signals::Value;
use rigd_signals::catalog::FoundSignal;
use rigd_signals::reader::{Admitted, Sample};

use crate::latest::Latest;

/// Takes the latest frame since the stimulus if that is valid and fresh, or else the first valid
/// one that comes.
pub struct Sampler<'a> {
    rig: &'a RigFile,
    found: FoundSignal<'a>,
    latest: Latest,
    within: Duration,
    earliest: MonoTime,
    asked: MonoTime,
    /// The last gap that may have hidden a frame.
    gap: Option<Gap>,
}

/// Refuses a limit that every value of the signal meets.
fn check_limit(request: &Measure, found: FoundSignal<'_>) -> Result<(), Failure> {
    let [least, most] = found.signal.extremes();
    // A specification's limits are the product's, whatever signal happens to carry the value.
    let is_its_own = request.limit.as_ref().is_some_and(|limit| limit.characteristic.is_none());
    let occurs = |number: f64| {
        let nearest = found.signal.nearest_value(Value::Float(number));
        nearest.is_some_and(|nearest| found.signal.as_meant(nearest).as_f64() == number)
    };
    let admits_all = |criterion: Criterion| criterion.admits_all(least, most, &occurs);
    if is_its_own && Criterion::of(request).is_ok_and(admits_all) {
        return Err(Failure::invalid_argument(
            format!(
                "measure: the limit cannot fail, since each value of {found}, from {least} to {most}, meets it"
            ),
            "give a tighter limit, or `record_only`",
        ));
    }
    Ok(())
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
        let found = rig.catalog.received_signal(request.bus.as_ref(), signal)?;
        let reader = rig.signal_reader(found, Admitted::of(request.own, request.invalid))?;
        check_limit(request, found)?;
        let within = request.within.map_or(Expect::DEFAULT_WITHIN, |within| within.0);
        let max_interval = request.max_interval.map(|interval| interval.0);
        Ok(Self {
            rig,
            found,
            latest: Latest::new(reader, max_interval),
            within,
            earliest: stimulus.unwrap_or(now).max(now - max_interval.unwrap_or(within)),
            asked: now,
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

    /// For how long before [`Self::earliest`] it wants to [recall](Self::recall) the events.
    pub fn look_back(&self) -> Duration {
        self.latest.look_back()
    }

    pub fn recall(&mut self, event: &Event) {
        self.latest.recall(event);
    }

    pub fn deadline(&self) -> MonoTime {
        self.asked + self.within
    }

    fn sample(&self) -> Option<Sample> {
        self.latest.present_at(self.asked)
    }

    /// Whether it has a value that no later frame can take back.
    pub fn has_sample(&self) -> bool {
        self.sample().is_some_and(|sample| sample.unconfirmed_until.is_none())
    }

    pub fn observe(&mut self, event: &Event) {
        if let Body::Gap(gap) = &event.body {
            self.gap = event.concerns(self.bus()).then_some(*gap).or(self.gap);
        }
        let is_wanted = event.time <= self.asked || !self.has_sample();
        if event.time < self.earliest {
            self.recall(event);
        } else if is_wanted && event.time <= self.deadline() {
            self.latest.observe(event);
        }
    }

    fn value(&self) -> Result<f64, Failure> {
        self.latest.reader().check_one_sender()?;
        let sample = self.sample();
        let newest = sample.map_or(self.earliest, |sample| sample.time);
        let last = if sample.is_some() { newest.max(self.asked) } else { self.deadline() };
        let hides = |gap: &Gap| gap.from <= last && gap.to.is_none_or(|to| to > newest);
        if let Some(gap) = self.gap.filter(hides) {
            let summary = format!("a newer frame may be missing, since {}", gap.cause.meaning());
            return Err(Failure::new(
                ErrorType::Inconclusive,
                summary,
                "see rig_status, then measure again",
            ));
        }
        match sample.and_then(|sample| sample.value) {
            Some(value) => Ok(self.found.signal.as_meant(value).as_f64()),
            None => Err(self.no_value()),
        }
    }

    fn no_value(&self) -> Failure {
        let (signal, within) = (self.found, Span(self.within));
        let Some(why) = self.latest.unusable_at(self.asked) else {
            let cause = match self.latest.reader().left_out() {
                None => "the device is off, or does not send this".to_owned(),
                Some(frames) => format!("there were only {frames}, which count with `own: true`"),
            };
            let summary = format!("no frame carried {signal} within {within}");
            return Failure::new(ErrorType::NoValue, summary, cause);
        };
        let cause = match self.latest.sample().and_then(|sample| sample.flaw) {
            Some(_) => "the device has no valid value; `invalid: true` measures it all the same",
            None => {
                "the device has stopped; if it sends this only on a change, give `max_interval`"
            }
        };
        let summary = format!("no usable value of {signal} came within {within}: {why}");
        Failure::new(ErrorType::NoValue, summary, cause)
    }

    pub fn finish(self, wall_offset: WallOffset) -> Reading {
        let sample = self.sample();
        Reading {
            value: self.value(),
            unit: Some(self.found.signal.unit.clone()),
            source: Some(self.found.to_string()),
            instrument: Some(self.rig.bus_as_instrument(self.found.owner.bus)),
            own: sample.is_some_and(|sample| sample.is_own),
            remark: self.latest.reader().range_remark(sample.and_then(|sample| sample.value)),
            time: wall_offset.to_wall(sample.map_or(self.deadline(), |sample| sample.time)),
        }
    }
}
