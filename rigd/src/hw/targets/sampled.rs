//! The channel of one sampled variable, as the target's thread, the pump and calls share it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Body, ChannelChange, ChannelValue, Gap, GapCause, MonoTime, Origin};
use rigd_rigfile::SampledConfig;
use rigd_signals::Pace;
use rigd_timeline::gaps::Outage;
use rigd_timeline::{Arrival, Arrivals, Poll, Source};
use rt_core::Clock;

/// A sample that is this much too late begins an outage, so no verdict waits for a probe that hangs.
const STALL: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct SampledChannel {
    pub config: SampledConfig,
    state: Arc<Mutex<State>>,
    clock: Clock,
}

struct State {
    arrivals: Arrivals,
    outage: Outage,
    /// The latest sample, or why there is none.
    latest: Result<ChannelValue, Failure>,
    /// The numbers of its enumeration in the latest firmware, by their names.
    labels: BTreeMap<String, f64>,
    /// Up to when nothing is missing.
    worked: MonoTime,
    /// Whether rigd keeps the core from starting, so that there is nothing to miss.
    is_held: bool,
    /// The longest time between two samples that is no gap. Verdicts allow the same.
    longest_pause: Duration,
}

pub fn no_sample(why: impl Into<String>, remedy: &str) -> Failure {
    Failure::new(ErrorType::NoValue, why, remedy)
}

impl State {
    fn new(now: MonoTime, period: Duration) -> Self {
        Self {
            arrivals: Arrivals::new(),
            outage: Outage::default(),
            latest: Err(no_sample("it has not been sampled yet", "read it again")),
            labels: BTreeMap::new(),
            worked: now,
            is_held: false,
            longest_pause: Pace::new(Some(period), 1).longest_pause_so_far(),
        }
    }

    fn works(&mut self, now: MonoTime) {
        if !self.outage.is_open() && !self.is_held && now.since(self.worked) > self.longest_pause {
            let (cause, from) = (GapCause::SampleMissed, self.worked);
            self.arrivals.push_back(Arrival::of_gap(Gap {
                cause,
                from,
                to: Some(now),
                lost: None,
            }));
        }
        self.outage.set(None, now, now, &mut self.arrivals);
        (self.worked, self.is_held) = (now, false);
    }

    fn fails(&mut self, failure: Failure, now: MonoTime) {
        let since = if self.is_held { now } else { self.worked };
        self.outage.set(Some(GapCause::NotSampled), since, now, &mut self.arrivals);
        (self.latest, self.is_held) = (Err(failure), false);
    }
}

impl SampledChannel {
    pub(super) fn new(config: SampledConfig, clock: Clock) -> Self {
        let state = State::new(clock.now(), config.period());
        Self { config, state: Arc::new(Mutex::new(state)), clock }
    }

    /// The time is read under the lock, so that arrivals are in order.
    fn lock(&self) -> (MutexGuard<'_, State>, MonoTime) {
        (self.state.lock(), self.clock.now())
    }

    pub fn latest(&self) -> Result<ChannelValue, Failure> {
        self.state.lock().latest.clone()
    }

    pub fn number_called(&self, label: &str) -> Option<f64> {
        self.state.lock().labels.get(label).copied().filter(|_| self.config.scale.is_none())
    }

    pub(super) fn set_labels(&self, labels: BTreeMap<String, f64>) {
        self.state.lock().labels = labels;
    }

    /// Records a value whose read `took` so long. One that may be too old for its time is dropped.
    pub(super) fn add(&self, value: ChannelValue, took: Duration) {
        let (mut state, time) = self.lock();
        state.latest = Ok(value);
        if took <= state.longest_pause {
            state.works(time);
            let (unit, origin) = (self.config.unit.clone(), Origin::Device);
            let body = Body::Channel(ChannelChange { value, unit, origin }.into());
            state.arrivals.push_back(Arrival { time, body });
        }
    }

    /// Begins a gap, which lasts until the next sample.
    pub(super) fn fail(&self, failure: Failure) {
        let (mut state, now) = self.lock();
        state.fails(failure, now);
    }

    /// The core has been reset, and does not run until [`Self::release`].
    pub(super) fn hold(&self) {
        let (mut state, now) = self.lock();
        state.works(now);
        let held = no_sample("the core is held after a reset or a flash", "reset it to let it run");
        (state.latest, state.is_held) = (Err(held), true);
    }

    pub(super) fn release(&self) {
        let (mut state, now) = self.lock();
        if state.is_held {
            state.works(now);
        }
    }
}

impl Source for SampledChannel {
    fn poll(&mut self, poll: Poll, arrivals: &mut Arrivals) -> MonoTime {
        let (mut state, now) = self.lock();
        let is_stalled = now.since(state.worked) > state.longest_pause + STALL;
        if is_stalled && !state.is_held && !state.outage.is_open() {
            let remedy = "it is flashing; if not, unplug it and plug it in again";
            state.fails(no_sample("the probe is busy, or hangs", remedy), now);
        }
        arrivals.append(&mut state.arrivals);
        poll.now
    }

    fn answered(&self) -> MonoTime {
        let state = self.state.lock();
        if state.is_held || state.outage.is_open() { MonoTime::MAX } else { state.worked }
    }

    fn finish(self: Box<Self>, _: MonoTime, arrivals: &mut Arrivals) {
        let (mut state, now) = self.lock();
        state.works(now);
        arrivals.append(&mut state.arrivals);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_is_a_gap_unless_it_is_short_or_the_core_is_held() {
        let at = |ms| MonoTime::default() + Duration::from_millis(ms);
        let mut state = State::new(at(0), Duration::from_millis(10));
        state.works(at(30));
        state.works(at(61));
        state.is_held = true;
        state.works(at(500));
        state.fails(no_sample("lost", "wait"), at(510));
        state.works(at(900));
        let gaps = state.arrivals.iter().map(|arrival| match arrival.body {
            Body::Gap(gap) => (gap.cause, gap.from, gap.to),
            _ => panic!("no sample was added"),
        });
        let expected = [
            (GapCause::SampleMissed, at(30), Some(at(61))),
            (GapCause::NotSampled, at(500), None),
            (GapCause::NotSampled, at(500), Some(at(900))),
        ];
        assert_eq!(Vec::from_iter(gaps), expected);
    }
}
