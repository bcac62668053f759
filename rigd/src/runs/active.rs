//! What a run's task and the calls about that run both know.

use std::sync::Arc;

use parking_lot::Mutex;
use rigd_api::ops::{
    ActiveRun, BeginTest, CloseRun, EndTest, HandedTest, LeaseToken, TestBegun, TestEnded,
};
use rigd_api::runs::{RunId, RunStatus};
use rigd_base::{ErrorType, Failure};
use rigd_suite::driven::Driven;
use rigd_suite::executor::Stop;
use tokio::sync::{mpsc, oneshot, watch};

use super::client_steps::ClientSteps;
use crate::control::lease::Leases;
use crate::gate::Principal;
use crate::hw::Setup;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Declarative,
    /// rigd runs it, and hands its Python tests to the client.
    WithPython,
    /// The client runs it, and reports each test.
    Reported,
}

pub type Answer<T> = oneshot::Sender<Result<T, Failure>>;

/// What the client of a reported run tells its task.
///
/// The run's task does the work, so that a client that goes away leaves nothing half done.
pub enum Report {
    Begin(Box<BeginTest>, Answer<TestBegun>),
    End(EndTest, Answer<TestEnded>),
    /// A retry is to leave in place what has been driven so far.
    KeepSetup(Answer<()>),
    Close(CloseRun),
}

/// The place where a run leaves a Python test for the client, and the client leaves its report.
#[derive(Default)]
pub struct Handover {
    /// Whether the client has asked for a test yet.
    pub has_asked: watch::Sender<bool>,
    /// The next test, until the client takes it.
    pub offered: watch::Sender<Option<HandedTest>>,
    /// The id of the test that the client has, and where its report goes.
    pub awaited: Mutex<Option<(String, oneshot::Sender<EndTest>)>>,
}

/// What is settled about a run before it has an id.
pub struct Terms {
    pub starter: Principal,
    pub kind: Kind,
    /// How many results there will be, if that is known.
    pub planned: Option<u64>,
    /// The lease of the caller, if the run borrows it.
    pub borrowed: Option<LeaseToken>,
    pub is_trial: bool,
    pub reports: Option<mpsc::Sender<Report>>,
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
    /// The status that the run is to end with before its time, and the reason.
    pub ending: Option<(RunStatus, String)>,
    /// The reason why the run may drive nothing more.
    lost: Option<String>,
    /// Whether the run's end is in the history.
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
    pub starter: Principal,
    pub kind: Kind,
    suite_name: String,
    pub planned: Option<u64>,
    pub state: watch::Sender<State>,
    hold: Mutex<Option<Hold>>,
    /// The rig with the DBCs of the suite that is running, if it has its own.
    pub own_setup: Mutex<Option<Arc<Setup>>>,
    /// The steps so far, while the client runs a test.
    pub client_steps: Mutex<Option<ClientSteps>>,
    /// What its steps and its client's calls have left in force.
    pub driven: Mutex<Driven>,
    pub handover: Handover,
    /// The way to the task of a reported run.
    pub reports: Option<mpsc::Sender<Report>>,
}

impl Active {
    pub fn new(id: RunId, suite_name: String, terms: Terms) -> Self {
        let Terms { starter, kind, planned, borrowed, reports, .. } = terms;
        let state = State { current: "waiting for the rig".to_owned(), ..State::default() };
        Self {
            id,
            starter,
            kind,
            suite_name,
            planned,
            state: watch::Sender::new(state),
            hold: Mutex::new(borrowed.map(|token| Hold { token, is_own: false })),
            own_setup: Mutex::default(),
            client_steps: Mutex::default(),
            driven: Mutex::default(),
            handover: Handover::default(),
            reports,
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

    pub fn set_current(&self, doing: impl Into<String>) {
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

    /// Ends the run after the teardown of the test under way. The first reason stands.
    pub fn end(&self, status: RunStatus, why: &str) {
        self.state.send_modify(|state| {
            state.ending.get_or_insert_with(|| (status, why.to_owned()));
        });
    }

    /// Ends the run with nothing more driven.
    pub fn abort(&self, why: &str) {
        self.end(RunStatus::Aborted, why);
        self.state.send_modify(|state| {
            state.lost.get_or_insert_with(|| why.to_owned());
        });
    }

    /// The refusal of what cannot be done while this run uses the caller's lease.
    pub fn holds_the_lease(&self) -> Failure {
        let summary = format!("run {} is under way with this lease", self.id);
        Failure::new(ErrorType::RigLeased, summary, "wait for it, or cancel it")
    }

    pub fn has_lost_the_rig(&self) -> bool {
        self.stop(false).is_some()
    }

    /// Tells what stops a step now, if anything does. A teardown is not `cancellable`.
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
