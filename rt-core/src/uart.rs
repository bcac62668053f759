//! The receive thread of a serial port. A tty has no timestamps, so bytes are stamped at the read.

mod faults;

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use nix::errno::Errno;
use rigd_frames::{Gap, GapCause, MonoTime};

use self::faults::{Faults, NewFaults};
pub use self::faults::{Switch, Switching};
use crate::receiver::{Feed, LONGEST_PAUSE, Reader, Turn};
pub use crate::sys::{duplicate, set_low_latency};
use crate::{Clock, Receiver, Record, Scheduling, sys};

const RING_CHUNKS: usize = 4096;
/// What the line discipline hands over at most.
const READ_BYTES: usize = 4096;
/// With this much in the line discipline, it tells the driver to stop taking bytes.
const THROTTLE_BYTES: usize = READ_BYTES - 128;
/// The ring needs room for one read, and for a report of each kind of loss.
const ROOM_FOR_A_READ: usize = READ_BYTES.div_ceil(Chunk::CAPACITY) + 3;
/// Bytes that trickle in are gathered for this long, which is also the error of their stamps.
const GATHER: Duration = Duration::from_millis(1);
/// Many tty drivers drop bytes without counting them. So if the ring stays full for this long, the
/// thread reads on, and drops and counts them itself.
const ANSWER_TIMEOUT: Duration = Duration::from_millis(100);

/// Part of one read. The parts of a read have the same time.
#[derive(Clone, Copy, Debug)]
pub struct Chunk {
    len: u8,
    bytes: [u8; Self::CAPACITY],
}

impl Chunk {
    const CAPACITY: usize = 111;

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.len.into()]
    }
}

pub struct Options {
    pub scheduling: Scheduling,
    /// The time that a character takes, on a port that can overrun without counting it.
    pub uncounted_character: Option<Duration>,
    pub switching: Switching,
}

/// Whether the driver answers when it is asked for its counts of faults.
pub fn has_counts(port: impl AsFd) -> bool {
    sys::serial_counts(port).is_ok()
}

/// Starts to read `port`, which must not block. The thread ends when the device is gone.
pub fn receive(
    name: &str,
    port: OwnedFd,
    options: Options,
    clock: &Clock,
) -> io::Result<Receiver<Chunk>> {
    let (now, scheduling) = (clock.now(), options.scheduling);
    let faults = sys::serial_counts(&port).ok().map(Faults::after);
    let reader =
        UartReader { port, options, clock: clock.clone(), faults, complete: now, dropped: 0 };
    Receiver::spawn(name, reader, RING_CHUNKS, scheduling, Vec::new(), now)
}

struct UartReader {
    port: OwnedFd,
    options: Options,
    clock: Clock,
    /// This is `None` if the driver does not count faults.
    faults: Option<Faults>,
    complete: MonoTime,
    dropped: u64,
}

impl UartReader {
    fn read(&self, buffer: &mut [u8]) -> Result<usize, Errno> {
        match nix::unistd::read(&self.port, buffer) {
            // A tty that does not block reads nothing only after a hang-up.
            Ok(0) => Err(Errno::ENODEV),
            Err(Errno::EAGAIN | Errno::EINTR) => Ok(0),
            other => other,
        }
    }

    /// An adapter overruns when the kernel stops taking its bytes, because nobody has read the line
    /// discipline for as long as the line needs to fill it. A device whose baud rate is only
    /// nominal fills it sooner, and then waits.
    fn may_have_overrun(&self, read: usize, now: MonoTime) -> bool {
        let could_fill =
            |character: Duration| now.since(self.complete) >= character * THROTTLE_BYTES as u32;
        read >= THROTTLE_BYTES && self.options.uncounted_character.is_some_and(could_fill)
    }

    fn new_faults(&mut self, now: MonoTime) -> Option<NewFaults> {
        let faults = self.faults.as_mut()?;
        let counts = sys::serial_counts(&self.port).ok()?;
        Some(faults.update(counts, self.options.switching.since(self.complete), now))
    }

    fn report(&self, feed: &mut Feed<Chunk>, cause: GapCause, lost: Option<u64>) {
        feed.push(Record::Loss(Gap {
            cause,
            from: self.complete,
            to: Some(self.clock.now()),
            lost,
        }));
    }
}

impl AsFd for UartReader {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.port.as_fd()
    }
}

impl Reader for UartReader {
    type Item = Chunk;

    fn turn(&mut self, feed: &mut Feed<Chunk>, _faulted: bool) -> Result<Turn, Errno> {
        let start = self.clock.now();
        let mut buffer = [0; READ_BYTES];
        if feed.room() < ROOM_FOR_A_READ {
            if start.since(self.complete) > ANSWER_TIMEOUT {
                self.dropped += self.read(&mut buffer)? as u64;
            }
            let complete = self.complete;
            return Ok(Turn { complete, behind: true, pause: GATHER, wake_on_data: false });
        }
        if self.dropped > 0 {
            let lost = std::mem::take(&mut self.dropped);
            self.report(feed, GapCause::RingOverrun, Some(lost));
        }
        let count = self.read(&mut buffer)?;
        let time = self.clock.now();
        for part in buffer[..count].chunks(Chunk::CAPACITY) {
            let mut chunk = Chunk { len: part.len() as u8, bytes: [0; Chunk::CAPACITY] };
            chunk.bytes[..part.len()].copy_from_slice(part);
            feed.push(Record::Data(time, chunk));
        }
        let faults = self.new_faults(time).unwrap_or(NewFaults { overrun: false, damage: false });
        // The driver counts events, and one can cost many bytes.
        if faults.overrun || self.may_have_overrun(count, time) {
            self.report(feed, GapCause::UartOverrun, None);
        }
        if faults.damage {
            self.report(feed, GapCause::UartError, None);
        }
        self.complete = start;
        let (pause, wake_on_data) = match count {
            0 => (LONGEST_PAUSE, true),
            few if few < READ_BYTES / 2 => (GATHER, false),
            _ => (GATHER / 10, false),
        };
        Ok(Turn { complete: start, behind: count >= READ_BYTES / 2, pause, wake_on_data })
    }
}
