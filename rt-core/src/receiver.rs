//! A receive thread and the ring between it and its owner.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicI64, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sched::{CpuSet, sched_setaffinity};
use nix::sys::eventfd::{EfdFlags, EventFd};
use nix::unistd::Pid;
use rigd_frames::{Gap, MonoTime};
use ringbuf::traits::{Consumer, Observer, Producer, Split};
use ringbuf::{HeapCons, HeapProd, HeapRb};

use crate::sys;

/// The longest time between two turns of a thread that is working.
pub(crate) const LONGEST_PAUSE: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Record<T> {
    Data(MonoTime, T),
    Loss(Gap),
}

/// How a receive thread is to be scheduled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scheduling {
    pub cpu: Option<usize>,
    /// The thread's `SCHED_FIFO` priority.
    pub priority: Option<u8>,
}

/// Tuning that the system withheld. The thread runs without it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Priority(Errno),
    Pinning(Errno),
    MemoryLock(Errno),
    PacketRing(Errno),
    /// The socket's buffer holds only this many frames.
    Buffer(usize),
}

/// The thread's end of the ring.
pub(crate) struct Feed<T> {
    ring: HeapProd<Record<T>>,
    /// Records enter the ring many at a time, which costs a fraction of what each alone would.
    batch: Vec<Record<T>>,
}

impl<T: Copy> Feed<T> {
    const BATCH: usize = 64;

    fn new(ring: HeapProd<Record<T>>) -> Self {
        Self { ring, batch: Vec::with_capacity(Self::BATCH) }
    }

    pub fn room(&self) -> usize {
        self.ring.vacant_len() - self.batch.len()
    }

    /// The caller has checked [`Self::room`]: what does not fit must stay with the kernel, or be
    /// counted.
    #[inline(always)]
    pub fn push(&mut self, record: Record<T>) {
        self.batch.push(record);
        if self.batch.len() == Self::BATCH {
            self.flush();
        }
    }

    fn flush(&mut self) {
        let taken = self.ring.push_slice(&self.batch);
        assert!(taken == self.batch.len(), "a record was pushed into a full ring");
        self.batch.clear();
    }
}

pub(crate) struct Turn {
    /// Everything that arrived before this time is in the ring, or is reported there as lost.
    pub complete: MonoTime,
    /// Whether the kernel still holds data for which the ring had no room.
    pub behind: bool,
    pub pause: Duration,
    /// Whether data ends the pause.
    pub wake_on_data: bool,
}

pub(crate) trait Reader: AsFd + Send + 'static {
    type Item: Copy + Send + 'static;

    /// Moves what the kernel holds into the ring. `faulted` says that the descriptor polled as in
    /// error or hung up. An error ends the thread.
    fn turn(&mut self, feed: &mut Feed<Self::Item>, faulted: bool) -> Result<Turn, Errno>;
}

struct Shared {
    complete: AtomicI64,
    kick: EventFd,
    stopping: AtomicBool,
    failure: AtomicI32,
}

/// The owner's end. Dropping it stops the thread and discards what is in the ring.
pub struct Receiver<T> {
    ring: HeapCons<Record<T>>,
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
    refusals: Vec<Refusal>,
}

impl<T: Copy + Send + 'static> Receiver<T> {
    pub(crate) fn spawn(
        name: &str,
        reader: impl Reader<Item = T>,
        capacity: usize,
        scheduling: Scheduling,
        mut refusals: Vec<Refusal>,
        start: MonoTime,
    ) -> io::Result<Self> {
        let (mut producer, ring) = HeapRb::new(capacity).split();
        let locked = sys::lock_in_memory(producer.vacant_slices_mut().0);
        refusals.extend(locked.err().map(Refusal::MemoryLock));
        let shared = Arc::new(Shared {
            complete: AtomicI64::new(start.as_micros()),
            kick: EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK)?,
            stopping: AtomicBool::new(false),
            failure: AtomicI32::new(0),
        });
        let feed = Feed::new(producer);
        let (report, reported) = mpsc::channel();
        let thread = thread::Builder::new().name(format!("rx-{name}")).spawn({
            let shared = Arc::clone(&shared);
            move || {
                let _ = report.send(schedule_this_thread(scheduling));
                if let Err(errno) = run(reader, feed, &shared) {
                    shared.failure.store(errno as i32, Ordering::Release);
                }
            }
        })?;
        refusals.extend(reported.recv().unwrap_or_default());
        Ok(Self { ring, shared, thread: Some(thread), refusals })
    }

    /// Empties the ring into `take`. Returns the time up to which nothing more will come.
    pub fn drain(&mut self, take: impl FnMut(&[Record<T>])) -> MonoTime {
        let complete = self.shared.complete.load(Ordering::Acquire);
        let (older, newer) = self.ring.as_slices();
        let count = older.len() + newer.len();
        [older, newer].into_iter().for_each(take);
        self.ring.skip(count);
        MonoTime::from_micros(complete)
    }

    /// Stops the thread, and gives `take` all that had arrived.
    pub fn finish(mut self, mut take: impl FnMut(&[Record<T>])) {
        self.shared.stopping.store(true, Ordering::Release);
        while self.thread.as_ref().is_some_and(|thread| !thread.is_finished()) {
            self.drain(&mut take);
            self.hurry();
            thread::sleep(Duration::from_micros(200));
        }
        self.drain(take);
    }
}

impl<T> Receiver<T> {
    /// Makes the thread take a turn now.
    pub fn hurry(&self) {
        // It fails only if the counter is full, and then the thread is about to wake anyway.
        let _ = self.shared.kick.write(1);
    }

    pub fn refusals(&self) -> &[Refusal] {
        &self.refusals
    }

    /// Why the thread has ended, if it has.
    pub fn failure(&self) -> Option<Errno> {
        let code = self.shared.failure.load(Ordering::Acquire);
        (code != 0).then(|| Errno::from_raw(code))
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        self.shared.stopping.store(true, Ordering::Release);
        let Some(thread) = self.thread.take() else { return };
        while !thread.is_finished() {
            self.ring.clear();
            self.hurry();
            thread::sleep(Duration::from_micros(200));
        }
    }
}

pub(crate) fn schedule_this_thread(scheduling: Scheduling) -> Vec<Refusal> {
    let pin = |cpu| {
        let mut cpus = CpuSet::new();
        cpus.set(cpu)?;
        sched_setaffinity(Pid::from_raw(0), &cpus)
    };
    let pinning = scheduling.cpu.and_then(|cpu| pin(cpu).err());
    let priority = scheduling.priority.and_then(|priority| sys::set_fifo_priority(priority).err());
    pinning.map(Refusal::Pinning).into_iter().chain(priority.map(Refusal::Priority)).collect()
}

fn run<R: Reader>(mut reader: R, mut feed: Feed<R::Item>, shared: &Shared) -> Result<(), Errno> {
    // A flood must not keep a stopping thread alive. This many full rings outlast any backlog.
    let mut last_turns = 1024;
    let mut faulted = false;
    loop {
        let stopping = shared.stopping.load(Ordering::Acquire);
        let turn = reader.turn(&mut feed, faulted);
        feed.flush();
        let turn = turn?;
        shared.complete.fetch_max(turn.complete.as_micros(), Ordering::Release);
        if stopping {
            last_turns -= 1;
            if !turn.behind || last_turns == 0 {
                return Ok(());
            }
        }
        faulted = pause(reader.as_fd(), &shared.kick, &turn, faulted)?;
    }
}

/// Returns whether `device` is in error or hung up.
fn pause(
    device: BorrowedFd<'_>,
    kick: &EventFd,
    turn: &Turn,
    was_faulted: bool,
) -> Result<bool, Errno> {
    let wanted = if turn.wake_on_data { PollFlags::POLLIN } else { PollFlags::empty() };
    let mut polled = [PollFd::new(kick.as_fd(), PollFlags::POLLIN), PollFd::new(device, wanted)];
    // A fault cannot be masked, and one that lasts would spin a real-time thread.
    let watched = if was_faulted { 1 } else { 2 };
    match ppoll(&mut polled[..watched], Some(turn.pause.into()), None) {
        Ok(_) | Err(Errno::EINTR) => {}
        Err(errno) => return Err(errno),
    }
    if polled[0].any() == Some(true) {
        let _ = kick.read();
    }
    let faults = PollFlags::POLLERR | PollFlags::POLLHUP;
    Ok(polled[1].revents().is_some_and(|events| events.intersects(faults)))
}
