//! Paced frames, from when they are due until they have been seen on the bus.

use std::collections::VecDeque;
use std::time::Duration;

use rigd_base::Failure;
use rigd_frames::{CanFrame, MonoTime};

pub const DEFAULT_MAX_LATE: Duration = Duration::from_millis(250);
/// A full CAN queue cannot be waited for with poll, so it is tried again.
const RETRY: Duration = Duration::from_micros(500);
/// With more on their way, the queue counts as full.
const MOST_IN_FLIGHT: usize = 16_384;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub seen: u64,
    /// Not sent, because it was too late for them.
    pub dropped: u64,
    /// Queued, and given up on.
    pub unconfirmed: u64,
    pub late_max: Duration,
    late_sum: Duration,
}

impl Counts {
    pub fn late_mean(&self) -> Duration {
        self.late_sum.div_f64(self.seen.max(1) as f64)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stall {
    QueueFull,
    Unconfirmed,
}

#[derive(Debug)]
struct InFlight {
    due: MonoTime,
    queued: MonoTime,
    frame: CanFrame,
}

#[derive(Debug)]
pub struct Outbox {
    max_late: Duration,
    /// How long the bus may make no progress.
    pub patience: Duration,
    in_flight: VecDeque<InFlight>,
    /// The first and the latest time that the queue was full, since it last took a frame.
    refused: Option<(MonoTime, MonoTime)>,
    last_seen: MonoTime,
    pub counts: Counts,
}

impl Outbox {
    pub fn new(max_late: Duration, patience: Duration) -> Self {
        let (in_flight, refused, counts) = Default::default();
        Self { max_late, patience, in_flight, refused, last_seen: MonoTime::MIN, counts }
    }

    /// Sends `frame` if its time has come, or drops it if that is long past. Otherwise this gives
    /// the time after which to offer it again.
    pub fn offer(
        &mut self,
        now: MonoTime,
        due: MonoTime,
        frame: &CanFrame,
        try_send: impl FnOnce(&CanFrame) -> Result<bool, Failure>,
    ) -> Result<Option<Duration>, Failure> {
        if now < due {
            return Ok(Some(due.since(now)));
        }
        if now.since(due) > self.max_late {
            self.counts.dropped += 1;
        } else if self.in_flight.len() < MOST_IN_FLIGHT && try_send(frame)? {
            self.in_flight.push_back(InFlight { due, queued: now, frame: *frame });
            self.refused = None;
        } else {
            self.refused = Some((self.refused.map_or(now, |(first, _)| first), now));
            return Ok(Some(RETRY));
        }
        Ok(None)
    }

    /// Takes note of a frame of the rig's own on the bus. Returns whether it is one of ours.
    pub fn saw(&mut self, time: MonoTime, frame: &CanFrame) -> bool {
        let found = self.in_flight.iter().position(|it| it.frame == *frame);
        let Some(InFlight { due, .. }) = found.and_then(|index| self.in_flight.remove(index))
        else {
            return false;
        };
        let late = time.since(due);
        self.counts.seen += 1;
        self.counts.late_sum += late;
        self.counts.late_max = self.counts.late_max.max(late);
        self.last_seen = time;
        true
    }

    /// Stops waiting for the frames that were queued up to `time`, such as the end of a gap.
    pub fn give_up_until(&mut self, time: MonoTime) {
        let lost = self.in_flight.partition_point(|it| it.queued <= time);
        self.counts.unconfirmed += self.in_flight.drain(..lost).len() as u64;
    }

    /// Whether the bus has stood still. All that it carried before `now` must have been shown.
    pub fn stall(&mut self, now: MonoTime) -> Option<Stall> {
        let patience = self.patience;
        if now.since(self.last_seen) < patience {
            // A frame that was discarded must not hold its place for ever while others pass it.
            self.give_up_until(now - patience * 30);
            None
        } else if self.refused.is_some_and(|(first, last)| last.since(first) >= patience) {
            Some(Stall::QueueFull)
        } else {
            let overdue = self.in_flight.front().filter(|it| now.since(it.queued) >= patience);
            overdue.map(|_| Stall::Unconfirmed)
        }
    }

    pub fn is_empty(&self) -> bool {
        self.in_flight.is_empty()
    }

    /// The counts, when nothing more is waited for.
    pub fn close(&mut self) -> Counts {
        self.give_up_until(MonoTime::MAX);
        self.counts
    }
}
