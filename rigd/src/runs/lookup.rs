//! Finding a run, whether it is over or not, and following or cancelling it.

use std::sync::Arc;
use std::time::Duration;

use rigd_api::ops::{LeaseToken, RunCancelled, RunState};
use rigd_api::requirement::Requirement;
use rigd_api::runs::{Run, RunId, RunRef, RunStatus};
use rigd_base::progress::{Progress, Reporter};
use rigd_base::text::printable;
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_frames::Name;
use rigd_rigfile::Permission;
use serde_json::json;

use super::Runs;
use super::active::Active;
use crate::gate::{Caller, policy};

/// Most teardowns take less, and the caller of cancel_run is then spared another call.
const CANCEL_WAIT: Duration = Duration::from_secs(1);

pub(super) fn is_over(run: &Run) -> Failure {
    let status = json!(run.status);
    let problem = run.problem.as_ref().map(|problem| format!(": {problem}")).unwrap_or_default();
    Failure::new(
        ErrorType::Interrupted,
        printable(&format!("run {} is over, with the status {status}{problem}", run.run_id)),
        "get_run_summary gives its verdict",
    )
}

impl Runs {
    /// Returns the run's state once it is over, or at the end of `wait`.
    pub async fn follow(&self, which: RunRef, wait: Option<Span>) -> Result<RunState, Failure> {
        let state = self.state_of(which).await?;
        let Some(Span(wait)) = wait.filter(|_| !state.run.status.is_over()) else {
            return Ok(state);
        };
        if let Some(run) = self.get(state.run.run_id) {
            let reporter = Reporter::current();
            let over = run.until(|state| {
                let stage = printable(&state.current);
                reporter.report(Progress { stage, done: state.results, total: run.planned });
                state.is_over
            });
            let _ = tokio::time::timeout(wait, over).await;
        }
        self.state_of(state.run.run_id.into()).await
    }

    /// Returns the run as the history has it, and its live state if it is not over.
    async fn look_up(&self, which: RunRef) -> Result<(Run, Option<Arc<Active>>), Failure> {
        let load = |which: RunRef| self.history_of(which).with(move |history| history.run(which));
        let run = load(which).await?;
        if run.status.is_over() {
            return Ok((run, None));
        }
        let id = run.run_id;
        if self.get(id).is_none() {
            drop(self.control.hw.timeline.disk.unless_stalled(self.admission.lock()).await?);
        }
        if let Some(active) = self.get(id) {
            return Ok((run, Some(active)));
        }
        // It has ended just now, unless that could not be written.
        let run = load(id.into()).await?;
        if run.status.is_over() {
            return Ok((run, None));
        }

        Err(Failure::new(
            ErrorType::HistoryFailed,
            format!("run {id} is over, but its end could not be recorded, so it has no verdict"),
            "the disk of rigd's state folder is full or failing; last_error or rigd's log has more",
        )
        .or_cause("rigd tries again every few seconds, so ask again once the disk is mended"))
    }

    pub(super) async fn state_of(&self, which: RunRef) -> Result<RunState, Failure> {
        let (run, active) = self.look_up(which).await?;
        let complete = (run.status == RunStatus::Completed).then_some(run.totals.total);
        let planned = active.as_ref().map_or(complete, |active| active.planned);
        let current = active.map(|active| active.status().current);
        let id = run.run_id;
        let name = &run.origin.suite_name;
        let done = run.totals.total;
        let summary = match (&run.gate, current.as_deref().unwrap_or_default()) {
            (Some(gate), _) => {
                let verdict = if gate.passed { "passed" } else { "did not pass" };
                format!("run {id} of {name} {verdict}: {}", gate.reason)
            }
            (None, _) if run.status == RunStatus::Queued => {
                let lease = self.control.leases.status();
                let lease = lease.filter(|lease| lease.holder != format!("run {id}"));
                let held = lease.map(|lease| format!(" (the rig is leased to {})", lease.holder));
                let held = held.unwrap_or_default();
                format!(
                    "run {id} of {name} is queued{held}; get_run_summary with `wait` gives its verdict"
                )
            }
            (None, current) => {
                let of = planned.map(|planned| format!(" of {planned}")).unwrap_or_default();
                format!(
                    "run {id} of {name} is running, with no verdict yet: {done}{of} done, now {current}"
                )
            }
        };
        Ok(RunState { summary: printable(&summary), run, planned, current })
    }

    /// Returns the run if it is under `token`. If it is over, the inner error has it as the history
    /// does.
    pub(super) async fn own_run(
        &self,
        id: RunId,
        token: Option<&LeaseToken>,
    ) -> Result<Result<Arc<Active>, Box<Run>>, Failure> {
        let is_own = |run: &Arc<Active>| token.is_some_and(|token| run.is_under(token));
        if let Some(run) = self.get(id).filter(is_own) {
            return Ok(Ok(run));
        }
        match self.look_up(id.into()).await? {
            (run, None) => Ok(Err(Box::new(run))),
            // It has let go of the lease, and is all but over.
            (run, Some(active)) if run.status == RunStatus::Running && active.token().is_none() => {
                active.over().await;
                Ok(Err(Box::new(self.look_up(id.into()).await?.0)))
            }
            _ => Err(Failure::new(
                ErrorType::RigLeased,
                format!("run {id} is not under your lease"),
                "give the token that it was started with as `lease`",
            )),
        }
    }

    /// Another caller's run needs `triage`, unless `token` is that of its lease.
    pub async fn cancel(
        &self,
        which: RunRef,
        caller: &Caller,
        token: Option<&LeaseToken>,
    ) -> Result<RunCancelled, Failure> {
        let (run, active) = self.look_up(which).await?;
        let run_id = run.run_id;
        let summary = match active {
            // Whoever cancels cannot know that it has not just ended.
            None => format!("{}; nothing was done", is_over(&run).summary),
            Some(active) => {
                let is_under_own_lease = token.is_some_and(|token| active.is_under(token));
                if active.starter != *caller.principal() && !is_under_own_lease {
                    let need = Requirement::new(Permission::Triage, &Name::rig());
                    let needs = [need.because("the run is another caller's")];
                    policy::check_needs(&self.control.hw.setup(), caller, &needs)?;
                }
                active.end(RunStatus::Cancelled, &format!("{caller} cancelled it"));
                match tokio::time::timeout(CANCEL_WAIT, active.over()).await {
                    Ok(()) => format!("cancellation requested; run {run_id} is over"),
                    Err(_) => format!("cancellation requested; run {run_id} is tearing down"),
                }
            }
        };
        Ok(RunCancelled { detail: summary.clone(), summary, run_id })
    }
}
