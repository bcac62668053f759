//! Queues the runs that the lab's schedules ask for.

use std::time::Duration;

use rigd_api::ops::{ListSchedules, Schedule, TriggerRun};
use rigd_api::runs::ScheduleId;
use rigd_base::{ErrorType, Failure};
use rigd_history::now;

use super::Fleet;
use super::state::Entry;

const LOOK_EVERY: Duration = Duration::from_secs(1);

impl Fleet {
    /// A firing is in the journal until the entry that queues its run, so a change of leader neither
    /// loses nor doubles it.
    pub(super) async fn follow_schedules(&self) -> Result<(), Failure> {
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let is_due = |schedule: &Schedule| schedule.next_at.is_some_and(|due| due <= now());
            let is_idle = self.store.state.lock().firings.is_empty();
            if is_idle && self.schedules().await?.iter().any(is_due) {
                self.store.commit(Entry::SchedulesDue).await?;
            }
            let firings = self.store.state.lock().firings.clone();
            for (schedule, asked) in firings {
                // While the storage does not answer, the firing stays for the next look.
                if let Err(failure) = self.fire(schedule, asked).await
                    && failure.error_type != ErrorType::DaemonUnreachable
                {
                    let why = failure.summary;
                    self.store.commit(Entry::FiringRefused { schedule, why }).await?;
                }
            }
        }
    }

    async fn schedules(&self) -> Result<Vec<Schedule>, Failure> {
        let list = self.store.ask(|history| history.list_schedules(&ListSchedules::default()));
        Ok(list.await?.schedules)
    }

    async fn fire(&self, id: ScheduleId, asked: TriggerRun) -> Result<(), Failure> {
        let schedule = self.schedules().await?.into_iter().find(|known| known.schedule_id == id);
        let author = schedule.and_then(|known| known.created_by.parse().ok()).ok_or_else(|| {
            Failure::new(ErrorType::NotFound, format!("schedule {id} is deleted"), "make it again")
        })?;
        self.trigger(&author, asked, None, Some(id)).await.map(drop)
    }
}
