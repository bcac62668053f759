//! Frames from when they are offered to a driver until they have been seen on the bus.

use std::collections::VecDeque;
use std::time::Duration;

use rigd_api::ops::{BusLink, BusState, Confirmation};
use rigd_base::{ErrorType, Failure};
use rigd_frames::{CanFrame, MonoTime};

/// How long a bus may make no progress, unless the call or a slow driver says otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(1);
pub const DEFAULT_MAX_LATE: Duration = Duration::from_millis(250);
/// A full CAN queue cannot be waited for with poll, so a paced frame is offered again.
const RETRY: Duration = Duration::from_micros(500);
/// With more on their way, the queue counts as full.
const MOST_IN_FLIGHT: usize = 16_384;

/// Whether another node has taken frames that the adapter has echoed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Acknowledgement {
    Given,
    /// An error may still follow.
    Awaited,
    /// The controller is still trying.
    Missing,
}

/// How a bus has stood still.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stall {
    QueueFull,
    Unconfirmed,
}

impl Stall {
    /// `summary` says how far the call has got, and `link` is the bus as it is now.
    pub fn failure(self, summary: String, link: BusLink) -> Failure {
        let link = match usable(link) {
            Ok(link) => link,
            Err(failure) => {
                return Failure { summary: format!("{summary}: {}", failure.summary), ..failure };
            }
        };
        let error_type = match self {
            Self::QueueFull => ErrorType::SendQueueFull,
            Self::Unconfirmed => ErrorType::SendUnconfirmed,
        };
        let cause = "no other node acknowledges: check its power, the bitrate, the wiring and the termination";
        if link.unacknowledged {
            Failure::new(
                error_type,
                format!("{summary}, because no other node acknowledges"),
                cause,
            )
        } else {
            Failure::new(error_type, summary, cause)
                .or_cause("frames of higher priority fill the bus")
        }
    }
}

/// Says that `frames` were sent on `bus`, and claims no more than the bus can confirm.
pub fn sent_summary(frames: &str, bus: &str, confirmed: Confirmation) -> String {
    let limit = match confirmed {
        Confirmation::Wire => "",
        Confirmation::Adapter => " (handed to the adapter, which reported no error)",
        Confirmation::Queue => " (handed to the driver, which cannot tell whether a node took it)",
    };
    format!("sent {frames} on {bus}{limit}")
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub seen: u64,
    /// These were not sent, because it was too late for them.
    pub dropped: u64,
    /// These were queued, and given up on.
    pub unconfirmed: u64,
    pub late_max: Duration,
    late_sum: Duration,
}

impl Counts {
    pub fn late_mean(&self) -> Duration {
        self.late_sum.div_f64(self.seen.max(1) as f64)
    }
}

struct InFlight {
    frame: CanFrame,
    due: MonoTime,
    queued: MonoTime,
}

pub struct Echoes {
    /// How long the bus may make no progress.
    pub timeout: Duration,
    /// A paced frame that cannot be sent within this time of being due is dropped.
    pub max_late: Duration,
    pub counts: Counts,
    in_flight: VecDeque<InFlight>,
    /// The first and the latest time that the queue was full, since it last took a frame.
    refused: Option<(MonoTime, MonoTime)>,
    last_seen: MonoTime,
}

impl Echoes {
    pub fn new(timeout: Duration) -> Self {
        Self {
            timeout,
            max_late: DEFAULT_MAX_LATE,
            counts: Counts::default(),
            in_flight: VecDeque::new(),
            refused: None,
            last_seen: MonoTime::MIN,
        }
    }

    /// Whether every frame that was queued has been seen, or given up on.
    pub fn is_empty(&self) -> bool {
        self.in_flight.is_empty()
    }

    /// When the latest frame was seen.
    pub const fn last_seen(&self) -> MonoTime {
        self.last_seen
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

    /// Sends `frame` if its time has come, or drops it if that is long past. Otherwise this gives
    /// the time after which to offer it again.
    pub fn pace(
        &mut self,
        now: MonoTime,
        due: MonoTime,
        frame: &CanFrame,
        try_send: impl FnOnce(&CanFrame) -> Result<bool, Failure>,
    ) -> Result<Option<Duration>, Failure> {
        if now < due {
            return Ok(Some(due.since(now)));
        } else if now.since(due) > self.max_late {
            self.counts.dropped += 1;
            return Ok(None);
        }
        Ok((!self.offer(frame, due, now, try_send)?).then_some(RETRY))
    }

    /// Takes note of a frame that the rig has put on the bus. Returns whether it is one of ours.
    pub fn saw(&mut self, time: MonoTime, frame: &CanFrame) -> bool {
        let index = self.in_flight.iter().position(|sent| sent.frame == *frame);
        index.is_some_and(|index| self.confirm(index, time))
    }

    /// Confirms frames by their number alone, where content cannot tell them from others.
    pub fn saw_at_least(&mut self, count: u64, time: MonoTime) {
        while self.counts.seen < count && self.confirm(0, time) {}
    }

    fn confirm(&mut self, index: usize, time: MonoTime) -> bool {
        let Some(sent) = self.in_flight.remove(index) else { return false };
        let late = time.since(sent.due);
        self.counts.seen += 1;
        self.counts.late_sum += late;
        self.counts.late_max = self.counts.late_max.max(late);
        self.last_seen = time;
        true
    }

    /// Stops waiting for the frames that were queued up to `time`, such as the end of a gap.
    pub fn give_up_until(&mut self, time: MonoTime) {
        let count = self.in_flight.partition_point(|sent| sent.queued <= time);
        self.counts.unconfirmed += self.in_flight.drain(..count).len() as u64;
    }

    /// A frame that was discarded must not hold its place for ever while others pass it.
    pub fn give_up_overtaken(&mut self, now: MonoTime) {
        if now.since(self.last_seen) < self.timeout {
            self.give_up_until(now - self.timeout * 30);
        }
    }

    /// The counts, when nothing more is waited for.
    pub fn close(&mut self) -> Counts {
        self.give_up_until(MonoTime::MAX);
        self.counts
    }

    /// Whether the bus has stood still. All that it carried before `now` must have been shown.
    pub fn stall(&self, now: MonoTime) -> Option<Stall> {
        if now.since(self.last_seen) < self.timeout {
            None
        } else if self.refused.is_some_and(|(first, last)| last.since(first) >= self.timeout) {
            Some(Stall::QueueFull)
        } else {
            let oldest = self.in_flight.front()?;
            (now.since(oldest.queued) >= self.timeout).then_some(Stall::Unconfirmed)
        }
    }

    /// As [`Self::stall`], where the frames that have been seen may lack their `acknowledgement`.
    pub fn stall_with(&self, now: MonoTime, acknowledgement: Acknowledgement) -> Option<Stall> {
        let is_stuck = acknowledgement == Acknowledgement::Missing
            && self.counts.seen > 0
            && now.since(self.last_seen) >= self.timeout;
        self.stall(now).or(is_stuck.then_some(Stall::Unconfirmed))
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
