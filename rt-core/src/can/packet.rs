//! Receiving through a packet socket's mapped ring, with no system call for a frame.
//!
//! The ring is `TPACKET_V2`. Version 3 hands over whole blocks on a timer, which delays frames and
//! makes the headroom a time (blocks × timeout) even on a quiet bus.

use std::ffi::c_int;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socket};
use rigd_frames::{CanFrame, FrameFormat, MonoTime, Origin};

use super::origin::{self, Awaited, Claimant, Claims};
use super::{Options, Pace, Received, frame_or_loss};
use crate::clock::Stamper;
use crate::receiver::{Feed, Reader, Turn};
use crate::sys::{self, PacketRing};
use crate::{Clock, SharedTime};

/// After a drop, an echo that has been awaited for longer than this was among the dropped.
const ECHO_TIMEOUT: Duration = Duration::from_millis(50);

pub(super) struct PacketReader {
    /// What was on the bus. Outgoing frames have a ring of their own, so that this one's count of
    /// drops is a count of frames.
    bus: PacketRing,
    outgoing: PacketRing,
    local: Awaited,
    claims: Claims,
    /// Frames of ours that came back while they were still queued. `None` if the driver echoes.
    early: Option<Awaited>,
    restart_discards: bool,
    discarded: SharedTime,
    /// The latest value of `discarded` that has been acted on.
    forgotten: MonoTime,
    stamper: Stamper,
    pace: Pace,
    last_frame: MonoTime,
    /// Nothing that is still to be reported was dropped before this time.
    intact_until: MonoTime,
}

impl PacketReader {
    pub fn open(
        interface: u32,
        options: Options,
        discarded: SharedTime,
        clock: &Clock,
    ) -> nix::Result<(Self, [Claimant; 2])> {
        let stamper = Stamper::new(clock.clone());
        let now = clock.now();
        let new_socket =
            || socket(AddressFamily::Packet, SockType::Raw, SockFlag::SOCK_CLOEXEC, None);
        let bus = PacketRing::map(new_socket()?, options.buffer_frames)?;
        sys::set_option(&bus, libc::SOL_PACKET, libc::PACKET_IGNORE_OUTGOING, 1)?;
        let outgoing = PacketRing::map(new_socket()?, bus.slots() + 1)?;
        sys::keep_only_outgoing(&outgoing)?;
        let mut address: libc::sockaddr_ll = sys::zeroed();
        address.sll_family = libc::AF_PACKET as u16;
        address.sll_protocol = (libc::ETH_P_ALL as u16).to_be();
        address.sll_ifindex = interface as c_int;
        sys::bind(&outgoing, address)?;
        sys::bind(&bus, address)?;
        let (claimants, claims) = origin::claims(clock);
        let (local, pace) = (Awaited::new(), Pace::new(bus.slots(), now));
        let reader = Self {
            bus,
            outgoing,
            local,
            claims,
            early: (!options.driver_echoes).then(Awaited::new),
            restart_discards: options.restart_discards,
            discarded,
            forgotten: MonoTime::MIN,
            stamper,
            pace,
            last_frame: now,
            intact_until: now,
        };
        Ok((reader, claimants))
    }

    pub const fn buffer_frames(&self) -> usize {
        self.bus.slots()
    }

    #[inline(always)]
    fn take_in_outgoing(&mut self, until: MonoTime) {
        while let Some((delivery, _)) = self.outgoing.peek() {
            let time = self.stamper.convert(delivery.stamp);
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

    /// Whether `frame`, the oldest in the ring of the bus, is the echo of one from this host.
    #[inline]
    fn take_echoed(&mut self, time: MonoTime, frame: &CanFrame) -> bool {
        // Most often nothing is awaited, or only the next outgoing frame, which is then not decoded.
        if self.local.is_empty() && self.early.as_ref().is_none_or(Awaited::is_empty) {
            let Some((sent, _)) = self.outgoing.peek() else { return false };
            if self.stamper.convert(sent.stamp) > time {
                return false;
            }
            if self.bus.peek().is_some_and(|(echo, _)| echo.bytes == sent.bytes) {
                self.outgoing.advance();
                return true;
            }
        }
        self.take_in_outgoing(time);
        self.local.take(frame)
    }

    #[inline]
    fn origin(&mut self, time: MonoTime, frame: &CanFrame) -> Origin {
        let seen_outgoing = self.take_echoed(time, frame);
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

    fn forget_echoes_before(&mut self, time: MonoTime) {
        self.take_in_outgoing(time);
        self.claims.catch_up(time);
        self.local.forget_before(time);
        self.claims.awaited.forget_before(time);
    }

    /// A frame that was discarded must not stay awaited, or an equal one of a device would be taken
    /// for its echo. All frames from before `time` have been read.
    #[inline(always)]
    fn forget_discarded(&mut self, time: MonoTime) {
        let discarded = self.discarded.get();
        if discarded > self.forgotten && discarded <= time {
            self.forgotten = discarded;
            self.forget_echoes_before(discarded);
        }
    }

    /// A restart discards what the driver had taken, and leaves what is still in the kernel's queue.
    #[cold]
    fn note_error(&mut self, time: MonoTime, frame: &CanFrame) {
        if self.restart_discards && frame.id().number() & libc::CAN_ERR_RESTARTED != 0 {
            self.take_in_outgoing(time);
            self.claims.catch_up(time);
            self.local.forget_with(&mut self.claims.awaited);
        }
    }

    /// Returns whether anything had been dropped. Reading the statistics resets them.
    fn report_drops(&mut self, feed: &mut Feed<Received>) -> Result<bool, Errno> {
        let before = self.stamper.now();
        let counts: libc::tpacket_stats =
            sys::option(&self.bus, libc::SOL_PACKET, libc::PACKET_STATISTICS)?;
        if counts.tp_drops > 0 {
            feed.push(self.pace.loss(counts.tp_drops, self.intact_until, self.stamper.now()));
        }
        self.intact_until = before;
        Ok(counts.tp_drops > 0)
    }
}

impl AsFd for PacketReader {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.bus.as_fd()
    }
}

impl Reader for PacketReader {
    type Item = Received;

    fn turn(&mut self, feed: &mut Feed<Received>, faulted: bool) -> Result<Turn, Errno> {
        let start = self.stamper.now();
        // One place is kept for a report of drops.
        let mut room = feed.room();
        let mut frames = 0;
        while let Some((delivery, after_drops)) = self.bus.peek() {
            if room < 3 {
                return Ok(self.pace.turn(start, frames, Some(self.last_frame)));
            }
            let (time, frame) = (self.stamper.convert(delivery.stamp), delivery.frame());
            if !after_drops {
                self.intact_until = self.intact_until.max(time);
            } else if time >= self.intact_until && self.report_drops(feed)? {
                room -= 1;
                self.forget_echoes_before(time - ECHO_TIMEOUT);
            }
            self.forget_discarded(time);
            let origin = frame.as_ref().map(|frame| self.origin(time, frame));
            if let Some(error) = frame.as_ref().filter(|frame| frame.format() == FrameFormat::Error)
            {
                self.note_error(time, error);
            }
            feed.push(frame_or_loss(time, frame.zip(origin)));
            self.bus.advance();
            self.last_frame = time;
            (room, frames) = (room - 1, frames + 1);
        }
        if room == 0 {
            return Ok(self.pace.turn(start, frames, Some(self.last_frame)));
        }
        if self.report_drops(feed)? {
            self.forget_echoes_before(start - ECHO_TIMEOUT);
        }
        if faulted {
            // The interface went down, and the kernel threw away what was waiting to be sent.
            sys::option::<c_int>(&self.bus, libc::SOL_SOCKET, libc::SO_ERROR)?;
            self.early.iter_mut().for_each(|early| early.forget_before(start));
            self.forget_echoes_before(start - ECHO_TIMEOUT);
        }
        self.forget_discarded(start);
        self.take_in_outgoing(start);
        if self.early.is_some() {
            // Here an echo follows at once, or came before the frame went out.
            self.local.forget_before(start - ECHO_TIMEOUT);
        }
        self.claims.catch_up(start);
        self.stamper.passed(start);
        Ok(self.pace.turn(start, frames, None))
    }
}
