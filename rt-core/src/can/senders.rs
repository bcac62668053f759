//! Who sent a frame that a packet ring shows.
//!
//! The ring shows a local frame twice: outgoing, when the driver takes it, and as an ordinary frame
//! once it has been on the bus. Only the second is recorded, and it is recognised by the first.

use std::time::Duration;

use rigd_frames::{CanFrame, FrameFormat, MonoTime, Origin};

use super::Options;
use super::claims::{self, Awaited, Claimant, Claims};
use crate::clock::Stamper;
use crate::sys::PacketRing;
use crate::{Clock, SharedTime};

/// After a drop, an echo that has been awaited for longer than this was among the dropped.
const ECHO_TIMEOUT: Duration = Duration::from_millis(50);

pub(super) struct Senders {
    /// Outgoing frames have a ring of their own, so that the other's count of drops is a count of
    /// frames.
    outgoing: PacketRing,
    local: Awaited,
    claims: Claims,
    /// Frames of ours that came back while they were still queued. `None` if the driver echoes.
    early: Option<Awaited>,
    restart_discards: bool,
    discarded: SharedTime,
    /// The latest value of `discarded` that has been acted on.
    forgotten: MonoTime,
}

impl Senders {
    pub fn new(
        outgoing: PacketRing,
        options: Options,
        discarded: SharedTime,
        clock: &Clock,
    ) -> (Self, [Claimant; 2]) {
        let (claimants, claims) = claims::claims(clock);
        let senders = Self {
            outgoing,
            local: Awaited::new(),
            claims,
            early: (!options.driver_echoes).then(Awaited::new),
            restart_discards: options.restart_discards,
            discarded,
            forgotten: MonoTime::MIN,
        };
        (senders, claimants)
    }

    /// Takes each frame of the bus in turn. `bytes` is the frame as the kernel gave it.
    #[inline]
    pub fn origin(
        &mut self,
        time: MonoTime,
        frame: &CanFrame,
        bytes: &[u8],
        stamper: &mut Stamper,
    ) -> Origin {
        self.forget_discarded(time, stamper);
        let seen_outgoing = self.take_echoed(time, frame, bytes, stamper);
        if frame.format() == FrameFormat::Error {
            self.note_error(time, frame, stamper);
        }
        if !seen_outgoing && self.early.is_none() {
            return Origin::Device;
        }
        self.claims.catch_up(time);
        if !self.claims.awaited.take(frame) {
            return if seen_outgoing { Origin::Local } else { Origin::Device };
        }
        if let Some(early) = self.early.as_mut().filter(|_| !seen_outgoing) {
            early.add(time, *frame);
        }
        Origin::Rig
    }

    /// Every frame of the bus from before `time` has been taken.
    pub fn passed(&mut self, time: MonoTime, stamper: &mut Stamper) {
        self.forget_discarded(time, stamper);
        self.take_in_outgoing(time, stamper);
        if self.early.is_some() {
            // Here an echo follows at once, or came before the frame went out.
            self.local.forget_before(time - ECHO_TIMEOUT);
        }
        self.claims.catch_up(time);
    }

    /// Frames of the bus were dropped before `time`.
    pub fn forget_dropped(&mut self, time: MonoTime, stamper: &mut Stamper) {
        self.forget_before(time - ECHO_TIMEOUT, stamper);
    }

    /// The interface went down, and the kernel threw away what was waiting to be sent.
    pub fn went_down(&mut self, time: MonoTime, stamper: &mut Stamper) {
        self.early.iter_mut().for_each(|early| early.forget_before(time));
        self.forget_dropped(time, stamper);
    }

    #[inline(always)]
    fn take_echoed(
        &mut self,
        time: MonoTime,
        frame: &CanFrame,
        bytes: &[u8],
        stamper: &mut Stamper,
    ) -> bool {
        // Most often nothing is awaited, or only the next outgoing frame, which is then not decoded.
        if self.local.is_empty() && self.early.as_ref().is_none_or(Awaited::is_empty) {
            let Some((sent, _)) = self.outgoing.peek() else { return false };
            if stamper.convert(sent.stamp) > time {
                return false;
            }
            if are_equal(sent.bytes, bytes) {
                self.outgoing.advance();
                return true;
            }
        }
        self.take_in_outgoing(time, stamper);
        self.local.take(frame)
    }

    fn take_in_outgoing(&mut self, until: MonoTime, stamper: &mut Stamper) {
        while let Some((delivery, _)) = self.outgoing.peek() {
            let time = stamper.convert(delivery.stamp);
            if time > until {
                break;
            }
            if let Some(frame) = delivery.frame()
                && !self.early.as_mut().is_some_and(|early| early.take(&frame))
            {
                self.local.add(time, frame);
            }
            self.outgoing.advance();
        }
    }

    fn forget_before(&mut self, time: MonoTime, stamper: &mut Stamper) {
        self.take_in_outgoing(time, stamper);
        self.claims.catch_up(time);
        self.local.forget_before(time);
        self.claims.awaited.forget_before(time);
    }

    /// A frame that was discarded must not stay awaited, or an equal one of a device would be taken
    /// for its echo. All frames from before `time` have been read.
    #[inline(always)]
    fn forget_discarded(&mut self, time: MonoTime, stamper: &mut Stamper) {
        let discarded = self.discarded.get();
        if discarded > self.forgotten && discarded <= time {
            self.forgotten = discarded;
            self.forget_before(discarded, stamper);
        }
    }

    /// A restart discards what the driver had taken, and leaves what is still in the kernel's queue.
    #[cold]
    fn note_error(&mut self, time: MonoTime, frame: &CanFrame, stamper: &mut Stamper) {
        if self.restart_discards && frame.id().number() & libc::CAN_ERR_RESTARTED != 0 {
            self.take_in_outgoing(time, stamper);
            self.claims.catch_up(time);
            self.local.forget_with(&mut self.claims.awaited);
        }
    }
}

/// A classic frame has a fixed size, and is compared with no call.
#[inline(always)]
fn are_equal(a: &[u8], b: &[u8]) -> bool {
    match (a.as_array::<{ CanFrame::CLASSIC_MTU }>(), b.as_array()) {
        (Some(a), Some(b)) => a == b,
        _ => a == b,
    }
}
