//! The task of one trigger of the rig file: it watches, and keeps a window at each firing.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rigd_api::ops::Problem;
use rigd_base::Failure;
use rigd_frames::{MonoTime, Name, Seq};
use rigd_judge::trigger::{Firing, GapCount};
use rigd_rigfile::condition::{Condition, Term, TermKind};
use rigd_rigfile::{RigFile, TriggerConfig};
use rigd_timeline::{Query, StartAt};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::watcher::Watcher;
use super::window::Window;
use super::{Plan, Triggers};

/// How soon on a silent rig it is noticed that a window is over, or that a port has fallen quiet.
const TURN: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Watch,
    /// Watch no further than this, but see an open window through.
    RetireAt(Seq),
}

#[derive(Clone, Default)]
pub struct Progress {
    pub fired: u64,
    pub held_off: u64,
    pub gaps: u64,
    pub problem: Option<Problem>,
}

/// Whether `when` looks for the same thing under both files.
pub fn same_meaning(when: &str, file: &RigFile, earlier: &RigFile) -> bool {
    let Ok((now, before)) =
        Condition::parse(when, file).and_then(|now| Ok((now, Condition::parse(when, earlier)?)))
    else {
        return false;
    };
    now.resources() == before.resources()
        && now.terms.iter().all(|Term { resource: bus, kind, .. }| {
            let TermKind::Signal(signal) = kind else {
                return file.sampled(bus) == earlier.sampled(bus);
            };
            let message = signal.reader.message();
            file.catalog.of(bus) == earlier.catalog.of(bus)
                && file.protection(bus, message) == earlier.protection(bus, message)
        })
}

pub(super) async fn run(
    triggers: Arc<Triggers>,
    Plan { file, from }: Plan,
    name: Name,
    orders: watch::Receiver<Order>,
    progress: Arc<Mutex<Progress>>,
) {
    let (timeline, config) = (&triggers.hw.timeline, &file.trigger[&name]);
    let mut keeper = Keeper {
        triggers: &triggers,
        name: &name,
        config,
        progress,
        gaps: GapCount::default(),
        window: None,
        rearmed: None,
    };
    let watcher = async {
        let condition = Watcher::condition(&config.when, &file).await?;
        let reader = timeline.reader(Query::new(StartAt::Cursor(from), from), None).await?;
        Ok(Watcher::new(timeline, reader, condition))
    };
    match watcher.await {
        Ok(watcher) => keeper.serve(watcher, &orders).await,
        Err(failure) => keeper.report(&failure),
    }
}

struct Keeper<'a> {
    triggers: &'a Triggers,
    name: &'a Name,
    config: &'a TriggerConfig,
    progress: Arc<Mutex<Progress>>,
    gaps: GapCount,
    window: Option<Window<'a>>,
    /// A firing up to this time begins no capture.
    rearmed: Option<MonoTime>,
}

impl Keeper<'_> {
    async fn serve(&mut self, mut watcher: Watcher<'_>, orders: &watch::Receiver<Order>) {
        let timeline = &self.triggers.hw.timeline;
        if let Err(failure) = self.triggers.store.trim(self.name, self.config.max_size).await {
            self.report(&failure);
        }
        loop {
            let (order, stopping) = (*orders.borrow(), self.is_stopping());
            let (end, complete) = timeline.extent();
            let watched = match order {
                Order::Watch => self.watch(&mut watcher, end, complete, stopping).await,
                Order::RetireAt(last) => self.watch(&mut watcher, last, MonoTime::MIN, true).await,
            };
            self.write_window(stopping).await;
            if let Err(failure) = &watched {
                self.report(failure);
            }
            if stopping || (order != Order::Watch && self.window.is_none()) {
                return;
            } else if watched.is_err() {
                sleep(RETRY).await;
            }
            let _ = timeout(TURN, timeline.grown_past(end)).await;
        }
    }

    fn is_stopping(&self) -> bool {
        self.triggers.plan.borrow().is_none()
    }

    async fn watch(
        &mut self,
        watcher: &mut Watcher<'_>,
        end: Seq,
        complete: MonoTime,
        is_last: bool,
    ) -> Result<(), Failure> {
        loop {
            let seen = watcher.step(end, complete, is_last).await?;
            let gaps = seen.gaps.iter().filter(|gap| self.gaps.is_new(gap)).count();
            self.progress.lock().gaps += gaps as u64;
            for firing in seen.firings {
                self.fire(firing).await;
            }
            if seen.caught_up {
                return Ok(());
            }
        }
    }

    async fn fire(&mut self, firing: Firing) {
        self.progress.lock().fired += 1;
        if self.rearmed.is_some_and(|rearmed| firing.time <= rearmed) {
            self.progress.lock().held_off += 1;
            return;
        }
        self.rearmed = Some(firing.time + self.config.post.max(self.config.holdoff).0);
        self.write_window(true).await;
        log::info!("trigger {} fired: {}", self.name, firing.on);
        match Window::open(self.triggers, self.name, self.config, &firing).await {
            Ok(window) => self.window = Some(window),
            Err(failure) => self.report(&failure),
        }
    }

    /// Writes what has come of the open window, and closes it if it is over or this is the `last` time.
    async fn write_window(&mut self, last: bool) {
        let Some(window) = self.window.take() else { return };
        match window.advance(last).await {
            Ok(Some(window)) => self.window = Some(window),
            Ok(None) => self.progress.lock().problem = None,
            Err(failure) => self.report(&failure),
        }
    }

    fn report(&self, failure: &Failure) {
        let what = format!("trigger {}: {}", self.name, failure.summary);
        let problem = Problem { what, remedy: failure.likely_causes.join("; ") };
        if self.progress.lock().problem.replace(problem.clone()).is_none() {
            log::error!("{}; {}", problem.what, problem.remedy);
            let failure = Failure { summary: problem.what, ..failure.clone() };
            self.triggers.last_error.set(&failure, None, self.triggers.hw.timeline.end());
        }
    }
}
