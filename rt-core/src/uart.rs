//! The receive thread of a serial port. A tty has no timestamps, so bytes are stamped at the read.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use nix::errno::Errno;
use rigd_frames::{Gap, GapCause, MonoTime};

use crate::receiver::{Feed, LONGEST_PAUSE, Reader, Turn};
pub use crate::sys::duplicate;
use crate::{Clock, Receiver, Record, Scheduling, sys};

const RING_CHUNKS: usize = 4096;
/// What the line discipline hands over at most.
const READ_BYTES: usize = 4096;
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

/// Starts to read `port`, which must not block. The thread ends when the device is gone.
pub fn receive(
    name: &str,
    port: OwnedFd,
    scheduling: Scheduling,
    clock: &Clock,
) -> io::Result<Receiver<Chunk>> {
    let now = clock.now();
    let faults = sys::serial_faults(&port).ok();
    let reader = UartReader { port, clock: clock.clone(), faults, complete: now, dropped: 0 };
    Receiver::spawn(name, reader, RING_CHUNKS, scheduling, Vec::new(), now)
}

struct UartReader {
    port: OwnedFd,
    clock: Clock,
    /// This is `None` if the driver does not count faults.
    faults: Option<[u32; 2]>,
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
        if let Some(known) = self.faults {
            let counts = sys::serial_faults(&self.port).unwrap_or(known);
            self.faults = Some(counts);
            for (index, cause) in
                [GapCause::UartOverrun, GapCause::UartError].into_iter().enumerate()
            {
                if counts[index] != known[index] {
                    // The driver counts events, and one can cost many bytes.
                    self.report(feed, cause, None);
                }
            }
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
