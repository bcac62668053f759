//! The present value of a signal: that of its latest frame, if that is valid and fresh.

use std::time::Duration;

use rigd_base::values::Span;
use rigd_frames::{Event, MonoTime};
use rigd_signals::Pace;
use rigd_signals::reader::{MessageReader, Received, Sample};

#[derive(Clone, Debug)]
pub struct Latest {
    reader: MessageReader,
    pace: Pace,
    sample: Option<Sample>,
}

impl Latest {
    /// `max_interval` is the greatest age of a present value, in place of three periods.
    pub fn new(reader: MessageReader, max_interval: Option<Duration>) -> Self {
        Self { pace: reader.pace().limited_to(max_interval), reader, sample: None }
    }

    pub const fn reader(&self) -> &MessageReader {
        &self.reader
    }

    /// For how long before the first frame that may count it wants to [recall](Self::recall) the
    /// events.
    pub fn look_back(&self) -> Duration {
        self.reader.look_back().max(self.pace.look_back())
    }

    /// Takes an event that is too early to give the value.
    pub fn recall(&mut self, event: &Event) {
        if let Some(sample) = self.reader.recall(event) {
            self.pace.hear(sample.time);
        }
    }

    /// Returns the signal's sample in `event`, valid or not.
    pub fn observe(&mut self, event: &Event) -> Option<Sample> {
        let Received::Sample(sample) = self.reader.read(event)? else { return None };
        self.pace.hear(sample.time);
        self.sample = Some(sample);
        self.sample
    }

    /// The latest sample, valid or not.
    pub const fn sample(&self) -> Option<Sample> {
        self.sample
    }

    pub fn is_stale_at(&self, time: MonoTime) -> bool {
        self.sample.is_some() && self.pace.is_stale_at(time)
    }

    /// The latest sample, if it tells the value at `time`. An older one never stands in for it.
    pub fn present_at(&self, time: MonoTime) -> Option<Sample> {
        self.sample.filter(|sample| sample.flaw.is_none() && !self.is_stale_at(time))
    }

    /// Why the latest sample does not tell the value at `time`.
    pub fn unusable_at(&self, time: MonoTime) -> Option<String> {
        let sample = self.sample?;
        if self.is_stale_at(time) {
            let (age, longest) = (time.since(sample.time), self.pace.longest_pause_so_far());
            let (age, longest) = (age.as_secs_f64(), Span(longest));
            return Some(format!(
                "its last frame was {age:.3} s old, and it may pause for {longest}"
            ));
        }
        Some(format!("its last frame was invalid, as {}", self.reader.flaw_in_words(&sample)?))
    }
}
