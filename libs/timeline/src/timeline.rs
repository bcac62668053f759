//! The handle on a running timeline.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::Mutex;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Body, Event, Gap, GapCause, MonoTime, Name, Seq};
use rt_core::Clock;
use tokio::sync::{oneshot, watch};

use crate::archive::Archive;
use crate::disk::Disk;
use crate::ledger::LedgerFile;
use crate::memory::Memory;
use crate::pump::{Note, Order, Pump, Settling};
use crate::source::{Arrival, Source};
use crate::tally::Tally;

/// How long a receive thread may fail to report before reads give up on it.
const STALL: Duration = Duration::from_secs(5);

/// The way onto the timeline for what happens outside any source.
#[derive(Clone)]
pub struct Notes {
    pub clock: Clock,
    end: watch::Receiver<Seq>,
    /// The standard channel goes to sleep at once. Crossbeam's would spin and yield before each turn.
    orders: mpsc::Sender<Order>,
}

impl Notes {
    /// Adds an event of the present moment. The future gives its position, and need not be awaited.
    pub fn note(&self, resource: Name, body: Body) -> impl Future<Output = Seq> + use<> {
        let (done, noted) = oneshot::channel();
        let arrival = Arrival { time: self.clock.now(), body };
        let _ = self.orders.send(Order::Note(Note { resource, arrival, done: Some(done) }));
        let end = self.end.clone();
        async move { noted.await.unwrap_or_else(|_| *end.borrow()) }
    }
}

pub struct Timeline {
    /// This tells one state folder's timeline from another's, in which its cursors mean nothing.
    pub id: u64,
    pub clock: Clock,
    pub notes: Notes,
    pub started: MonoTime,
    /// When the last daemon is last known to have recorded. It is `None` at the very first start.
    pub down_since: Option<MonoTime>,
    pub disk: Arc<Disk>,
    pub(crate) boot_id: String,
    pub(crate) archive: Arc<Archive>,
    memory: Arc<Mutex<Memory>>,
    pump: Mutex<Option<JoinHandle<()>>>,
}

impl Timeline {
    /// Goes on from the ledger and from the segments in the folder `recordings`. The pump's thread
    /// calls `log_gap` for each outage of a source, and for its other gaps at most once a second.
    pub fn start(
        ledger: LedgerFile,
        recordings: PathBuf,
        memory_bytes: u64,
        log_gap: fn(&Event, &Gap),
    ) -> io::Result<Self> {
        let archive = Arc::new(Archive::open(recordings));
        let disk = Arc::clone(&ledger.disk);
        let ledger = ledger.resume(archive.last_event().as_ref());
        let memory = Arc::new(Mutex::new(Memory::new(ledger.first_seq, memory_bytes)));
        let (announce, end) = watch::channel(ledger.first_seq);
        let (orders, received) = mpsc::channel();
        let timeline = Self {
            id: ledger.timeline,
            clock: ledger.clock.clone(),
            notes: Notes { clock: ledger.clock.clone(), end, orders },
            started: ledger.clock.now(),
            down_since: ledger.down_since,
            disk,
            boot_id: ledger.boot_id.clone(),
            archive,
            memory: Arc::clone(&memory),
            pump: Mutex::default(),
        };
        let pump = Pump::new(ledger, memory, announce, log_gap);
        let thread =
            thread::Builder::new().name("pump".into()).spawn(move || pump.run(&received))?;
        *timeline.pump.lock() = Some(thread);
        Ok(timeline)
    }

    pub const fn memory(&self) -> &Arc<Mutex<Memory>> {
        &self.memory
    }

    /// The position that the next event will get.
    pub fn end(&self) -> Seq {
        *self.notes.end.borrow()
    }

    /// Returns the end, and the time before which everything lies before that end.
    pub fn extent(&self) -> (Seq, MonoTime) {
        let memory = self.memory.lock();
        (memory.end(), memory.complete)
    }

    pub fn attach(&self, resource: Name, source: Box<dyn Source>, tally: Tally) {
        self.order(Order::Attach { resource, source, tally });
    }

    /// Returns once the source has let go of its device.
    pub async fn detach(&self, resource: Name) {
        let (done, detached) = oneshot::channel();
        self.order(Order::Detach { resource, done });
        let _ = detached.await;
    }

    /// Says that `resource` was not being recorded from `from` until now.
    pub async fn note_downtime(&self, resource: Name, from: MonoTime) {
        let gap = Gap { cause: GapCause::DaemonDown, from, to: Some(self.clock.now()), lost: None };
        self.notes.note(resource, Body::Gap(gap)).await;
    }

    /// Waits until all that has arrived by now is on the timeline, and returns its end.
    pub async fn settle(&self) -> Result<Seq, Failure> {
        self.settle_sources(&[]).await
    }

    /// As [`Self::settle`], and each of `sources` has also answered for the present or has a gap.
    pub async fn settle_sources(&self, sources: &[Name]) -> Result<Seq, Failure> {
        let (done, settled) = oneshot::channel();
        let (time, sources) = (self.clock.now(), sources.to_vec());
        self.order(Order::Settle(Settling { time, sources, done }));
        match tokio::time::timeout(STALL, settled).await {
            Ok(Ok(end)) => Ok(end),
            _ => Err(Failure::new(
                ErrorType::CaptureStalled,
                "capture has not caught up for 5 s, so the latest data is incomplete",
                "the bench computer is overloaded, or a driver hangs; see the kernel's log",
            )),
        }
    }

    /// Waits for an event at or after `cursor`.
    pub async fn grown_past(&self, cursor: Seq) {
        if self.notes.end.clone().wait_for(|&end| end > cursor).await.is_err() {
            std::future::pending().await
        }
    }

    /// The opening events of the outages that have not ended.
    pub fn open_gaps(&self) -> Vec<Event> {
        self.memory.lock().open_gaps.clone()
    }

    /// Finishes every source. When this returns, the timeline is final.
    pub fn stop(&self) {
        self.order(Order::Stop);
        if let Some(pump) = self.pump.lock().take() {
            let _ = pump.join();
        }
    }

    fn order(&self, order: Order) {
        // Once the pump has stopped, whoever waits for an answer sees its sender dropped.
        let _ = self.notes.orders.send(order);
    }
}
