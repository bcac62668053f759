//! Receiving from a raw CAN socket with `recvmmsg`, which needs no privilege.

use std::ffi::c_int;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use nix::errno::Errno;
use rigd_frames::{MonoTime, Origin};

use super::controller_clock::ControllerClock;
use super::{Pace, Received, unsupported_frame};
use crate::Clock;
use crate::clock::Stamper;
use crate::receiver::{Feed, Reader, Record, Turn};
use crate::sys::{self, MessageBatch};

/// What the kernel charges a socket's buffer for one frame, at most: 768 to 960 bytes, by version.
pub const BUFFER_BYTES_PER_FRAME: usize = 1024;
/// A frame that its controller has stamped is usually with the kernel this soon. Until then the
/// bus is not known to have been silent.
const USUAL_DELIVERY: Duration = Duration::from_millis(4);

pub(super) struct BatchedReader {
    socket: OwnedFd,
    batch: MessageBatch,
    stamper: Stamper,
    controller_clock: ControllerClock,
    controller_stamps: Arc<AtomicBool>,
    pace: Pace,
    last_frame: MonoTime,
    drops: Drops,
}

struct Drops {
    /// The socket's count, as far as it has been reported.
    reported: u32,
    /// Nothing that is still to be reported was dropped before this time.
    intact_until: MonoTime,
}

impl Drops {
    /// The socket had dropped `count` frames in all by `time`.
    #[inline]
    fn seen(&mut self, count: u32, time: MonoTime, pace: &Pace, feed: &mut Feed<Received>) {
        // A frame can carry an older count than one that was asked for directly.
        let new = count.wrapping_sub(self.reported);
        if new as i32 > 0 {
            feed.push(pace.loss(new, self.intact_until, time));
            self.reported = count;
        }
        self.intact_until = self.intact_until.max(time);
    }
}

impl BatchedReader {
    /// This also returns the number of frames that the socket's buffer holds.
    pub fn open(
        socket: OwnedFd,
        frames: usize,
        controller_stamps: Arc<AtomicBool>,
        clock: &Clock,
    ) -> nix::Result<(Self, usize)> {
        let (can, general) = (libc::SOL_CAN_RAW, libc::SOL_SOCKET);
        sys::set_option(&socket, can, libc::CAN_RAW_ERR_FILTER, [libc::CAN_ERR_MASK])?;
        sys::set_option(&socket, can, libc::CAN_RAW_RECV_OWN_MSGS, 1)?;
        sys::set_option(&socket, general, libc::SO_RXQ_OVFL, 1)?;
        sys::set_option(
            &socket,
            general,
            libc::SO_TIMESTAMPING,
            [libc::SOF_TIMESTAMPING_RAW_HARDWARE],
        )?;
        // The kernel doubles what it is given.
        let bytes = c_int::try_from(frames * BUFFER_BYTES_PER_FRAME / 2).unwrap_or(c_int::MAX);
        sys::set_option(&socket, general, libc::SO_RCVBUFFORCE, bytes)
            .or_else(|_| sys::set_option(&socket, general, libc::SO_RCVBUF, bytes))?;
        let granted: c_int = sys::option(&socket, general, libc::SO_RCVBUF)?;
        let frames = granted as usize / BUFFER_BYTES_PER_FRAME;
        let now = clock.now();
        let reader = Self {
            socket,
            batch: MessageBatch::new(),
            stamper: Stamper::new(clock.clone()),
            controller_clock: ControllerClock::default(),
            controller_stamps,
            pace: Pace::new(frames, now),
            last_frame: now,
            drops: Drops { reported: 0, intact_until: now },
        };
        Ok((reader, frames))
    }
}

impl AsFd for BatchedReader {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Reader for BatchedReader {
    type Item = Received;

    fn turn(&mut self, feed: &mut Feed<Received>, _faulted: bool) -> Result<Turn, Errno> {
        let start = self.stamper.now();
        let (mut frames, mut went_down) = (0, false);
        loop {
            // Each frame may bring a report of drops with it.
            let most = (feed.room() / 2).min(MessageBatch::CAPACITY);
            if most == 0 || frames >= super::RING_FRAMES {
                return Ok(self.pace.turn(start, frames, Some(self.last_frame)));
            }
            let messages = match self.batch.receive(&self.socket, most) {
                Ok(messages) => messages,
                Err(Errno::EAGAIN) => break,
                // Each is reported once, and frames may be queued behind it. The state of the link
                // is the owner's business.
                Err(Errno::ENETDOWN | Errno::ENODEV) => {
                    went_down = true;
                    continue;
                }
                Err(Errno::EINTR) => continue,
                Err(errno) => return Err(errno),
            };
            frames += messages.len();
            for message in messages {
                let mut time = self.stamper.convert(message.delivery.stamp);
                if let Some(stamp) = message.controller_stamp {
                    self.controller_stamps.store(true, Ordering::Relaxed);
                    // Some frames have no such stamp, as echoes on some drivers, and order comes first.
                    time = self.controller_clock.map(stamp, time).max(self.last_frame);
                }
                self.drops.seen(message.drops, time, &self.pace, feed);
                let frame = message.delivery.frame().map(|frame| (frame, origin(message.flags)));
                match frame {
                    Some(received) => feed.push(Record::Data(time, received)),
                    None => feed.push(unsupported_frame(time)),
                }
                self.last_frame = time;
            }
        }
        // Drops at the end of a burst have no later frame to tell of them.
        let drops = sys::socket_drops(&self.socket)?;
        let now = self.stamper.now();
        self.drops.seen(drops, now, &self.pace, feed);
        self.drops.intact_until = self.last_frame.max(start);
        self.stamper.passed(start);
        if went_down {
            self.controller_clock.forget();
        }
        let mut turn = self.pace.turn(start, frames, None);
        if self.controller_stamps.load(Ordering::Relaxed) {
            turn.complete = turn.complete - USUAL_DELIVERY;
        }
        Ok(turn)
    }
}

#[inline]
const fn origin(flags: c_int) -> Origin {
    if flags & libc::MSG_CONFIRM != 0 {
        Origin::Rig
    } else if flags & libc::MSG_DONTROUTE != 0 {
        Origin::Local
    } else {
        Origin::Device
    }
}
