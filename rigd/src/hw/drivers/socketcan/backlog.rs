//! Whether the frames that rigd has queued have left the controller.
//!
//! A controller repeats a frame until another node acknowledges it, however long that takes. With
//! the only other node switched off, the frames wait for whoever switches it on next.

use std::time::Duration;

use rigd_api::ops::Confirmation;
use rigd_bus::echoes::Acknowledgement;
use rigd_frames::{Body, CanFrame, FrameFormat, MonoTime, Origin};
use rigd_timeline::Arrival;

/// An adapter has reported an error by this time after it has seen it.
const REPORT_DELAY: Duration = Duration::from_millis(50);
/// A controller that reports only its state is error-passive after 16 attempts, each of which has
/// up to 160 bits.
const BITS_UNTIL_PASSIVE: u32 = 16 * 160;
/// Frames count as stuck if none has gone out for this long, although no error says so.
const STUCK_AFTER: Duration = Duration::from_millis(250);

pub struct Backlog {
    /// Whether an echo says only that the adapter has the frame.
    echoes_early: bool,
    /// How long after such an echo an error can still follow.
    grace: Duration,
    /// How many of the frames that rigd has queued have come back or were discarded.
    echoed: u64,
    /// How many frames rigd had queued when the queues were last emptied.
    discarded: u64,
    discarded_at: MonoTime,
    /// Whether a frame of this computer has been echoed since then.
    has_echoed: bool,
    last_echo: MonoTime,
    last_heard: MonoTime,
    /// Everything up to this time has been observed.
    complete: MonoTime,
    unacknowledged: bool,
    passive: bool,
}

/// A wish that the frames which were queued up to some moment be gone.
#[derive(Clone, Copy)]
pub struct Withdrawing {
    queued: u64,
    asked: MonoTime,
    /// When the last of them came back.
    echoed: Option<MonoTime>,
}

impl Withdrawing {
    pub const fn new(queued: u64, asked: MonoTime) -> Self {
        Self { queued, asked, echoed: None }
    }
}

impl Default for Backlog {
    fn default() -> Self {
        Self {
            echoes_early: false,
            grace: REPORT_DELAY,
            echoed: 0,
            discarded: 0,
            discarded_at: MonoTime::MIN,
            has_echoed: false,
            last_echo: MonoTime::MIN,
            last_heard: MonoTime::MIN,
            complete: MonoTime::MIN,
            unacknowledged: false,
            passive: false,
        }
    }
}

impl Backlog {
    pub fn describe(&mut self, sends: Confirmation, bitrate: Option<u32>) {
        let attempts = bitrate
            .and_then(|rate| Duration::from_secs(BITS_UNTIL_PASSIVE.into()).checked_div(rate));
        self.echoes_early = sends == Confirmation::Adapter;
        self.grace = REPORT_DELAY + attempts.unwrap_or_default();
    }

    pub const fn is_unacknowledged(&self) -> bool {
        self.unacknowledged
    }

    /// Whether rigd has queued anything since the queues were last emptied.
    pub const fn is_used(&self, queued: u64) -> bool {
        queued > self.discarded
    }

    /// The link has gone down, which empties the queues and resets the controller.
    pub const fn discard(&mut self, queued: u64, now: MonoTime) {
        (self.echoed, self.discarded, self.discarded_at) = (queued, queued, now);
        (self.unacknowledged, self.passive, self.has_echoed) = (false, false, false);
    }

    /// Takes all that has arrived up to `complete`. By then rigd had `queued` this many frames.
    pub fn observe<'a>(
        &mut self,
        arrivals: impl Iterator<Item = &'a Arrival>,
        queued: u64,
        complete: MonoTime,
    ) {
        for Arrival { time, body } in arrivals {
            match body {
                _ if *time < self.discarded_at => {}
                Body::Can { frame, .. } if frame.format() == FrameFormat::Error => {
                    // An adapter may still deliver errors from before a reset. With no frame in
                    // its mailboxes, they cannot be true any more.
                    let can_be_current = self.has_echoed || !self.echoes_early;
                    if can_be_current {
                        self.observe_error(frame);
                    }
                }
                Body::Can { origin: Origin::Device, .. } => {
                    (self.last_heard, self.unacknowledged) = (*time, false);
                }
                Body::Can { origin, .. } => {
                    self.has_echoed = true;
                    self.unacknowledged &= self.echoes_early;
                    if *origin == Origin::Rig {
                        (self.echoed, self.last_echo) = (queued.min(self.echoed + 1), *time);
                    }
                }
                // Echoes may be among what was lost. Frames that are stuck still cause errors.
                Body::Gap(_) => self.echoed = queued,
                _ => {}
            }
        }
        self.complete = self.complete.max(complete);
    }

    /// Some controllers report only the first of many failed attempts, so the want of an
    /// acknowledgement holds until something shows that another node is there.
    fn observe_error(&mut self, frame: &CanFrame) {
        let has = |class| frame.id().number() & class != 0;
        let byte = |index: usize| frame.data().get(index).copied().map_or(0, libc::c_int::from);
        let state = if has(libc::CAN_ERR_CRTL) { byte(1) } else { 0 };
        let better = libc::CAN_ERR_CRTL_ACTIVE | libc::CAN_ERR_CRTL_TX_WARNING;
        if state & libc::CAN_ERR_CRTL_TX_PASSIVE != 0 {
            (self.passive, self.unacknowledged) = (true, true);
        } else if (self.passive && state & better != 0) || has(libc::CAN_ERR_RESTARTED) {
            (self.passive, self.unacknowledged) = (false, false);
        }
        let in_ack_slot = has(libc::CAN_ERR_PROT) && byte(3) == libc::CAN_ERR_PROT_LOC_ACK;
        self.unacknowledged |= has(libc::CAN_ERR_ACK) || in_ack_slot;
    }

    /// What has become of the frames whose last echo came at `echoed`.
    pub fn acknowledgement(&self, echoed: MonoTime) -> Acknowledgement {
        if !self.echoes_early {
            Acknowledgement::Given
        } else if self.unacknowledged {
            Acknowledgement::Missing
        } else if self.last_heard > echoed || self.complete >= echoed + self.grace {
            Acknowledgement::Given
        } else {
            Acknowledgement::Awaited
        }
    }

    /// Whether the frames have gone out by themselves, still may, or are stuck.
    pub fn outlook(&self, withdrawing: &mut Withdrawing) -> Acknowledgement {
        if self.unacknowledged {
            Acknowledgement::Missing
        } else if self.echoed >= withdrawing.queued {
            self.acknowledgement(*withdrawing.echoed.get_or_insert(self.last_echo))
        } else if self.complete >= self.last_echo.max(withdrawing.asked) + STUCK_AFTER {
            Acknowledgement::Missing
        } else {
            Acknowledgement::Awaited
        }
    }
}

#[cfg(test)]
mod tests {
    use rigd_bus::echoes::Acknowledgement::{Awaited, Given, Missing};
    use rigd_logfiles::candump::parse_frame;

    use super::*;

    const ECHO: (&str, Origin) = ("123#", Origin::Rig);
    const HEARD: (&str, Origin) = ("321#", Origin::Device);
    const NO_ACK: (&str, Origin) = ("200000A8#0000000000000800", Origin::Device);
    const ACK_SLOT: (&str, Origin) = ("20000088#0000801900000800", Origin::Device);
    const WARNING: (&str, Origin) = ("20000004#0008000000006000", Origin::Device);
    const PASSIVE: (&str, Origin) = ("20000004#0020000000008000", Origin::Device);

    /// rigd has queued one frame at the time 0, and these have come a millisecond apart.
    fn outlook(sends: Confirmation, frames: &[(&str, Origin)], ms: i64) -> Acknowledgement {
        let at = |ms| MonoTime::from_micros(ms * 1000);
        let arrivals = Vec::from_iter((1..).zip(frames).map(|(ms, &(text, origin))| Arrival {
            time: at(ms),
            body: Body::Can { frame: parse_frame(text).unwrap(), origin },
        }));
        let mut backlog = Backlog::default();
        backlog.describe(sends, Some(500_000));
        backlog.observe(arrivals.iter(), 1, at(ms));
        backlog.outlook(&mut Withdrawing::new(1, at(0)))
    }

    #[test]
    fn an_early_echo_counts_once_no_error_can_follow_it() {
        let early = |frames, ms| outlook(Confirmation::Adapter, frames, ms);
        assert_eq!([early(&[ECHO], 10), early(&[ECHO], 60)], [Awaited, Given]);
        assert_eq!(early(&[ECHO, HEARD], 10), Given);
        assert_eq!(early(&[ECHO, NO_ACK], 900), Missing);
        assert_eq!(early(&[ECHO, ACK_SLOT, WARNING], 900), Missing);
        assert_eq!(early(&[ECHO, WARNING, PASSIVE], 900), Missing);
        assert_eq!(early(&[ECHO, WARNING, PASSIVE, WARNING], 900), Given);
        assert_eq!(early(&[ECHO, NO_ACK, HEARD], 10), Given);
    }

    #[test]
    fn a_frame_with_no_echo_is_stuck_once_an_error_or_the_time_says_so() {
        let wire = |frames, ms| outlook(Confirmation::Wire, frames, ms);
        assert_eq!([wire(&[], 10), wire(&[], 300)], [Awaited, Missing]);
        assert_eq!([wire(&[NO_ACK], 10), wire(&[NO_ACK, ECHO], 10)], [Missing, Given]);
    }
}
