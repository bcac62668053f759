//! Pairs each response with the oldest request that is still waiting.
//!
//! Frames do not say which request they answer. Of the two simple rules, this is the one under
//! which a slow device cannot look fast.

use std::collections::VecDeque;
use std::time::Duration;

use rigd_api::ops::{Latency, Responses};
use rigd_frames::MonoTime;

#[derive(Debug, Default)]
pub struct Matcher {
    timeout: Duration,
    waiting: VecDeque<MonoTime>,
    micros: Vec<u32>,
    unanswered: u64,
    wrong: u64,
    unsolicited: u64,
}

impl Matcher {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, ..Self::default() }
    }

    pub fn request(&mut self, time: MonoTime) {
        self.waiting.push_back(time);
    }

    pub fn response(&mut self, time: MonoTime, is_right: bool) {
        let expired = self.waiting.partition_point(|&asked| time.since(asked) > self.timeout);
        self.unanswered += self.waiting.drain(..expired).len() as u64;
        match self.waiting.pop_front() {
            Some(_) if !is_right => self.wrong += 1,
            Some(asked) => self.micros.push(time.since(asked).as_micros() as u32),
            None => self.unsolicited += 1,
        }
    }

    /// Whether a response could still count after `now`.
    pub fn waits(&self, now: MonoTime) -> bool {
        self.waiting.back().is_some_and(|&asked| now.since(asked) <= self.timeout)
    }

    pub fn finish(mut self) -> Responses {
        self.micros.sort_unstable();
        let count = self.micros.len();
        // Percentiles go by nearest rank, so that each figure is a latency that was seen.
        let rank = |percent: usize| {
            f64::from(self.micros[(count * percent).div_ceil(100).saturating_sub(1)]) / 1e6
        };
        Responses {
            answered: count as u64,
            unanswered: self.unanswered + self.waiting.len() as u64,
            wrong: self.wrong,
            unsolicited: self.unsolicited,
            latency: (count > 0).then(|| {
                let [min, p50, p95, p99, max] = [0, 50, 95, 99, 100].map(rank);
                Latency { min, p50, p95, p99, max }
            }),
        }
    }
}
