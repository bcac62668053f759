//! The files by which a stop outlasts the daemon. Any one of them is enough, so the stop is kept while
//! the disk is full or stalled. The safe state never waits for them.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rigd_api::ops::StopStatus;
use rigd_base::text::printable;
use tempfile::NamedTempFile;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::hw::off_thread;

/// How long the answer to a stop waits for a file.
const ANSWER_TIMEOUT: Duration = Duration::from_millis(250);
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);
const RETRY_EVERY: Duration = Duration::from_secs(1);
const MOST_BYTES: u64 = 4096;

/// It exists while the rig is stopped, and names who stopped it.
#[derive(Clone)]
pub struct StopFile {
    pub path: PathBuf,
    /// Whether it is meant to outlast a loss of power too.
    pub is_synced: bool,
}

impl StopFile {
    /// A file that is there and cannot be read is a stop all the same.
    fn read(&self) -> Option<StopStatus> {
        let about = fs::metadata(&self.path).ok()?;
        let age = about.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default();
        let is_ours = about.is_file() && (1..=MOST_BYTES).contains(&about.len());
        let caller = is_ours.then(|| fs::read_to_string(&self.path).ok()).flatten();
        let caller = printable(caller.as_deref().unwrap_or("an unknown caller"));
        Some(StopStatus { caller, stopped_for: age.as_secs_f64() })
    }

    fn folder(&self) -> &Path {
        self.path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
    }

    fn write(&self, stopper: Option<&str>) -> io::Result<()> {
        let Some(stopper) = stopper else {
            return match fs::remove_file(&self.path) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
                removed => removed,
            };
        };
        let mut file = NamedTempFile::new_in(self.folder())?;
        // A full disk may still have room for an empty file.
        let _ = file.write_all(stopper.as_bytes());
        file.persist(&self.path)?;
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        File::open(self.folder())?.sync_all()
    }

    /// Brings the file up to date with each change, and tries again for as long as that fails.
    async fn follow(
        self,
        index: usize,
        mut changes: watch::Receiver<Change>,
        attempts: watch::Sender<Vec<Attempt>>,
    ) {
        let mut has_failed = false;
        loop {
            tokio::select! {
                changed = changes.changed() => if changed.is_err() { return },
                () = sleep(RETRY_EVERY), if has_failed => {}
            }
            let Change { number, stopper } = changes.borrow_and_update().clone();
            let file = self.clone();
            let outcome = off_thread(move || file.write(stopper.as_deref())).await;
            let is_written = outcome.is_ok();
            attempts.send_modify(|attempts| attempts[index] = Attempt { number, is_written });
            if let Some(error) = outcome.err().filter(|_| !has_failed) {
                log::warn!(
                    "cannot note in {} whether the rig is stopped: {error}",
                    self.path.display()
                );
            }
            has_failed = !is_written;
            if is_written && self.is_synced {
                let file = self.clone();
                let _ = off_thread(move || file.sync()).await;
            }
        }
    }
}

#[derive(Clone, Default)]
struct Change {
    number: u64,
    stopper: Option<String>,
}

/// The latest change that was tried on a file.
#[derive(Clone, Default)]
struct Attempt {
    number: u64,
    is_written: bool,
}

pub struct StopFiles {
    latest: watch::Sender<Change>,
    attempts: watch::Sender<Vec<Attempt>>,
}

impl StopFiles {
    /// Also returns the stop that an earlier daemon has left.
    pub(super) fn open(files: Vec<StopFile>) -> (Self, Option<StopStatus>) {
        let left = files.iter().find_map(StopFile::read);
        let latest = watch::Sender::new(Change::default());
        let attempts = watch::Sender::new(vec![Attempt::default(); files.len()]);
        for (index, file) in files.into_iter().enumerate() {
            tokio::spawn(file.follow(index, latest.subscribe(), attempts.clone()));
        }
        (Self { latest, attempts }, left)
    }

    pub(super) fn set(&self, stopper: Option<String>) {
        self.latest.send_modify(|change| *change = Change { number: change.number + 1, stopper });
    }

    /// Waits for a moment until a crash can no longer lift the stop.
    pub async fn written(&self) {
        self.wait(ANSWER_TIMEOUT, |attempt| attempt.is_written).await;
    }

    /// Waits for a moment until every file is up to date.
    pub async fn flush(&self) {
        self.wait(EXIT_TIMEOUT, |_| false).await;
    }

    /// Waits until the latest change has been tried on all files, or one attempt `is_enough`.
    async fn wait(&self, limit: Duration, is_enough: fn(&Attempt) -> bool) {
        let (number, mut attempts) = (self.latest.borrow().number, self.attempts.subscribe());
        let is_done = |attempts: &Vec<Attempt>| {
            attempts.iter().all(|attempt| attempt.number >= number)
                || attempts.iter().any(|attempt| attempt.number >= number && is_enough(attempt))
        };
        let _ = timeout(limit, async { attempts.wait_for(is_done).await.is_ok() }).await;
    }
}
