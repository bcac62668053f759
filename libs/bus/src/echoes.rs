//! Frames from when they are offered to a driver until they have been seen on the bus.

use std::collections::VecDeque;
use std::time::Duration;

use rigd_api::ops::{BusLink, BusState};
use rigd_base::{ErrorType, Failure};
use rigd_frames::{CanFrame, MonoTime};

/// How long a bus may make no progress, unless the call or a slow driver says otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(1);
/// With more on their way, the queue counts as full.
const MOST_IN_FLIGHT: usize = 16_384;

/// How a bus has stood still.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stall {
    QueueFull,
    Unconfirmed,
}

impl Stall {
    pub fn failure(self, summary: String) -> Failure {
        let error_type = match self {
            Self::QueueFull => ErrorType::SendQueueFull,
            Self::Unconfirmed => ErrorType::SendUnconfirmed,
        };
        let cause = "no other node acknowledges: check its power, the bitrate, the wiring and the termination";
        Failure::new(error_type, summary, cause).or_cause("frames of higher priority fill the bus")
    }
}

#[derive(Debug)]
struct InFlight {
    frame: CanFrame,
    due: MonoTime,
    queued: MonoTime,
}

#[derive(Debug)]
pub struct Echoes {
    timeout: Duration,
    in_flight: VecDeque<InFlight>,
    /// The first and the latest time that the queue was full, since it last took a frame.
    refused: Option<(MonoTime, MonoTime)>,
    last_seen: MonoTime,
}

impl Echoes {
    /// `timeout` is how long the bus may make no progress.
    pub const fn new(timeout: Duration) -> Self {
        Self { timeout, in_flight: VecDeque::new(), refused: None, last_seen: MonoTime::MIN }
    }

    pub const fn timeout(&self) -> Duration {
        self.timeout
    }

    /// How many frames have been queued and not seen.
    pub fn len(&self) -> usize {
        self.in_flight.len()
    }

    pub fn is_empty(&self) -> bool {
        self.in_flight.is_empty()
    }

    /// Returns whether `try_send` has taken the frame, which was `due` at or before `now`.
    pub fn offer(
        &mut self,
        frame: &CanFrame,
        due: MonoTime,
        now: MonoTime,
        try_send: impl FnOnce(&CanFrame) -> Result<bool, Failure>,
    ) -> Result<bool, Failure> {
        let is_taken = self.in_flight.len() < MOST_IN_FLIGHT && try_send(frame)?;
        if is_taken {
            self.in_flight.push_back(InFlight { frame: *frame, due, queued: now });
            self.refused = None;
        } else {
            let first = self.refused.map_or(now, |(first, _)| first);
            self.refused = Some((first, now));
        }
        Ok(is_taken)
    }

    /// Takes a frame that the rig has put on the bus. If it is one of ours, returns how late it
    /// was.
    pub fn confirm(&mut self, frame: &CanFrame, time: MonoTime) -> Option<Duration> {
        let index = self.in_flight.iter().position(|sent| sent.frame == *frame)?;
        let sent = self.in_flight.remove(index)?;
        self.last_seen = time;
        Some(time.since(sent.due))
    }

    /// Confirms frames by their number alone, where content cannot tell them from others.
    pub fn confirm_oldest(&mut self, count: u64, time: MonoTime) {
        let count = self.in_flight.len().min(count as usize);
        if count > 0 {
            self.in_flight.drain(..count);
            self.last_seen = time;
        }
    }

    /// Stops waiting for the frames that were queued up to `time`, and returns their number.
    pub fn give_up_until(&mut self, time: MonoTime) -> u64 {
        let count = self.in_flight.partition_point(|sent| sent.queued <= time);
        self.in_flight.drain(..count);
        count as u64
    }

    /// Whether one of our frames has been seen within the timeout.
    pub fn is_moving(&self, now: MonoTime) -> bool {
        now.since(self.last_seen) < self.timeout
    }

    /// Whether the bus has stood still. All that it carried before `now` must have been shown.
    pub fn stall(&self, now: MonoTime) -> Option<Stall> {
        if self.is_moving(now) {
            None
        } else if self.refused.is_some_and(|(first, last)| last.since(first) >= self.timeout) {
            Some(Stall::QueueFull)
        } else {
            let oldest = self.in_flight.front()?;
            (now.since(oldest.queued) >= self.timeout).then_some(Stall::Unconfirmed)
        }
    }
}

/// Fails with what is wrong with the bus itself.
pub fn usable(link: BusLink) -> Result<BusLink, Failure> {
    let Some(problem) = link.problem else { return Ok(link) };
    let error_type = match link.state {
        BusState::BusOff => ErrorType::BusOff,
        _ => ErrorType::BusUnavailable,
    };
    Err(Failure::new(error_type, problem.what, problem.remedy))
}
