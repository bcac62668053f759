//! Starts the runs that schedules ask for.

use std::time::Duration;

use rigd_api::ops::{Operation, TriggerRun};
use rigd_api::runs::{RunId, ScheduleId};
use rigd_base::Failure;
use rigd_frames::Name;
use rigd_history::now;

use super::StoredRun;
use crate::gate::Caller;
use crate::hw::actions;
use crate::rig::Rig;
use crate::runs;

/// Seconds. A sleep does not follow a step of the wall clock.
const LONGEST_SLEEP: f64 = 20.0;

/// Its first look also marks the runs that a crash cut off. With no history, it opens none.
pub async fn follow(rig: &Rig) {
    let (replanned, mut reported) = (&rig.history.replanned, None);
    if !rig.history.blocking().exists() {
        replanned.notified().await;
    }
    loop {
        let sleep = match fire_due(rig).await {
            Ok(None) => Duration::MAX,
            Ok(Some(next_at)) => {
                Duration::from_secs_f64((next_at - now()).clamp(0.0, LONGEST_SLEEP))
            }
            Err(failure) => {
                if reported.as_ref() != Some(&failure) {
                    log::error!("{failure}; {}", failure.likely_causes.join("; "));
                    rig.control.last_error.set(&failure, None, rig.hw.timeline.end());
                    reported = Some(failure);
                }
                Duration::from_secs_f64(LONGEST_SLEEP)
            }
        };
        let _ = tokio::time::timeout(sleep, replanned.notified()).await;
    }
}

/// Returns when the next is due.
async fn fire_due(rig: &Rig) -> Result<Option<f64>, Failure> {
    let due = rig.history.with(|history| history.take_due(now())).await?;
    for (id, asked) in due.runs {
        let outcome = start(rig, id, &asked).await;
        let (notes, failure) = (&rig.hw.timeline.notes, outcome.as_ref().err());
        let arguments = serde_json::to_value(&asked).unwrap_or_default();
        actions::record_own(notes, &Name::rig(), TriggerRun::SPEC.name, arguments, failure).await;
        rig.history
            .with(move |history| history.note_firing(id, outcome.map_err(|it| it.summary)))
            .await?;
    }
    Ok(due.next_at)
}

async fn start(rig: &Rig, id: ScheduleId, asked: &TriggerRun) -> Result<RunId, Failure> {
    let StoredRun { request, files } = rig.history.answer(asked, StoredRun::of).await?;
    runs::start(rig, &Caller::of_schedule(id), &request, files, None).await
}
