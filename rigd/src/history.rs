//! The daemon's hold on the history. The database blocks, so its work is done off the async thread.

use std::path::PathBuf;
use std::sync::Arc;

use rigd_api::runs::Run;
use rigd_history::{History as Database, News};
use tokio::sync::{Semaphore, broadcast, watch};

use crate::trigger::off_thread;

/// Each takes a thread, and a connection to the database.
static AT_ONCE: Semaphore = Semaphore::const_new(8);
/// Finished runs that a listener may be behind by.
const BACKLOG: usize = 256;

#[derive(Clone)]
pub struct History {
    database: Arc<Database>,
    changes: watch::Sender<()>,
    finished: broadcast::Sender<Arc<Run>>,
}

impl History {
    pub fn at(path: PathBuf) -> Self {
        let (changes, finished) = (watch::Sender::new(()), broadcast::Sender::new(BACKLOG));
        let senders = (changes.clone(), finished.clone());
        let database = Database::at(path, move |news| match news {
            News::Change => senders.0.send_replace(()),
            News::Finished(run) => drop(senders.1.send(Arc::new(run.clone()))),
        });
        Self { database: Arc::new(database), changes, finished }
    }

    /// Once `work` has begun, it is finished even if this future is dropped.
    pub async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Database) -> T + Send + 'static,
    ) -> T {
        let (place, database) = (AT_ONCE.acquire().await, Arc::clone(&self.database));
        off_thread(move || {
            let _place = place;
            work(&database)
        })
        .await
    }

    /// For a thread that may block.
    pub fn blocking(&self) -> &Database {
        &self.database
    }

    /// Is marked changed by each commit.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub fn finished_runs(&self) -> broadcast::Receiver<Arc<Run>> {
        self.finished.subscribe()
    }
}
