//! Sending one message: in a frame, as a broadcast, or over a connection.

use std::time::Duration;

use rigd_frames::j1939::{AbortReason, CONTROL, Control, FRAME_LEN, GLOBAL, Header, PACKET_LEN};
use rigd_frames::{CanFrame, MonoTime};

use super::{Message, TIMEOUT};
use crate::dialogue::Dialogue;

/// The least that the standard allows between the frames of a broadcast.
const BROADCAST_PAUSE: Duration = Duration::from_millis(50);
/// How often a receiver may answer without taking a new packet.
const MOST_DELAYS: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotSent {
    #[error("it aborted the connection with {0}")]
    Aborted(AbortReason),
    #[error("it did not answer within 1250ms, after {sent} of {packets} packets")]
    Unanswered { sent: u8, packets: u8 },
    #[error(
        "it held the connection open, or asked for packets again, more than {MOST_DELAYS} times"
    )]
    KeptWaiting,
    #[error("it asked for packet {next} after {sent} of {packets}")]
    BadPacket { next: u8, sent: u8, packets: u8 },
    #[error("it confirmed the message after only {sent} of {packets} packets")]
    EndedEarly { sent: u8, packets: u8 },
}

#[derive(Clone, Copy, Debug)]
enum State {
    Unannounced,
    /// The packets from `next` to `last` may be sent.
    Cleared {
        next: u8,
        last: u8,
    },
    Waiting,
    /// The receiver has yet to be told.
    Aborting(AbortReason, NotSent),
    Over(Result<(), NotSent>),
}

#[derive(Clone, Debug)]
pub struct Sender {
    message: Message,
    state: State,
    /// The time of the latest frame of either side.
    since: MonoTime,
    /// The highest number of a packet that has been sent.
    sent: u8,
    delays: u32,
}

impl Sender {
    /// `message` has at most 1785 bytes.
    pub const fn new(message: Message, now: MonoTime) -> Self {
        Self { message, state: State::Unannounced, since: now, sent: 0, delays: 0 }
    }

    pub const fn header(&self) -> Header {
        self.message.header
    }

    pub const fn outcome(&self) -> Option<Result<(), NotSent>> {
        if let State::Over(outcome) = self.state { Some(outcome) } else { None }
    }

    pub const fn last_active(&self) -> MonoTime {
        self.since
    }

    const fn packets(&self) -> u8 {
        self.message.data.len().div_ceil(PACKET_LEN) as u8
    }

    const fn is_broadcast(&self) -> bool {
        self.message.header.destination == GLOBAL
    }

    fn announce(&mut self) -> CanFrame {
        let (header, len) = (self.message.header, self.message.data.len() as u16);
        if self.message.data.len() <= FRAME_LEN {
            self.state = State::Over(Ok(()));
            header.frame(&self.message.data)
        } else if self.is_broadcast() {
            self.state = State::Cleared { next: 1, last: self.packets() };
            Control::Broadcast { len }.frame(header)
        } else {
            self.state = State::Waiting;
            Control::Request { len, window: u8::MAX }.frame(header)
        }
    }

    fn cleared(&mut self, count: u8, next: u8) -> State {
        let (sent, packets) = (self.sent, self.packets());
        let last = next.saturating_add(count.saturating_sub(1)).min(packets);
        self.delays += u32::from(count == 0 || last <= sent);
        if self.delays > MOST_DELAYS {
            State::Aborting(AbortReason::TIMEOUT, NotSent::KeptWaiting)
        } else if count == 0 {
            State::Waiting
        } else if next == 0 || next - 1 > sent || next > packets {
            State::Aborting(AbortReason::BAD_SEQUENCE, NotSent::BadPacket { next, sent, packets })
        } else {
            State::Cleared { next, last }
        }
    }

    fn expire(&mut self, now: MonoTime) {
        if matches!(self.state, State::Waiting) && self.next_due() <= now {
            let error = NotSent::Unanswered { sent: self.sent, packets: self.packets() };
            self.state = State::Aborting(AbortReason::TIMEOUT, error);
        }
    }
}

impl Dialogue for Sender {
    fn hears(&self, frame: &CanFrame) -> bool {
        let Header { source, destination, .. } = self.message.header;
        Header::of(frame.id()).is_some_and(|heard| {
            (heard.pgn, heard.source, heard.destination) == (CONTROL, destination, source)
        })
    }

    fn hears_only_answers(&self) -> bool {
        true
    }

    fn receive(&mut self, frame: &CanFrame, time: MonoTime) {
        self.expire(time);
        let is_open = matches!(self.state, State::Waiting | State::Cleared { .. });
        let is_for_us = |&(_, pgn): &(Control, u32)| pgn == self.message.header.pgn;
        let control = Control::parse(frame.data()).filter(is_for_us);
        let Some((control, _)) = control.filter(|_| is_open && self.hears(frame)) else { return };
        let (sent, packets) = (self.sent, self.packets());
        self.state = match control {
            Control::Clear { count, next } => self.cleared(count, next),
            Control::End { .. } if sent == packets => State::Over(Ok(())),
            Control::End { .. } => State::Over(Err(NotSent::EndedEarly { sent, packets })),
            Control::Abort(reason) => State::Over(Err(NotSent::Aborted(reason))),
            Control::Request { .. } | Control::Broadcast { .. } => return,
        };
        self.since = time;
    }

    fn poll(&mut self, now: MonoTime) -> Option<CanFrame> {
        self.expire(now);
        if now < self.next_due() {
            return None;
        }
        self.since = now;
        match self.state {
            State::Unannounced => Some(self.announce()),
            State::Cleared { next, last } => {
                self.sent = self.sent.max(next);
                self.state = if next < last {
                    State::Cleared { next: next + 1, last }
                } else if self.is_broadcast() {
                    State::Over(Ok(()))
                } else {
                    State::Waiting
                };
                Some(self.message.header.packet(&self.message.data, next))
            }
            State::Aborting(reason, error) => {
                self.state = State::Over(Err(error));
                Some(Control::Abort(reason).frame(self.message.header))
            }
            State::Waiting | State::Over(_) => None,
        }
    }

    fn confirm(&mut self, time: MonoTime) {
        self.since = self.since.max(time);
    }

    fn next_due(&self) -> MonoTime {
        match self.state {
            State::Cleared { .. } if self.is_broadcast() => self.since + BROADCAST_PAUSE,
            State::Unannounced | State::Cleared { .. } | State::Aborting(..) => MonoTime::MIN,
            State::Waiting => self.since + TIMEOUT,
            State::Over(_) => MonoTime::MAX,
        }
    }

    fn is_over(&self) -> bool {
        self.outcome().is_some()
    }
}
