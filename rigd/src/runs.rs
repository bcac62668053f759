//! The runs that are queued or under way. `docs/concepts/runs.md` has the rules, and the history has the
//! rest.

mod active;
mod batches;
mod captures;
mod client_steps;
mod files;
mod live;
mod lookup;
mod prepare;
mod python;
mod queued;
mod reported;
pub mod scheduler;
mod slices;
mod start;
mod task;
mod writer;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use rigd_api::ops::{ActiveRun, LeaseToken, Request};
use rigd_api::runs::{GateMode, RunId, RunOrigin, RunRef, RunStatus};
use rigd_base::work::panics::contain_future;
use rigd_base::{ErrorType, Failure, Reply, limits};
use rigd_frames::MonoTime;
use rigd_history::Sources;

use self::active::{Active, Kind, Terms};
pub use self::captures::Captures;
use self::writer::RunWriter;
use crate::control::{Control, safe_state};
use crate::gate::Caller;
use crate::history::{History, is_trial};
use crate::hw::Setup;

/// How long a teardown may hold up the end of rigd, and how long writing its result may then take.
const TEARDOWN_TIMEOUT: Duration = Duration::from_secs(20);
const ABORT_TIMEOUT: Duration = Duration::from_secs(5);
const STOPPING: &str = "rigd was stopped";

/// Carries out a run's steps through the gate, as a client's calls are.
pub trait Dispatch: Send + Sync {
    /// A refusal is a reply too. Dropping the future cancels the call.
    fn dispatch<'a>(
        self: Arc<Self>,
        caller: &'a Caller,
        request: &'a Request,
        token: Option<&'a LeaseToken>,
    ) -> BoxFuture<'a, Reply>;
}

/// Makes the task of a run that has been admitted.
type MakeTask = Box<dyn FnOnce(Arc<Runs>, Arc<Active>) -> BoxFuture<'static, ()> + Send>;

/// Runs a run's task. If that panics, the run is entered as aborted.
async fn end_on_panic(task: BoxFuture<'static, ()>, writer: RunWriter) {
    if let Err(bug) = contain_future(task).await {
        writer.run.abort(&bug.summary);
        let _ = contain_future(writer.finish()).await;
    }
}

pub struct Runs {
    control: Arc<Control>,
    history: History,
    trial_history: History,
    pub captures: Arc<Captures>,
    active: Mutex<BTreeMap<RunId, Arc<Active>>>,
    /// This is held from before a run is in the history until it is in `active`. It is false once
    /// rigd stops.
    admission: Arc<tokio::sync::Mutex<bool>>,
    /// Runs that borrow the same lease take turns by this.
    turn: tokio::sync::Mutex<()>,
}

impl Runs {
    pub fn new(
        control: Arc<Control>,
        history: History,
        trial_history: History,
        captures: PathBuf,
    ) -> Self {
        Self {
            control,
            history,
            trial_history,
            captures: Captures::in_folder(captures),
            active: Mutex::default(),
            admission: Arc::new(true.into()),
            turn: tokio::sync::Mutex::default(),
        }
    }

    /// The history that has `run`.
    pub fn history_of(&self, run: impl Into<RunRef>) -> &History {
        match run.into() {
            RunRef::Id(id) if is_trial(id) => &self.trial_history,
            _ => &self.history,
        }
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
        span: Range<MonoTime>,
    ) {
        for run in self.under(token) {
            let setup = run.own_setup.lock().clone().unwrap_or_else(|| self.control.hw.setup());
            run.driven.lock().note(&setup.file, request, reply);
            if let Some(steps) = &mut *run.client_steps.lock() {
                steps.note(&setup.file, request, reply, span.clone());
            }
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
        self.under(token).pop().map_or(Ok(()), |run| Err(run.holds_the_lease()))
    }

    /// Cancels the runs of a trial that has ended, and waits for their teardown.
    pub async fn end_trials(&self, token: &LeaseToken) {
        let mut runs = self.under(token);
        runs.retain(|run| is_trial(run.id));
        runs.iter().for_each(|run| run.end(RunStatus::Cancelled, "its trial has ended"));
        let _ =
            tokio::time::timeout(ABORT_TIMEOUT, join_all(runs.iter().map(|run| run.over()))).await;
    }

    /// Aborts the queued runs too, because nothing is to start by itself right after an emergency
    /// stop.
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

    /// Enters a run in the history, and starts its task. It is safe to cancel.
    async fn admit(
        self: &Arc<Self>,
        mut origin: RunOrigin,
        sources: Sources,
        terms: Terms,
        make_task: MakeTask,
    ) -> Result<RunId, Failure> {
        let instruments = &self.control.hw.setup().file.instrument;
        origin.measures_virtually =
            !instruments.is_empty() && instruments.values().all(|config| config.is_virtual());
        if terms.is_trial {
            origin.gate_mode = GateMode::Strict;
        }
        let (runs, disk) = (Arc::clone(self), &self.control.hw.timeline.disk);
        let is_open = disk.unless_stalled(Arc::clone(&self.admission).lock_owned()).await?;
        let was_refused = Arc::new(AtomicBool::new(false));
        let is_refused = Arc::clone(&was_refused);
        let admitting = tokio::spawn(async move {
            if !*is_open {
                let remedy = "start the run again once it is back";
                return Err(Failure::new(ErrorType::Interrupted, "rigd is stopping", remedy));
            }
            if runs.active.lock().len() >= limits::ACTIVE_RUNS {
                return Err(Failure::new(
                    ErrorType::TooManyJobs,
                    format!(
                        "{} runs are queued or under way, which is the limit",
                        limits::ACTIVE_RUNS
                    ),
                    "rig_status lists them, and cancel_run ends one",
                ));
            }
            let history = if terms.is_trial { &runs.trial_history } else { &runs.history };
            let run =
                history.patiently(move |history| history.create_run(origin, &sources)).await?;
            let active = Arc::new(Active::new(run.run_id, run.origin.suite_name, terms));
            runs.active.lock().insert(run.run_id, Arc::clone(&active));
            drop(is_open);
            if is_refused.load(Ordering::SeqCst) {
                active.abort("the disk stalled while it was queued, and its caller was refused");
            }
            let writer = RunWriter { runs: Arc::clone(&runs), run: Arc::clone(&active) };
            tokio::spawn(end_on_panic(make_task(Arc::clone(&runs), active), writer));
            Ok(run.run_id)
        });
        let admitted = disk.unless_stalled(admitting).await;
        admitted
            .inspect_err(|_| was_refused.store(true, Ordering::SeqCst))?
            .expect("a panic ends the process")
    }

    /// Ends every run, and lets the one that is under way tear down.
    pub async fn stop(&self) {
        // While the disk stalls, whoever holds this cannot start a run either.
        let closing = self.control.hw.timeline.disk.unless_stalled(self.admission.lock());
        let _ = closing.await.map(|mut is_open| *is_open = false);
        let runs = self.all();
        let all_over = || join_all(runs.iter().map(|run| run.over()));
        runs.iter().for_each(|run| run.end(RunStatus::Interrupted, STOPPING));
        let ending = async {
            if tokio::time::timeout(TEARDOWN_TIMEOUT, all_over()).await.is_err() {
                self.abort_all(STOPPING);
                let _ = tokio::time::timeout(ABORT_TIMEOUT, all_over()).await;
            }
        };
        tokio::select! {
            biased;
            () = ending => {}
            () = safe_state::follow_leases(&self.control) => {}
        }
    }
}
