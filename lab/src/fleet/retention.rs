//! Deleting the firmware and the other artifacts that nothing needs any more.

use std::collections::HashSet;
use std::time::Duration;

use rigd_api::ops::{ArtifactId, ListSchedules};
use rigd_base::Failure;

use super::Fleet;

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

impl Fleet {
    /// It pauses first, since a client may be about to use what it has asked the last leader for.
    pub(super) async fn delete_artifacts_after(self, age: Duration) {
        loop {
            tokio::time::sleep(age.clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
            if let Err(failure) = self.delete_unneeded(age).await {
                log::warn!("unused artifacts were not deleted: {failure}");
            }
        }
    }

    /// It spares what the projects' suites, the schedules and the runs that are not over name.
    async fn delete_unneeded(&self, age: Duration) -> Result<(), Failure> {
        let stored = self.store.ask(|history| {
            let schedules = history.list_schedules(&ListSchedules::default())?.schedules;
            let firmware = schedules.into_iter().filter_map(|schedule| schedule.settings.firmware);
            Ok(firmware.chain(history.files_of_projects()?).collect::<HashSet<ArtifactId>>())
        });
        let mut needed = stored.await?;
        for job in self.store.state.lock().jobs.values() {
            needed.extend(job.order.artifacts());
        }
        self.files.delete_unused(&needed, age).await
    }
}
