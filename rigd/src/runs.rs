//! The runs that are queued or under way. `docs/runs.md` has the rules, and the history has the rest.

mod active;
mod batches;
mod calls;
mod captures;
mod conduct;
mod files;
mod live;
mod prepare;
mod python;
mod recording;
mod reported;
mod slices;
mod tools;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use parking_lot::Mutex;
use rigd_api::ops::{ActiveRun, LeaseToken, Request};
use rigd_api::runs::{GateMode, RunId, RunOrigin, RunStatus};
use rigd_base::{ErrorType, Failure, Reply, limits};
use rigd_frames::MonoTime;
use rigd_history::Sources;

use self::active::{Active, Kind};
pub use self::captures::Captures;
pub use self::prepare::prepare;
pub use self::python::next_test;
pub use self::reported::{begin_test, close_run, end_test, open_run};
pub use self::tools::{cancel, run, start, summary};
use crate::control::safe_state;
use crate::hw::Setup;
use crate::rig::Rig;

/// How long a teardown may hold up the end of rigd, and then the recording of its result.
const TEARING_DOWN: Duration = Duration::from_secs(20);
const GIVING_UP: Duration = Duration::from_secs(5);
const STOPPING: &str = "rigd was stopped";

pub struct Runs {
    pub captures: Arc<Captures>,
    active: Mutex<BTreeMap<RunId, Arc<Active>>>,
    /// Held from before a run is in the history until it is in `active`. False once rigd stops.
    admission: tokio::sync::Mutex<bool>,
    /// Runs that borrow the same lease take turns by this.
    stage: tokio::sync::Mutex<()>,
}

impl Runs {
    pub fn new(captures: PathBuf) -> Self {
        let (captures, (active, stage)) = (Captures::in_folder(captures), Default::default());
        Self { captures, active, admission: true.into(), stage }
    }

    fn all(&self) -> Vec<Arc<Active>> {
        self.active.lock().values().cloned().collect()
    }

    fn get(&self, id: RunId) -> Option<Arc<Active>> {
        self.active.lock().get(&id).cloned()
    }

    fn under(&self, token: &LeaseToken) -> Vec<Arc<Active>> {
        self.active.lock().values().filter(|run| run.is_under(token)).cloned().collect()
    }

    pub fn statuses(&self) -> Vec<ActiveRun> {
        self.all().iter().map(|run| run.status()).collect()
    }

    /// The rig as calls with `token` see it, if a suite has brought DBCs of its own.
    pub fn setup_for(&self, token: Option<&LeaseToken>) -> Option<Arc<Setup>> {
        self.under(token?).iter().find_map(|run| run.own_setup.lock().clone())
    }

    /// Makes a client's call a step of the test that the client is running, if it is.
    pub fn note_call(
        &self,
        token: &LeaseToken,
        request: &Request,
        reply: &Reply,
        span: (MonoTime, MonoTime),
    ) {
        for run in self.under(token) {
            run.calls.lock().iter_mut().for_each(|calls| calls.note(request, reply, span));
        }
    }

    /// Leaves a lease that is being released to the runs that have borrowed it, so that they can
    /// tear down. Returns the last of them.
    pub fn inherit(&self, token: &LeaseToken) -> Option<RunId> {
        let mut borrowers = self.under(token);
        borrowers.retain(|run| run.kind != Kind::Reported && !run.has_lost_the_rig());
        for run in &borrowers {
            run.own_lease(token.clone());
            if run.kind == Kind::WithPython {
                run.end(RunStatus::Cancelled, "the client that ran its Python tests has left");
            }
        }
        borrowers.last().map(|run| run.id)
    }

    pub fn check_none_under(&self, token: &LeaseToken) -> Result<(), Failure> {
        let Some(run) = self.under(token).pop() else { return Ok(()) };
        let summary = format!("run {} is under way with this lease", run.id);
        Err(Failure::new(ErrorType::RigLeased, summary, "wait for it, or cancel it"))
    }

    /// Cancels the runs of a trial that has ended, and waits for their teardown.
    pub async fn end_trials(&self, token: &LeaseToken) {
        let mut runs = self.under(token);
        runs.retain(|run| crate::history::is_trial(run.id));
        runs.iter().for_each(|run| run.end(RunStatus::Cancelled, "its trial has ended"));
        let _ = tokio::time::timeout(GIVING_UP, join_all(runs.iter().map(|run| run.over()))).await;
    }

    /// Those that are queued too: nothing is to start by itself right after an emergency stop.
    pub fn abort_all(&self, why: &str) {
        self.all().iter().for_each(|run| run.abort(why));
    }

    /// A suite's own DBCs were laid over the rig file that is going, and cannot be carried over.
    pub fn note_reload(&self) {
        for run in self.all() {
            if run.own_setup.lock().take().is_some() {
                run.abort("the rig file was reloaded while a suite's own DBCs were in use");
            }
        }
    }
}

/// Enters a run in the history, and starts `task` for it. Safe to cancel.
async fn admit<Task: Future<Output = ()> + Send + 'static>(
    rig: &Rig,
    (mut origin, sources): (RunOrigin, Sources),
    is_trial: bool,
    describe: impl FnOnce(RunId, String) -> Active + Send + 'static,
    task: impl FnOnce(Arc<Rig>, Arc<Active>) -> Task + Send + 'static,
) -> Result<RunId, Failure> {
    let instruments = &rig.hw.setup().file.instrument;
    let has_virtual_instruments =
        !instruments.is_empty() && instruments.values().all(|it| it.is_virtual());
    let (rig, sources) = (rig.shared(), Sources { has_virtual_instruments, ..sources });
    let admitting = tokio::spawn(async move {
        let is_open = rig.runs.admission.lock().await;
        if !*is_open {
            let remedy = "start the run again once it is back";
            return Err(Failure::new(ErrorType::Interrupted, "rigd is stopping", remedy));
        } else if rig.runs.active.lock().len() >= limits::ACTIVE_RUNS {
            return Err(Failure::new(
                ErrorType::TooManyJobs,
                format!("{} runs are queued or under way, which is the limit", limits::ACTIVE_RUNS),
                "rig_status lists them, and cancel_run ends one",
            ));
        }
        let history = if is_trial { &rig.trial_history } else { &rig.history };
        if is_trial {
            origin.gate_mode = GateMode::Strict;
        }
        let run = history.with(move |history| history.create_run(origin, &sources)).await?;
        let active = Arc::new(describe(run.run_id, run.origin.suite_name));
        rig.runs.active.lock().insert(run.run_id, Arc::clone(&active));
        tokio::spawn(task(Arc::clone(&rig), active));
        Ok(run.run_id)
    });
    admitting.await.expect("a panic ends the process")
}

/// Ends every run, and lets the one that is under way tear down.
pub async fn stop(rig: &Rig) {
    *rig.runs.admission.lock().await = false;
    let runs = rig.runs.all();
    let all_over = || join_all(runs.iter().map(|run| run.over()));
    runs.iter().for_each(|run| run.end(RunStatus::Interrupted, STOPPING));
    let ending = async {
        if tokio::time::timeout(TEARING_DOWN, all_over()).await.is_err() {
            rig.runs.abort_all(STOPPING);
            let _ = tokio::time::timeout(GIVING_UP, all_over()).await;
        }
    };
    tokio::select! {
        biased;
        () = ending => {}
        () = safe_state::follow_leases(&rig.control) => {}
    }
}
