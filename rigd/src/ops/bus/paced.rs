//! Sending frames on absolute deadlines from a thread, and seeing each of them on the timeline.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use rigd_api::stream::Start;
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_bench::{EventReader, TimelineView};
use rigd_bus::echoes::{self, Acknowledgement, Counts, Echoes, Stall};
use rigd_frames::{Body, CanFrame, Event, MonoTime, Name, Origin};
use rt_core::Clock;
use tokio_util::sync::CancellationToken;

use crate::hw::Bus;

/// How often the timeline is looked at.
pub const LOOK: Duration = Duration::from_millis(20);
/// The thread looks this often at whether it is to stop.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

struct State {
    echoes: Echoes,
    stopped: bool,
    /// How the thread ended.
    outcome: Option<Result<(), Failure>>,
}

impl State {
    fn is_delivered(&self, acknowledgement: Acknowledgement) -> bool {
        let none_seen = self.echoes.counts.seen == 0;
        self.echoes.is_empty() && (none_seen || acknowledgement == Acknowledgement::Given)
    }
}

type Shared = Arc<(Mutex<State>, Condvar)>;

/// The side that the sending thread holds.
pub struct Pacer {
    shared: Shared,
    bus: Arc<Bus>,
    clock: Clock,
    stop: CancellationToken,
    start: Option<MonoTime>,
}

impl Pacer {
    /// Sends `frame` at `time` after the first call. Returns false once sending is to stop.
    pub fn send(&mut self, time: Duration, frame: &CanFrame) -> Result<bool, Failure> {
        let due = *self.start.get_or_insert_with(|| self.clock.now()) + time;
        let (state, stopping) = &*self.shared;
        let mut state = state.lock();
        while !state.stopped && !self.stop.is_cancelled() {
            let try_send = |frame: &CanFrame| self.bus.driver.try_send(frame);
            let Some(pause) = state.echoes.pace(self.clock.now(), due, frame, try_send)? else {
                // A log that is far behind never waits, and must not keep the daemon out.
                MutexGuard::unlock_fair(state);
                return Ok(true);
            };
            stopping.wait_for(&mut state, pause.min(LONGEST_PAUSE));
        }
        Ok(false)
    }
}

/// No frame is queued after this is dropped.
pub struct Paced<'a> {
    shared: Shared,
    name: &'a Name,
    bus: &'a Bus,
    timeline: &'a dyn TimelineView,
    reader: Box<dyn EventReader + 'a>,
}

/// What a look at the timeline has found.
pub struct Looked {
    /// All that happened before this has been seen.
    pub until: MonoTime,
    /// Whether the last frame has been sent and seen.
    pub done: bool,
}

impl<'a> Paced<'a> {
    pub async fn start(
        timeline: &'a dyn TimelineView,
        clock: Clock,
        (name, bus): (&'a Name, &'a Arc<Bus>),
        max_late: Duration,
        stop: CancellationToken,
        feed: impl FnOnce(&mut Pacer) -> Result<(), Failure> + Send + 'static,
    ) -> Result<Self, Failure> {
        let reader = timeline.reader(Start::Now, timeline.end()).await?;
        // What befell an earlier call is no news to this one.
        bus.driver.take_send_failure();
        let timeout = bus.driver.send_timeout().unwrap_or(echoes::DEFAULT_TIMEOUT);
        let mut echoes = Echoes::new(timeout);
        echoes.max_late = max_late;
        let state = State { echoes, stopped: false, outcome: None };
        let shared = Arc::new((Mutex::new(state), Condvar::new()));
        let mut pacer =
            Pacer { shared: Arc::clone(&shared), bus: Arc::clone(bus), clock, stop, start: None };
        let thread = thread::Builder::new().name("pacer".into()).spawn(move || {
            let outcome = feed(&mut pacer);
            pacer.shared.0.lock().outcome = Some(outcome);
        });
        thread.map_err(|cause| {
            Failure::new(
                ErrorType::TooManyJobs,
                format!("cannot start a thread to send on {name}: {cause}"),
                "rig_status lists the jobs, and job_stop ends them",
            )
        })?;
        Ok(Self { shared, name, bus, timeline, reader })
    }

    /// Shows `visit` what the bus has carried since the last look, and which frames were ours.
    pub async fn look(&mut self, mut visit: impl FnMut(&Event, bool)) -> Result<Looked, Failure> {
        // The time is read first, so that a stall of our own is not blamed on the bus.
        let until = self.timeline.now();
        let end = self.timeline.settle_sources(std::slice::from_ref(self.name)).await?;
        while let Some(batch) = self.reader.next(end).await? {
            for event in batch.iter().filter(|event| event.concerns(self.name)) {
                let echoes = || MutexGuard::map(self.shared.0.lock(), |state| &mut state.echoes);
                if let Body::Gap(gap) = &event.body {
                    echoes().give_up_until(gap.to.unwrap_or(gap.from));
                }
                let ours = matches!(&event.body,
                    Body::Can { frame, origin: Origin::Rig } if echoes().saw(event.time, frame));
                visit(event, ours);
            }
        }
        let looked = self.progress(until);
        if looked.is_err() {
            // Whoever is told of the failure may switch the device on next.
            self.stop();
            let _ = self.bus.driver.withdraw_all().await;
        }
        looked
    }

    fn progress(&self, until: MonoTime) -> Result<Looked, Failure> {
        let mut state = self.shared.0.lock();
        let sent_all = state.outcome.clone().transpose()?.is_some();
        let acknowledgement = self.bus.driver.acknowledgement(state.echoes.last_seen());
        let done = sent_all && state.is_delivered(acknowledgement);
        self.bus.driver.take_send_failure().filter(|_| !done).map_or(Ok(()), Err)?;
        state.echoes.give_up_overtaken(until);
        match state.echoes.stall_with(until, acknowledgement).filter(|_| !done) {
            Some(stall) => Err(self.stalled(stall, Span(state.echoes.timeout))),
            None => Ok(Looked { until, done }),
        }
    }

    fn stalled(&self, stall: Stall, waited: Span) -> Failure {
        let name = self.name;
        let summary = match stall {
            Stall::QueueFull => format!("the send queue of {name} stayed full for {waited}"),
            Stall::Unconfirmed => {
                format!("what was queued on {name} was not confirmed within {waited}")
            }
        };
        stall.failure(summary, self.bus.driver.link())
    }

    pub fn counts(&self) -> Counts {
        self.shared.0.lock().echoes.counts
    }

    pub fn stop(&self) {
        let mut state = self.shared.0.lock();
        let acknowledgement = self.bus.driver.acknowledgement(state.echoes.last_seen());
        if !std::mem::replace(&mut state.stopped, true) && !state.is_delivered(acknowledgement) {
            self.bus.driver.withdraw();
        }
        self.shared.1.notify_all();
    }

    /// Stops, and counts what is still on its way as unconfirmed.
    pub fn close(self) -> Counts {
        self.stop();
        self.shared.0.lock().echoes.close()
    }
}

impl Drop for Paced<'_> {
    fn drop(&mut self) {
        self.stop();
    }
}

/// A failure that also tells how far the call got.
pub fn with_report(failure: Failure, summary: &str, report: &impl serde::Serialize) -> Failure {
    Failure { summary: format!("{}: {summary}", failure.summary), ..failure }.with_details(report)
}
