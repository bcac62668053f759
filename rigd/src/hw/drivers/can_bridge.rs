//! A CAN bus behind a bridge program. Frames are stamped when the bridge hands them over.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::Mutex;
use rigd_api::ops::{BusLink, BusSight, BusState, Confirmation, ErrorsSeen, Problem, Timestamps};
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Body, CanFrame, Gap, GapCause, MonoTime, Origin};
use rigd_rigfile::{CanConfig, PROGRAM_TIMEOUT};
use rigd_timeline::gaps::Outage;
use rigd_timeline::{Arrival, Arrivals, Poll, Source};
use serde_json::json;
use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until, timeout_at};

use super::{CanBus, DriverContext, Offer, Outlet, Receipt, SendCounts, configured_link};
use crate::hw::bridge::{self, Bridge, can};
use crate::hw::problem::log_change;
use crate::hw::retry::Retry;

/// How long one `read` may wait, which is also how long a frame to send may have to.
const POLL: Duration = Duration::from_millis(10);
const QUEUE_FRAMES: usize = 16;
/// A bridge that has not answered a `read` for this long may be losing frames.
const LATE: Duration = Duration::from_millis(500);
/// Frames that are handed over this late have timestamps that no verdict may rest on.
const MISTIMED: Duration = Duration::from_millis(200);

/// A cyclic frame has a receipt.
type Outgoing = (CanFrame, Option<Receipt>);

#[derive(Default)]
struct Shared {
    arrivals: Arrivals,
    outage: Outage,
    /// Why the bridge is not running.
    failure: Option<Failure>,
    send_failure: Option<Failure>,
    /// When the request was made that has not been answered.
    asked: Option<MonoTime>,
    /// When the latest `read` was asked that has been answered.
    answered: MonoTime,
    /// How many of the frames at the front of the queue are not to be sent.
    withdrawn: usize,
}

#[derive(Clone)]
struct Bus {
    link: BusLink,
    send_timeout: Duration,
    shared: Arc<Mutex<Shared>>,
    outgoing: mpsc::Sender<Outgoing>,
}

struct BridgeSource {
    shared: Arc<Mutex<Shared>>,
    stop: oneshot::Sender<()>,
    thread: JoinHandle<()>,
}

struct Runner {
    config: CanConfig,
    context: DriverContext,
    shared: Arc<Mutex<Shared>>,
    outgoing: mpsc::Receiver<Outgoing>,
    bridge: Option<Bridge>,
    /// This is dropped once the first attempt to start the bridge has ended.
    starting: Option<oneshot::Sender<()>>,
}

pub fn open(config: &CanConfig, context: DriverContext) -> (Box<dyn CanBus>, Box<dyn Source>) {
    let link = configured_link(config, config.wants_fd() == Some(true));
    // The protocol has no error frames, and no way to tell of a loss.
    let sees = BusSight {
        sends: Confirmation::Queue,
        errors: ErrorsSeen::None,
        overruns: false,
        timestamps: Timestamps::Rigd,
    };
    let link = BusLink { interface: config.interface.clone(), sees, ..link };
    let shared = Arc::<Mutex<Shared>>::default();
    let (queue, outgoing) = mpsc::channel(QUEUE_FRAMES);
    let (stop, stopped) = oneshot::channel();
    let (starting, started) = oneshot::channel();
    let send_timeout = config.timeout.unwrap_or(PROGRAM_TIMEOUT).0 + LATE;
    let runner = Runner {
        config: config.clone(),
        context,
        shared: Arc::clone(&shared),
        outgoing,
        bridge: None,
        starting: Some(starting),
    };
    // It has a runtime of its own because the daemon's has stopped by the time it is closed.
    let thread =
        thread::Builder::new().name("can-bridge".into()).spawn(move || runner.run_thread(stopped));
    let thread = thread.expect("cannot start a thread");
    let _ = started.blocking_recv();
    let bus = Bus { link, send_timeout, shared: Arc::clone(&shared), outgoing: queue };
    (Box::new(bus), Box::new(BridgeSource { shared, stop, thread }))
}

impl Runner {
    /// A runtime needs descriptors. While there are none, the bus is down.
    fn run_thread(mut self, mut stopped: oneshot::Receiver<()>) {
        while stopped.try_recv() == Err(oneshot::error::TryRecvError::Empty) {
            match tokio::runtime::Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => return runtime.block_on(self.run(stopped)),
                Err(error) => self.set_failure(Some(Failure::new(
                    rigd_base::ErrorType::BridgeStartFailed,
                    format!("the bridge of {} cannot be started: {error}", self.context.name),
                    "rigd is out of descriptors; it tries again",
                ))),
            }
            thread::sleep(std::time::Duration::from_secs(1));
        }
    }

    async fn run(mut self, stopped: oneshot::Receiver<()>) {
        tokio::select! {
            () = self.keep_running() => {}
            _ = stopped => {}
        }
        if let Some(bridge) = self.bridge {
            bridge.close().await;
        }
    }

    async fn keep_running(&mut self) {
        let mut retry = Retry::default();
        loop {
            let Err(failure) = self.start_and_serve().await;
            self.bridge = None;
            self.set_failure(Some(failure));
            // They would go out late, when nobody expects them any more.
            while self.outgoing.try_recv().is_ok() {}
            self.shared.lock().withdrawn = 0;
            sleep_until(retry.failed()).await;
        }
    }

    fn set_failure(&mut self, failure: Option<Failure>) {
        let shared = &mut *self.shared.lock();
        let [before, after] =
            [&shared.failure, &failure].map(|failure| failure.as_ref().map(Problem::from));
        log_change(&self.context.name, before.as_ref(), after.as_ref());
        let (cause, now) =
            (failure.as_ref().map(|_| GapCause::Unplugged), self.context.clock.now());
        shared.outage.set(cause, shared.asked.take().unwrap_or(now), now, &mut shared.arrivals);
        shared.send_failure.clone_from(&failure);
        (shared.failure, self.starting) = (failure, None);
    }

    async fn start_and_serve(&mut self) -> Result<std::convert::Infallible, Failure> {
        let (config, name) = (&self.config, &self.context.name);
        let settings = can::settings(config, name, POLL);
        let program = config.command.as_ref().expect("the rig file's check requires it");
        let timeout = config.timeout.unwrap_or(PROGRAM_TIMEOUT);
        self.bridge = Some(Bridge::open(name, program, timeout, settings).await?);
        self.set_failure(None);
        let mut next = None;
        loop {
            for _ in 0..QUEUE_FRAMES {
                let Some(frame) = next.take().or_else(|| self.outgoing.try_recv().ok()) else {
                    break;
                };
                self.send(frame).await?;
            }
            let wait = if self.outgoing.is_empty() { POLL } else { Duration::ZERO };
            let until = Instant::now() + wait;
            // Some bridges answer at once, whatever they are told about waiting.
            if self.read(wait).await? == 0 {
                match timeout_at(until, self.outgoing.recv()).await {
                    Ok(None) => sleep_until(until).await,
                    Ok(frame) => next = frame,
                    Err(_) => {}
                }
            }
        }
    }

    /// Notes that a request is under way, so that a bridge which hangs in it is noticed.
    fn ask(&mut self) -> &mut Bridge {
        self.shared.lock().asked.get_or_insert(self.context.clock.now());
        self.bridge.as_mut().expect("it is running")
    }

    async fn send(&mut self, (frame, receipt): Outgoing) -> Result<(), Failure> {
        if let withdrawn @ 1.. = &mut self.shared.lock().withdrawn {
            *withdrawn -= 1;
            return Ok(());
        }
        let outcome = self.ask().call("send", json!({"frame": can::frame_to_json(&frame)})).await;
        let mut shared = self.shared.lock();
        match outcome {
            Ok(_) => {
                let body = Body::Can { frame, origin: Origin::Rig };
                shared.arrivals.push_back(Arrival { time: self.context.clock.now(), body });
                if let Some(receipt) = receipt {
                    receipt.went_out();
                }
            }
            Err(failure) if bridge::is_fatal(&failure) => return Err(failure),
            Err(declined) => {
                shared.send_failure = Some(declined);
                while self.outgoing.try_recv().is_ok() {}
                shared.withdrawn = 0;
            }
        }
        Ok(())
    }

    /// Returns how many frames came.
    async fn read(&mut self, wait: Duration) -> Result<usize, Failure> {
        let frames = can::read(self.ask(), wait).await?;
        let shared = &mut *self.shared.lock();
        let time = self.context.clock.now();
        let from = shared.asked.take().unwrap_or(time);
        shared.answered = from;
        if time.since(from) > MISTIMED && !frames.is_empty() && !shared.outage.is_open() {
            let gap = Gap { cause: GapCause::BridgeLate, from, to: Some(time), lost: None };
            shared.arrivals.push_back(Arrival::of_gap(gap));
        }
        let mut lost = frames.len() as u64;
        for frame in frames.iter().filter_map(can::frame_from_json) {
            let body = Body::Can { frame, origin: Origin::Device };
            shared.arrivals.push_back(Arrival { time, body });
            lost -= 1;
        }
        if lost > 0 {
            let gap = Gap { cause: GapCause::BadFrame, from, to: Some(time), lost: Some(lost) };
            shared.arrivals.push_back(Arrival::of_gap(gap));
        }
        shared.outage.set(None, time, time, &mut shared.arrivals);
        Ok(frames.len())
    }
}

impl CanBus for Bus {
    fn link(&self) -> BusLink {
        let problem = self.shared.lock().failure.as_ref().map(Problem::from);
        let state = if problem.is_some() { BusState::Absent } else { BusState::Up };
        BusLink { state, problem, ..self.link.clone() }
    }

    fn try_send(&self, frame: &CanFrame) -> Result<bool, Failure> {
        self.shared.lock().failure.clone().map_or(Ok(()), Err)?;
        match self.outgoing.try_send((*frame, None)) {
            Ok(()) => Ok(true),
            Err(TrySendError::Full(_)) => Ok(false),
            Err(TrySendError::Closed(_)) => Err(Failure::new(
                ErrorType::BusUnavailable,
                "the bus's bridge has been closed",
                "the rig file was reloaded; call again",
            )),
        }
    }

    fn outlet(&self) -> Box<dyn Outlet> {
        Box::new(self.clone())
    }

    fn take_send_failure(&self) -> Option<Failure> {
        self.shared.lock().send_failure.take()
    }

    fn withdraw(&self) {
        self.shared.lock().withdrawn = QUEUE_FRAMES - self.outgoing.capacity();
    }

    fn send_timeout(&self) -> Option<Duration> {
        Some(self.send_timeout)
    }
}

impl Outlet for Bus {
    fn offer(&mut self, frame: &CanFrame, counts: &Arc<SendCounts>) -> Offer {
        if self.shared.lock().failure.is_some() {
            return Offer::Refused;
        }
        match self.outgoing.try_reserve() {
            Ok(place) => {
                place.send((*frame, Some(Receipt::new(counts))));
                Offer::Taken
            }
            Err(TrySendError::Full(())) => Offer::QueueFull,
            Err(TrySendError::Closed(())) => Offer::Refused,
        }
    }
}

impl Source for BridgeSource {
    fn poll(&mut self, Poll { now, .. }: Poll, arrivals: &mut Arrivals) -> MonoTime {
        let shared = &mut *self.shared.lock();
        // Long before its timeout, a bridge that hangs must not pass for a silent bus.
        if let Some(asked) = shared.asked.filter(|&asked| now.since(asked) > LATE) {
            shared.outage.set(Some(GapCause::Unplugged), asked, now, &mut shared.arrivals);
        }
        arrivals.append(&mut shared.arrivals);
        now
    }

    fn answered(&self) -> MonoTime {
        let shared = self.shared.lock();
        if shared.outage.is_open() { MonoTime::MAX } else { shared.answered }
    }

    fn finish(self: Box<Self>, now: MonoTime, arrivals: &mut Arrivals) {
        let _ = self.stop.send(());
        let _ = self.thread.join();
        let shared = &mut *self.shared.lock();
        shared.outage.set(None, now, now, &mut shared.arrivals);
        arrivals.append(&mut shared.arrivals);
    }
}
