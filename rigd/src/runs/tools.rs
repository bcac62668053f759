//! `run_test_suite`, `get_run_summary` and `cancel_run`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use rigd_api::ops::{
    CancelRun, GetRunSummary, LeaseToken, RunCancelled, RunStarted, RunState, RunTestSuite,
};
use rigd_api::runs::{Run, RunId, RunRef, RunStatus};
use rigd_base::progress::{Progress, Reporter};
use rigd_base::text::printable;
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use serde_json::json;

use super::active::{Active, Kind};
use super::admit;
use super::conduct::conduct;
use super::prepare::{Prepared, prepare};
use super::recording::Recording;
use crate::gate::Caller;
use crate::gate::audit::Audit;
use crate::rig::Rig;

/// Most teardowns take less, and the caller of cancel_run is then spared another call.
const CANCELLING: Duration = Duration::from_secs(1);

/// A caller that goes away while it waits leaves the run going.
pub async fn run(
    rig: &Rig,
    caller: &Caller,
    request: &RunTestSuite,
    stored: BTreeMap<String, Vec<u8>>,
    token: Option<&LeaseToken>,
    mut audit: Audit<'_>,
) -> Result<RunStarted, Failure> {
    if request.dry_run {
        let prepared = prepare(rig, caller, request, stored).await?;
        return prepared.dry_run(rig).await.map(RunStarted::Dry);
    }
    drop(audit.allow());
    let id = audit.finish(start(rig, caller, request, stored, token).await).await?;
    let state = follow(rig, state_of(rig, id.into()).await?, request.wait).await?;
    Ok(RunStarted::Queued(Box::new(state)))
}

/// Queues a run. `stored` are files from the history, by their paths.
pub async fn start(
    rig: &Rig,
    caller: &Caller,
    request: &RunTestSuite,
    stored: BTreeMap<String, Vec<u8>>,
    token: Option<&LeaseToken>,
) -> Result<RunId, Failure> {
    check_lease(rig, request, token)?;
    let prepared = prepare(rig, caller, request, stored).await?;
    queue(rig, caller, prepared, token.cloned()).await
}

fn check_lease(
    rig: &Rig,
    request: &RunTestSuite,
    token: Option<&LeaseToken>,
) -> Result<(), Failure> {
    let Some(token) = token else {
        if request.python {
            let remedy = "the Python tests drive the rig too, so the run has to borrow your lease";
            return Err(Failure::invalid_argument("`python` needs `lease`", remedy));
        }
        let would_queue =
            request.queue == Some(Span::default()) && rig.control.leases.is_held_without(None);
        return if would_queue { rig.control.leases.check(None) } else { Ok(()) };
    };
    rig.control.leases.check(Some(token))?;
    match rig.runs.under(token).iter().find(|run| run.kind == Kind::Reported) {
        Some(open) => Err(Failure::new(
            ErrorType::RigLeased,
            format!("run {} is open under this lease", open.id),
            "end it with close_run first",
        )),
        None => Ok(()),
    }
}

async fn queue(
    rig: &Rig,
    caller: &Caller,
    Prepared { mut work, origin, sources }: Prepared,
    borrowed: Option<LeaseToken>,
) -> Result<RunId, Failure> {
    let trial = rig.control.trials.of(borrowed.as_ref());
    if let Some(trial) = &trial {
        work.plan = work.plan.for_trial(trial.mutation.is_some());
        work.mutation.clone_from(&trial.mutation);
    }
    let kind = if work.has_python() { Kind::WithPython } else { Kind::Declarative };
    let (planned, caller) = (Some(work.plan.result_count()), caller.clone());
    let describe = move |id, name| Active::new(id, name, kind, planned, borrowed);
    admit(rig, (origin, sources), trial.is_some(), describe, |rig, run| {
        conduct(Recording { rig, run }, caller, work)
    })
    .await
}

pub async fn summary(rig: &Rig, request: &GetRunSummary) -> Result<RunState, Failure> {
    follow(rig, state_of(rig, request.run_id).await?, request.wait).await
}

/// Waits for the run to be over, but no longer than `wait`.
async fn follow(rig: &Rig, state: RunState, wait: Option<Span>) -> Result<RunState, Failure> {
    let Some(Span(wait)) = wait.filter(|_| !state.run.status.is_over()) else { return Ok(state) };
    if let Some(run) = rig.runs.get(state.run.run_id) {
        let reporter = Reporter::current();
        let over = run.until(|state| {
            let stage = printable(&state.current);
            reporter.report(Progress { stage, done: state.results, total: run.planned });
            state.is_over
        });
        let _ = tokio::time::timeout(wait, over).await;
    }
    state_of(rig, state.run.run_id.into()).await
}

/// The run, with what is known of it while it is not over.
async fn look_up(rig: &Rig, which: RunRef) -> Result<(Run, Option<Arc<Active>>), Failure> {
    let load = |which: RunRef| rig.history_of(which).with(move |history| history.run(which));
    let run = load(which).await?;
    if run.status.is_over() {
        return Ok((run, None));
    }
    let id = run.run_id;
    drop(rig.runs.admission.lock().await);
    if let Some(active) = rig.runs.get(id) {
        return Ok((run, Some(active)));
    }
    // It has ended just now, unless that could not be written.
    Some(load(id.into()).await?).filter(|run| run.status.is_over()).map(|run| (run, None)).ok_or_else(|| {
        Failure::new(
            ErrorType::HistoryFailed,
            format!("run {id} is over, but its end could not be recorded, so it has no verdict"),
            "the disk of rigd's state folder is full or failing; last_error or rigd's log has more",
        )
    })
}

pub(super) async fn state_of(rig: &Rig, which: RunRef) -> Result<RunState, Failure> {
    let (run, active) = look_up(rig, which).await?;
    let complete = (run.status == RunStatus::Completed).then_some(run.totals.total);
    let planned = active.as_ref().map_or(complete, |active| active.planned);
    let current = active.map(|active| active.status().current);
    let (id, name, done) = (run.run_id, &run.origin.suite_name, run.totals.total);
    let summary = match (&run.gate, current.as_deref().unwrap_or_default()) {
        (Some(gate), _) => {
            let verdict = if gate.passed { "passed" } else { "did not pass" };
            format!("run {id} of {name} {verdict}: {}", gate.reason)
        }
        (None, _) if run.status == RunStatus::Queued => {
            let lease =
                rig.control.leases.status().filter(|lease| lease.holder != format!("run {id}"));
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

pub(super) fn is_over(run: &Run) -> Failure {
    let status = json!(run.status);
    let problem = run.problem.as_ref().map(|problem| format!(": {problem}")).unwrap_or_default();
    Failure::new(
        ErrorType::Interrupted,
        printable(&format!("run {} is over, with the status {status}{problem}", run.run_id)),
        "get_run_summary gives its verdict",
    )
}

/// The run, if it is under `token`, or else as the history has it if it is over.
pub(super) async fn own_run(
    rig: &Rig,
    id: RunId,
    token: Option<&LeaseToken>,
) -> Result<Result<Arc<Active>, Box<Run>>, Failure> {
    let is_own = |run: &Arc<Active>| token.is_some_and(|token| run.is_under(token));
    if let Some(run) = rig.runs.get(id).filter(is_own) {
        return Ok(Ok(run));
    }
    match look_up(rig, id.into()).await? {
        (run, None) => Ok(Err(Box::new(run))),
        // It has let go of the lease, and is all but over.
        (run, Some(active)) if run.status == RunStatus::Running && active.token().is_none() => {
            active.over().await;
            Ok(Err(Box::new(look_up(rig, id.into()).await?.0)))
        }
        _ => Err(Failure::new(
            ErrorType::RigLeased,
            format!("run {id} is not under your lease"),
            "give the token that it was started with as `lease`",
        )),
    }
}

pub async fn cancel(
    rig: &Rig,
    caller: &Caller,
    request: &CancelRun,
) -> Result<RunCancelled, Failure> {
    let (run, active) = look_up(rig, request.run_id).await?;
    let run_id = run.run_id;
    let summary = match active {
        // Whoever cancels cannot know that it has not just ended.
        None => format!("{}; nothing was done", is_over(&run).summary),
        Some(active) => {
            active.end(RunStatus::Cancelled, &format!("{caller} cancelled it"));
            match tokio::time::timeout(CANCELLING, active.over()).await {
                Ok(()) => format!("cancellation requested; run {run_id} is over"),
                Err(_) => format!("cancellation requested; run {run_id} is tearing down"),
            }
        }
    };
    Ok(RunCancelled { detail: summary.clone(), summary, run_id })
}
