//! Starts the runs that schedules ask for.

use std::sync::Arc;
use std::time::Duration;

use rigd_api::ops::{Json, ListSchedules, Operation, TriggerRun};
use rigd_api::runs::{RunId, ScheduleId};
use rigd_base::{ErrorType, Failure};
use rigd_frames::Name;
use rigd_history::now;

use super::{Dispatch, Runs};
use crate::gate::Caller;
use crate::history::Submission;
use crate::hw::actions;

/// The longest sleep in seconds. A sleep does not follow a step of the wall clock.
const LONGEST_SLEEP: f64 = 20.0;

/// Starts each run when it is due, for ever. Its first look also marks the runs that a crash cut
/// off. If there is no history yet, it opens none.
pub async fn follow(runs: &Arc<Runs>, dispatcher: Arc<dyn Dispatch>) {
    let (replanned, mut reported) = (&runs.history.replanned, None);
    if !runs.history.patiently(rigd_history::History::exists).await {
        replanned.notified().await;
    }
    loop {
        let sleep = match fire_due(runs, &dispatcher).await {
            Ok(None) => Duration::MAX,
            Ok(Some(next_at)) => {
                Duration::from_secs_f64((next_at - now()).clamp(0.0, LONGEST_SLEEP))
            }
            Err(failure) => {
                if reported.as_ref() != Some(&failure) {
                    log::error!("{failure}; {}", failure.likely_causes.join("; "));
                    runs.control.last_error.set(&failure, None, runs.control.hw.timeline.end());
                    reported = Some(failure);
                }
                Duration::from_secs_f64(LONGEST_SLEEP)
            }
        };
        let _ = tokio::time::timeout(sleep, replanned.notified()).await;
    }
}

/// Starts the runs that are due, and returns when the next one is.
async fn fire_due(
    runs: &Arc<Runs>,
    dispatcher: &Arc<dyn Dispatch>,
) -> Result<Option<f64>, Failure> {
    let due = runs.history.patiently(|history| history.take_due(now())).await?;
    for (id, asked) in due.runs {
        let outcome = start(runs, dispatcher, id, &asked).await;
        let (notes, failure) = (&runs.control.hw.timeline.notes, outcome.as_ref().err());
        let arguments = asked.to_arguments();
        actions::record_own(notes, &Name::rig(), TriggerRun::SPEC.name, arguments, failure).await;
        let outcome = outcome.map_err(|failure| failure.summary);
        runs.history.patiently(move |history| history.note_firing(id, outcome)).await?;
    }
    Ok(due.next_at)
}

async fn start(
    runs: &Arc<Runs>,
    dispatcher: &Arc<dyn Dispatch>,
    id: ScheduleId,
    asked: &TriggerRun,
) -> Result<RunId, Failure> {
    let submission = runs.history.answer(asked, Submission::of_kept_suites).await?;
    let all =
        runs.history.with(|history| history.list_schedules(&ListSchedules::default())).await?;
    let schedule = all.schedules.iter().find(|schedule| schedule.schedule_id == id);
    let caller = schedule.and_then(|schedule| Caller::of_schedule(id, &schedule.created_by));
    let caller = caller.ok_or_else(|| {
        let summary = format!("schedule {id} has no author, whose rights it would run with");
        Failure::new(
            ErrorType::NotFound,
            summary,
            "it has just been deleted; if not, make it again",
        )
    })?;
    runs.start(dispatcher, &caller, submission, None).await
}
