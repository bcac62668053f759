//! A message that is being sent.

use std::time::Duration;

use rigd_base::limits;
use rigd_frames::{CanFrame, MonoTime};

use super::segment::{self, Segment};
use super::{Link, SendError};

#[derive(Clone, Copy, Debug)]
enum State {
    /// It may send `left` frames more, or all the rest.
    Cleared {
        left: Option<u8>,
        st_min: Duration,
    },
    AwaitingFlow {
        waits: u32,
    },
}

#[derive(Clone, Debug)]
pub struct Outgoing {
    data: Vec<u8>,
    sent: usize,
    /// The sequence number of the next frame. The first frame counts as 0.
    index: u8,
    state: State,
    /// The time of the last frame or flow control, or else of the start.
    since: MonoTime,
    /// The time of the last consecutive frame. STmin holds across a flow control too.
    last_consecutive: MonoTime,
}

impl Outgoing {
    pub fn new(data: Vec<u8>, now: MonoTime) -> Self {
        let state = State::Cleared { left: Some(1), st_min: Duration::ZERO };
        Self { data, sent: 0, index: 0, state, since: now, last_consecutive: MonoTime::MIN }
    }

    pub fn is_done(&self) -> bool {
        self.sent == self.data.len()
    }

    pub fn next_due(&self, link: &Link) -> MonoTime {
        match self.state {
            State::Cleared { st_min, .. } => self.since.max(self.last_consecutive + st_min),
            State::AwaitingFlow { .. } => self.since + link.timeout,
        }
    }

    pub fn overdue(&self, link: &Link, now: MonoTime) -> Option<SendError> {
        (matches!(self.state, State::AwaitingFlow { .. }) && self.next_due(link) <= now)
            .then_some(SendError::NoFlowControl { sent: self.sent, len: self.data.len() })
    }

    pub fn poll(&mut self, link: &Link, now: MonoTime) -> Option<CanFrame> {
        let State::Cleared { left, st_min } = self.state else { return None };
        if now < self.next_due(link) {
            return None;
        }
        let (len, rest, room) = (self.data.len(), &self.data[self.sent..], link.frame_len());
        let (taken, segment) = if self.sent > 0 {
            let data = &rest[..rest.len().min(room - 1)];
            self.last_consecutive = now;
            (data.len(), Segment::Consecutive { index: self.index, data })
        } else if len <= segment::single_capacity(room) {
            (len, Segment::Single(rest))
        } else {
            let data = &rest[..segment::first_capacity(room, len)];
            (data.len(), Segment::First { len, data })
        };
        self.sent += taken;
        self.index = (self.index + 1) & 0x0f;
        self.since = now;
        self.state = match left {
            Some(1) => State::AwaitingFlow { waits: 0 },
            _ => State::Cleared { left: left.map(|left| left - 1), st_min },
        };
        Some(segment.frame(link))
    }

    pub fn confirm(&mut self, time: MonoTime) {
        self.since = time;
        if self.last_consecutive != MonoTime::MIN {
            self.last_consecutive = time;
        }
    }

    /// A flow control that is not awaited is ignored.
    pub fn flow(
        &mut self,
        status: u8,
        block_size: u8,
        st_min: Duration,
        time: MonoTime,
    ) -> Result<(), SendError> {
        let State::AwaitingFlow { waits } = self.state else { return Ok(()) };
        self.since = time;
        self.state = match status {
            segment::CONTINUE => {
                State::Cleared { left: Some(block_size).filter(|&size| size > 0), st_min }
            }
            segment::WAIT if waits < limits::ISOTP_WAITS => {
                State::AwaitingFlow { waits: waits + 1 }
            }
            segment::WAIT => return Err(SendError::KeptWaiting),
            segment::OVERFLOW => return Err(SendError::Overflow { len: self.data.len() }),
            _ => return Err(SendError::FlowStatus(status)),
        };
        Ok(())
    }
}
