//! What a run's task and the calls about that run both know.

use std::sync::Arc;

use parking_lot::Mutex;
use rigd_api::ops::{ActiveRun, LeaseToken};
use rigd_api::runs::{RunId, RunStatus};
use rigd_suite::bench::Stop;
use tokio::sync::{mpsc, watch};

use super::calls::Calls;
use super::python::Handover;
use super::reported::Report;
use crate::control::lease::Leases;
use crate::hw::Setup;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Declarative,
    /// rigd runs it, and hands its Python tests to the client.
    WithPython,
    /// The client runs it, and reports each test.
    Reported,
}

struct Hold {
    token: LeaseToken,
    /// Whether the run has to release it.
    is_own: bool,
}

#[derive(Default)]
pub struct State {
    pub has_started: bool,
    /// The test, or what the run is doing or waiting for.
    pub current: String,
    pub results: u64,
    /// What it is to end as, before its time, and why.
    pub ending: Option<(RunStatus, String)>,
    /// Why it may drive nothing more.
    lost: Option<String>,
    /// Its end is in the history.
    pub is_over: bool,
}

impl State {
    fn stop(&self, cancellable: bool) -> Option<Stop> {
        let cancelled = (cancellable && self.ending.is_some()).then_some(Stop::Cancelled);
        self.lost.clone().map(Stop::Lost).or(cancelled)
    }
}

pub struct Active {
    pub id: RunId,
    pub kind: Kind,
    suite_name: String,
    pub planned: Option<u64>,
    pub state: watch::Sender<State>,
    hold: Mutex<Option<Hold>>,
    /// The rig with the DBCs of the suite that is running, if it has its own.
    pub own_setup: Mutex<Option<Arc<Setup>>>,
    /// While the client runs a test.
    pub calls: Mutex<Option<Calls>>,
    pub handover: Handover,
    /// The way to the task of a reported run.
    pub reports: Option<mpsc::Sender<Report>>,
}

impl Active {
    pub fn new(
        id: RunId,
        suite_name: String,
        kind: Kind,
        planned: Option<u64>,
        borrowed: Option<LeaseToken>,
    ) -> Self {
        let hold = Mutex::new(borrowed.map(|token| Hold { token, is_own: false }));
        let state = State { current: "waiting for the rig".to_owned(), ..State::default() };
        let (state, (own_setup, calls, handover)) = (watch::Sender::new(state), Default::default());
        Self {
            id,
            kind,
            suite_name,
            planned,
            state,
            hold,
            own_setup,
            calls,
            handover,
            reports: None,
        }
    }

    pub fn status(&self) -> ActiveRun {
        let state = self.state.borrow();
        ActiveRun {
            run_id: self.id,
            suite_name: self.suite_name.clone(),
            status: if state.has_started { RunStatus::Running } else { RunStatus::Queued },
            current: state.current.clone(),
        }
    }

    pub fn is_now(&self, doing: impl Into<String>) {
        self.state.send_modify(|state| state.current = doing.into());
    }

    pub fn token(&self) -> Option<LeaseToken> {
        self.hold.lock().as_ref().map(|hold| hold.token.clone())
    }

    pub fn is_under(&self, token: &LeaseToken) -> bool {
        self.hold.lock().as_ref().is_some_and(|hold| hold.token == *token)
    }

    pub fn own_lease(&self, token: LeaseToken) {
        *self.hold.lock() = Some(Hold { token, is_own: true });
    }

    pub fn releases_lease(&self) -> bool {
        self.hold.lock().as_ref().is_some_and(|hold| hold.is_own)
    }

    /// Returns the lease if it is the run's to release.
    pub fn let_go(&self) -> Option<LeaseToken> {
        self.hold.lock().take().filter(|hold| hold.is_own).map(|hold| hold.token)
    }

    /// Ends it after the teardown of the test under way. The first reason stands.
    pub fn end(&self, status: RunStatus, why: &str) {
        self.state.send_modify(|state| {
            state.ending.get_or_insert_with(|| (status, why.to_owned()));
        });
    }

    /// Ends it with nothing more driven.
    pub fn abort(&self, why: &str) {
        self.end(RunStatus::Aborted, why);
        self.state.send_modify(|state| {
            state.lost.get_or_insert_with(|| why.to_owned());
        });
    }

    pub fn has_lost_the_rig(&self) -> bool {
        self.stop(false).is_some()
    }

    /// A teardown is not `cancellable`.
    pub fn stop(&self, cancellable: bool) -> Option<Stop> {
        self.state.borrow().stop(cancellable)
    }

    /// Waits for [`Self::stop`].
    pub async fn stopped(&self, cancellable: bool) -> Stop {
        self.until(|state| state.stop(cancellable).is_some()).await;
        self.stop(cancellable).expect("a stop is never taken back")
    }

    pub async fn over(&self) {
        self.until(|state| state.is_over).await;
    }

    pub async fn until(&self, condition: impl FnMut(&State) -> bool) {
        drop(self.state.subscribe().wait_for(condition).await);
    }

    /// Runs `work` to its end, and aborts the run if the lease ends first.
    pub async fn while_leased<T>(
        &self,
        leases: &Leases,
        token: &LeaseToken,
        work: impl Future<Output = T>,
    ) -> T {
        let watching = async {
            self.abort(&format!("its lease {}", leases.end_of(token).await));
            std::future::pending().await
        };
        // The run must know first, or it would judge what the safe state does to the device.
        tokio::select! {
            biased;
            never = watching => never,
            outcome = work => outcome,
        }
    }
}
