//! How often a message or a signal comes, and so how long it may pause.

use std::collections::VecDeque;
use std::time::Duration;

use rigd_frames::MonoTime;

const MISSED_PERIODS: u32 = 3;
/// What was not yet being sent when watching began has so long for its first frame, since a device
/// that has just been switched on must boot.
const STARTING_PAUSE: Duration = Duration::from_millis(100);
/// A period is seen in so many of the latest intervals at most, and at least.
const MOST_INTERVALS: usize = 32;
const FEWEST_INTERVALS: usize = 4;
/// Fewer intervals than these may all lie within one burst.
const SURE_INTERVALS: usize = 16;
/// How far back frames are looked for, to see their period.
const LOOK_BACK: Duration = Duration::from_secs(5);
const LONGEST_LOOK_BACK: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, Default)]
pub struct Pace {
    declared: Option<Duration>,
    /// Whether the period may well be longer than `declared`. No database says in which order the
    /// pages of a multiplexed message come.
    is_paged: bool,
    /// The longest pause, if the caller has given it.
    given: Option<Duration>,
    /// A pause of this length is allowed, whatever the period.
    least: Duration,
    intervals: VecDeque<Duration>,
    seen: Option<Duration>,
    last_heard: Option<MonoTime>,
}

impl Pace {
    /// A pause of this length is allowed at any period.
    pub const SHORTEST_PAUSE: Duration = Duration::from_millis(20);

    /// `pages` is the number of the message's frames among which one has the signal.
    pub fn new(cycle_time: Option<Duration>, pages: u32) -> Self {
        let declared = cycle_time.map(|time| time.saturating_mul(pages));
        Self { declared, is_paged: pages > 1, ..Self::default() }
    }

    /// `max_interval`, if there is one, takes the place of the three periods.
    #[must_use]
    pub fn limited_to(self, max_interval: Option<Duration>) -> Self {
        Self { given: max_interval, ..self }
    }

    #[must_use]
    pub fn allowing(self, pause: Duration) -> Self {
        Self { least: pause, ..self }
    }

    const fn needs_seeing(&self) -> bool {
        self.given.is_none() && (self.declared.is_none() || self.is_paged)
    }

    /// From how long before the time that is judged it wants to be shown the frames.
    pub fn look_back(&self) -> Duration {
        let periods = self.longest_pause_so_far().min(LONGEST_LOOK_BACK);
        match self.given {
            Some(_) => Duration::ZERO,
            None if self.needs_seeing() => periods.max(LOOK_BACK),
            None => periods,
        }
    }

    pub fn hear(&mut self, time: MonoTime) {
        let Some(before) = self.last_heard.replace(time).filter(|_| self.needs_seeing()) else {
            return;
        };
        let (is_full, interval) = (self.intervals.len() == MOST_INTERVALS, time.since(before));
        let dropped = self.intervals.pop_front_if(|_| is_full);
        self.intervals.push_back(interval);
        // Most intervals take the place of one on the same side of the period, which then stands.
        let side = |interval: Duration| Some(interval).cmp(&self.seen);
        if dropped.map(side) == Some(side(interval)) {
            return;
        }
        // A median would take the intervals within a burst for the period, and the longest would
        // take an outage for it. So this is the longest but for an eighth.
        let count = self.intervals.len();
        self.seen = Some(self.ranked((count - count.div_ceil(8)).saturating_sub(1)));
    }

    fn ranked(&self, rank: usize) -> Duration {
        let mut sorted = [u64::MAX; MOST_INTERVALS];
        let micros = self.intervals.iter().map(|interval| interval.as_micros() as u64);
        sorted.iter_mut().zip(micros).for_each(|(slot, micros)| *slot = micros);
        Duration::from_micros(*sorted.select_nth_unstable(rank).1)
    }

    pub const fn last_heard(&self) -> Option<MonoTime> {
        self.last_heard
    }

    /// Whether it has come so evenly, and for so long, that it is surely meant to be cyclic.
    pub fn is_steady(&self) -> bool {
        let count = self.intervals.len();
        count >= 2 * FEWEST_INTERVALS && self.ranked(count * 3 / 4) <= 2 * self.ranked(count / 4)
    }

    pub fn period(&self) -> Option<Duration> {
        self.declared.max(self.seen)
    }

    /// `None` while too few frames have been seen to be sure.
    pub fn longest_pause(&self) -> Option<Duration> {
        let is_known = !self.needs_seeing() || self.intervals.len() >= SURE_INTERVALS;
        is_known.then(|| self.longest_pause_so_far())
    }

    /// The longest pause by what has been seen, however little that is.
    pub fn longest_pause_so_far(&self) -> Duration {
        let periods = self.period().unwrap_or_default().saturating_mul(MISSED_PERIODS);
        self.given.unwrap_or(periods.max(Self::SHORTEST_PAUSE).max(self.least))
    }

    /// For one who has watched since `began`: when the present pause began, and how long it may
    /// last even if that is more than the longest pause.
    pub fn present_pause(&self, began: MonoTime) -> (MonoTime, Duration) {
        let was_coming = |last: MonoTime| began.since(last) <= self.longest_pause_so_far();
        match self.last_heard {
            Some(last) if was_coming(last) => (last.max(began), Duration::ZERO),
            _ if self.given.is_some() => (began, Duration::ZERO),
            _ => (began, STARTING_PAUSE),
        }
    }

    /// The last time at which the latest frame tells the present value. What has no period is sent
    /// when it changes, and so its latest value stands.
    pub fn fresh_until(&self) -> Option<MonoTime> {
        let is_limited =
            self.given.or(self.declared).is_some() || self.intervals.len() >= FEWEST_INTERVALS;
        Some(self.last_heard.filter(|_| is_limited)? + self.longest_pause_so_far())
    }

    pub fn is_stale_at(&self, time: MonoTime) -> bool {
        self.fresh_until().is_some_and(|until| time > until)
    }
}
