//! Receiving through a packet socket's mapped ring, with no system call for a frame.
//!
//! The ring is `TPACKET_V2`. Version 3 hands over whole blocks on a timer, which delays frames and
//! makes the headroom a time (blocks × timeout) even on a quiet bus.

use std::ffi::c_int;
use std::os::fd::{AsFd, BorrowedFd};

use nix::errno::Errno;
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socket};
use rigd_frames::MonoTime;

use super::claims::Claimant;
use super::senders::Senders;
use super::{Options, Pace, Received, unsupported_frame};
use crate::clock::Stamper;
use crate::receiver::{Feed, Reader, Record, Turn};
use crate::sys::{self, PacketRing};
use crate::{Clock, SharedTime};

pub(super) struct PacketReader {
    /// What was on the bus.
    bus: PacketRing,
    senders: Senders,
    stamper: Stamper,
    pace: Pace,
    last_frame: MonoTime,
    drops: Drops,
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
        let (senders, claimants) = Senders::new(outgoing, options, discarded, clock);
        let pace = Pace::new(bus.slots(), now);
        let reader = Self {
            bus,
            senders,
            stamper,
            pace,
            last_frame: now,
            drops: Drops { intact_until: now },
        };
        Ok((reader, claimants))
    }

    pub const fn buffer_frames(&self) -> usize {
        self.bus.slots()
    }
}

/// What the kernel has dropped because the ring was full.
struct Drops {
    /// Nothing that is still to be reported was dropped before this time.
    intact_until: MonoTime,
}

impl Drops {
    /// Reading the statistics resets them.
    fn take(
        &mut self,
        bus: &PacketRing,
        pace: &Pace,
        stamper: &mut Stamper,
    ) -> Result<Option<Record<Received>>, Errno> {
        let before = stamper.now();
        let counts: libc::tpacket_stats =
            sys::option(bus, libc::SOL_PACKET, libc::PACKET_STATISTICS)?;
        let from = std::mem::replace(&mut self.intact_until, before);
        Ok((counts.tp_drops > 0).then(|| pace.loss(counts.tp_drops, from, stamper.now())))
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
            let time = self.stamper.convert(delivery.stamp);
            if !after_drops {
                self.drops.intact_until = self.drops.intact_until.max(time);
            } else if time >= self.drops.intact_until
                && let Some(loss) = self.drops.take(&self.bus, &self.pace, &mut self.stamper)?
            {
                feed.push(loss);
                room -= 1;
                self.senders.forget_dropped(time, &mut self.stamper);
            }
            match delivery.frame() {
                Some(frame) => {
                    let origin =
                        self.senders.origin(time, &frame, delivery.bytes, &mut self.stamper);
                    feed.push(Record::Data(time, (frame, origin)));
                }
                None => feed.push(unsupported_frame(time)),
            }
            self.bus.advance();
            self.last_frame = time;
            (room, frames) = (room - 1, frames + 1);
        }
        if room == 0 {
            return Ok(self.pace.turn(start, frames, Some(self.last_frame)));
        }
        if let Some(loss) = self.drops.take(&self.bus, &self.pace, &mut self.stamper)? {
            feed.push(loss);
            self.senders.forget_dropped(start, &mut self.stamper);
        }
        if faulted {
            sys::option::<c_int>(&self.bus, libc::SOL_SOCKET, libc::SO_ERROR)?;
            self.senders.went_down(start, &mut self.stamper);
        }
        self.senders.passed(start, &mut self.stamper);
        self.stamper.passed(start);
        Ok(self.pace.turn(start, frames, None))
    }
}
