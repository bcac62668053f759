//! Paced frames, from when they are due until they have been seen on the bus.

use std::time::Duration;

use rigd_base::Failure;
use rigd_frames::{CanFrame, MonoTime};

use crate::echoes::{Echoes, Stall};

pub const DEFAULT_MAX_LATE: Duration = Duration::from_millis(250);
/// A full CAN queue cannot be waited for with poll, so it is tried again.
const RETRY: Duration = Duration::from_micros(500);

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

#[derive(Debug)]
pub struct Outbox {
    max_late: Duration,
    pub echoes: Echoes,
    pub counts: Counts,
}

impl Outbox {
    /// `timeout` is how long the bus may make no progress.
    pub fn new(max_late: Duration, timeout: Duration) -> Self {
        Self { max_late, echoes: Echoes::new(timeout), counts: Counts::default() }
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
        } else if now.since(due) > self.max_late {
            self.counts.dropped += 1;
            return Ok(None);
        }
        let is_taken = self.echoes.offer(frame, due, now, try_send)?;
        Ok((!is_taken).then_some(RETRY))
    }

    /// Takes note of a frame of the rig's own on the bus. Returns whether it is one of ours.
    pub fn saw(&mut self, time: MonoTime, frame: &CanFrame) -> bool {
        let Some(late) = self.echoes.confirm(frame, time) else { return false };
        self.counts.seen += 1;
        self.counts.late_sum += late;
        self.counts.late_max = self.counts.late_max.max(late);
        true
    }

    /// Stops waiting for the frames that were queued up to `time`, such as the end of a gap.
    pub fn give_up_until(&mut self, time: MonoTime) {
        self.counts.unconfirmed += self.echoes.give_up_until(time);
    }

    /// Whether the bus has stood still. All that it carried before `now` must have been shown.
    pub fn stall(&mut self, now: MonoTime) -> Option<Stall> {
        if self.echoes.is_moving(now) {
            // A frame that was discarded must not hold its place for ever while others pass it.
            self.give_up_until(now - self.echoes.timeout() * 30);
        }
        self.echoes.stall(now)
    }

    /// The counts, when nothing more is waited for.
    pub fn close(&mut self) -> Counts {
        self.give_up_until(MonoTime::MAX);
        self.counts
    }
}
