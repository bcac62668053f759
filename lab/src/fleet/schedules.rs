//! Queues the runs that the lab's schedules ask for.

use std::time::Duration;

use rigd_api::ops::{ListSchedules, RunStarted, TriggerRun};
use rigd_api::runs::ScheduleId;
use rigd_base::Failure;
use rigd_history::now;

use super::Fleet;
use super::state::Entry;

const LOOK_EVERY: Duration = Duration::from_secs(1);

impl Fleet {
    /// A firing is in the journal before its run is, so no change of leader makes it fire twice.
    pub(super) async fn follow_schedules(&self) -> Result<(), Failure> {
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let all = self.store.ask(|history| history.list_schedules(&ListSchedules::default()));
            let all = all.await?.schedules;
            if !all.iter().any(|schedule| schedule.next_at.is_some_and(|due| due <= now())) {
                continue;
            }
            let due = self.store.commit(Entry::SchedulesDue).await?;
            let due: Vec<(ScheduleId, TriggerRun)> =
                serde_json::from_value(due).expect("it is that");
            for (schedule, asked) in due {
                let found = all.iter().find(|known| known.schedule_id == schedule);
                let Some(author) = found.and_then(|known| known.created_by.parse().ok()) else {
                    continue;
                };
                let outcome = match self.trigger(&author, asked, None).await {
                    Ok(RunStarted::Queued(state)) => Ok(state.run.run_id),
                    Ok(RunStarted::Dry(dry_run)) => Err(dry_run.summary),
                    Err(failure) => Err(failure.summary),
                };
                self.store.commit(Entry::ScheduleFired { schedule, outcome }).await?;
            }
        }
    }
}
