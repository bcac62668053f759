//! What an expectation has seen in one stage.

use std::time::Duration;

use rigd_api::ops::CycleTimes;
use rigd_frames::{CanFrame, MonoTime};
use rigd_signals::Value;
use rigd_signals::reader::Sample;

use super::subject::Sighting;

#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    /// The number of valid frames, or of bytes.
    pub count: u64,
    pub own_count: u64,
    pub invalid_count: u64,
    pub last_invalid: Option<Sample>,
    /// Whether the message has come with other pages than the signal's.
    pub has_other_pages: bool,
    pub last: Option<Value>,
    pub last_frame: Option<CanFrame>,
    /// The least and the greatest value.
    pub range: Option<(Value, Value)>,
    pub first_heard: Option<MonoTime>,
    pub last_heard: Option<MonoTime>,
    /// The shortest and the longest period, and the number of periods.
    periods: Option<(Duration, Duration, u32)>,
}

impl Tally {
    pub fn hear(&mut self, time: MonoTime) {
        if let Some(period) = self.last_heard.map(|last| time.since(last)) {
            let (shortest, longest, count) = self.periods.unwrap_or((period, period, 0));
            self.periods =
                Some((shortest.min(period), longest.max(period), count.saturating_add(1)));
        }
        self.first_heard.get_or_insert(time);
        self.last_heard = Some(time);
    }

    pub fn add(&mut self, sighting: &Sighting) {
        self.count += sighting.count;
        self.last_frame = sighting.frame;
        if let Some(value) = sighting.value {
            let (least, most) = self.range.unwrap_or((value, value));
            let least = if value.as_f64() < least.as_f64() { value } else { least };
            let most = if value.as_f64() > most.as_f64() { value } else { most };
            (self.last, self.range) = (Some(value), Some((least, most)));
        }
    }

    pub const fn add_invalid(&mut self, sample: Sample) {
        self.invalid_count += 1;
        self.last_invalid = Some(sample);
    }

    /// The latest frame has turned out to be invalid.
    pub const fn revoke_last(&mut self) {
        self.count -= 1;
        self.invalid_count += 1;
        (self.last, self.last_frame, self.range) = (None, None, None);
    }

    /// The tally of a stage that begins with the latest frame, which came at `time`.
    pub fn of_last(&self, time: MonoTime, is_own: bool) -> Self {
        let (last, last_frame) = (self.last, self.last_frame);
        let (own_count, range) = (u64::from(is_own), last.zip(last));
        let mut tally = Self { count: 1, own_count, last, last_frame, range, ..Self::default() };
        tally.hear(time);
        tally
    }

    /// It takes two periods to have a mean and a jitter.
    pub fn cycle(&self) -> Option<CycleTimes> {
        let (shortest, longest, count) = self.periods.filter(|&(.., count)| count >= 2)?;
        let ms = |time: Duration| time.as_micros() as f64 / 1000.0;
        let mean = self.last_heard?.since(self.first_heard?) / count;
        let jitter_ms = ms(longest - shortest);
        Some(CycleTimes { mean_ms: ms(mean), min_ms: ms(shortest), max_ms: ms(longest), jitter_ms })
    }
}
