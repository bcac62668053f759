//! The one history of the rig. Sources feed it through the pump; readers hold cursors into it.

mod memory;
mod pump;
mod reader;
mod tally;

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::Mutex;
use rigd_api::stream::TimelineId;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Body, Event, Gap, GapCause, MonoTime, Name, Seq};
use rt_core::Clock;
use tokio::sync::{oneshot, watch};

pub use self::memory::{Block, Memory};
use self::pump::{Order, Pump};
pub(crate) use self::reader::not_kept;
pub use self::reader::{Batch, Reader};
pub use self::tally::{Counts, Tally};
use crate::recorder::Archive;
use crate::state::Ledger;

/// How long a receive thread may fail to report before reads give up on it.
const STALL: Duration = Duration::from_secs(5);

/// An event before it has a position.
pub struct Arrival {
    pub time: MonoTime,
    pub body: Body,
}

/// What a source has delivered and the pump has not yet merged, in order of time.
pub type Arrivals = VecDeque<Arrival>;

#[derive(Clone, Copy, Debug)]
pub struct Poll {
    pub now: MonoTime,
    /// Whether a caller is waiting to know about everything up to now.
    pub urgent: bool,
}

/// The receiving side of a bus or port. It is polled on the pump's thread, and must not block.
pub trait Source: Send {
    /// Adds what has arrived. Returns the time before which nothing more will be added.
    fn poll(&mut self, poll: Poll, arrivals: &mut Arrivals) -> MonoTime;

    /// Lets go of the device, and adds all that had arrived.
    fn finish(self: Box<Self>, now: MonoTime, arrivals: &mut Arrivals);
}

/// The way onto the timeline for what happens outside any source.
#[derive(Clone)]
pub struct Notes {
    pub clock: Clock,
    end: watch::Receiver<Seq>,
    orders: crossbeam_channel::Sender<Order>,
}

impl Notes {
    /// Adds an event of the present moment. The future gives its position, and need not be awaited.
    pub fn note(&self, resource: Name, body: Body) -> impl Future<Output = Seq> + use<> {
        let (done, noted) = oneshot::channel();
        let arrival = Arrival { time: self.clock.now(), body };
        let _ = self.orders.send(Order::Note { resource, arrival, done });
        let end = self.end.clone();
        async move { noted.await.unwrap_or_else(|_| *end.borrow()) }
    }
}

pub struct Timeline {
    pub id: TimelineId,
    pub clock: Clock,
    pub notes: Notes,
    memory: Arc<Mutex<Memory>>,
    archive: Arc<Archive>,
    end: watch::Receiver<Seq>,
    orders: crossbeam_channel::Sender<Order>,
    pump: Mutex<Option<JoinHandle<()>>>,
}

impl Timeline {
    pub fn start(
        ledger: Ledger,
        memory_bytes: u64,
        archive: Arc<Archive>,
    ) -> std::io::Result<Self> {
        let (id, clock) = (ledger.timeline, ledger.clock.clone());
        let memory = Arc::new(Mutex::new(Memory::new(ledger.first_seq, memory_bytes)));
        let (announce, end) = watch::channel(ledger.first_seq);
        let (orders, received) = crossbeam_channel::unbounded();
        let pump = Pump::new(ledger, Arc::clone(&memory), announce);
        let pump = thread::Builder::new().name("pump".into()).spawn(move || pump.run(&received))?;
        let notes = Notes { clock: clock.clone(), end: end.clone(), orders: orders.clone() };
        Ok(Self { id, clock, notes, memory, archive, end, orders, pump: Mutex::new(Some(pump)) })
    }

    pub const fn memory(&self) -> &Arc<Mutex<Memory>> {
        &self.memory
    }

    /// The position that the next event will get.
    pub fn end(&self) -> Seq {
        *self.end.borrow()
    }

    /// Its end, and the time before which everything lies before that end.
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

    /// As [`Notes::note`].
    pub fn note(&self, resource: Name, body: Body) -> impl Future<Output = Seq> + use<> {
        self.notes.note(resource, body)
    }

    /// Says that `resource` was not being recorded from `from` until now.
    pub fn note_downtime(
        &self,
        resource: Name,
        from: MonoTime,
    ) -> impl Future<Output = Seq> + use<> {
        let to = Some(self.clock.now());
        self.note(resource, Body::Gap(Gap { cause: GapCause::DaemonDown, from, to, lost: None }))
    }

    /// Waits until all that has arrived by now is on the timeline, and returns its end.
    pub async fn settle(&self) -> Result<Seq, Failure> {
        let (done, settled) = oneshot::channel();
        self.order(Order::Settle { time: self.clock.now(), done });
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
        if self.end.clone().wait_for(|&end| end > cursor).await.is_err() {
            std::future::pending().await
        }
    }

    /// The opening events of the outages that have not ended.
    pub fn open_gaps(&self) -> Vec<Event> {
        self.memory.lock().open_gaps().to_vec()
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
        let _ = self.orders.send(order);
    }
}
