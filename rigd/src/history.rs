//! The daemon's hold on the history. The database blocks, so its work is done on the disk's threads.

pub mod bus_off;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rigd_api::runs::{Run, RunId};
use rigd_base::Failure;
use rigd_base::values::Span;
pub use rigd_history::Submission;
use rigd_history::{History as Database, News};
use rigd_rigfile::RigFile;
use rigd_timeline::Disk;
use tokio::sync::{Notify, Semaphore, broadcast, oneshot, watch};
use tokio::time::Instant;

/// Each query takes a thread, and a connection to the database.
static AT_ONCE: Semaphore = Semaphore::const_new(8);
/// Calls that go through much of the history must leave a core, and the database, to the runs.
pub static SCANS: Semaphore = Semaphore::const_new(2);
/// After this long without use, the database is released for other programs, such as a backup.
const RELEASE_AFTER: Duration = Duration::from_secs(2);
/// How many finished runs a listener may be behind by.
const BACKLOG: usize = 256;
/// A call that waits looks no more often than the first, and no less often than the second: a
/// claim runs out without a commit.
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// The runs of trials are numbered from here. The history would need a run each second for thirty
/// years to get there.
const FIRST_TRIAL_RUN: RunId = RunId(1_000_000_000);
/// A trial's results are fetched as soon as it is over.
const TRIAL_BYTES: u64 = 128 << 20;

pub fn is_trial(run: RunId) -> bool {
    run.0 >= FIRST_TRIAL_RUN.0
}

type Query<Request, Answer> = fn(&Database, &Request) -> Result<Answer, Failure>;

#[derive(Clone)]
pub struct History {
    database: Arc<Database>,
    disk: Arc<Disk>,
    /// This is notified at the end of each use.
    used: Arc<Notify>,
    changes: watch::Sender<()>,
    finished: broadcast::Sender<Arc<Run>>,
    /// This is notified of each new schedule.
    pub replanned: Arc<Notify>,
}

impl History {
    pub fn at(path: PathBuf, disk: Arc<Disk>) -> Self {
        let (changes, finished) = (watch::Sender::new(()), broadcast::Sender::new(BACKLOG));
        let senders = (changes.clone(), finished.clone());
        let database = Database::at(path, move |news| match news {
            News::Change => senders.0.send_replace(()),
            News::Finished(run) => drop(senders.1.send(Arc::new(run.clone()))),
        });
        let (database, used) = (Arc::new(database), Arc::default());
        let history = Self { database, disk, used, changes, finished, replanned: Arc::default() };
        tokio::spawn(history.clone().release_when_idle());
        history
    }

    async fn release_when_idle(self) {
        loop {
            self.used.notified().await;
            while tokio::time::timeout(RELEASE_AFTER, self.used.notified()).await.is_ok() {}
            let database = Arc::clone(&self.database);
            self.disk.run_patiently(move || database.release()).await;
        }
    }

    /// Binds `work` to the database, to be done on one of the disk's threads.
    fn job<T, Work>(&self, work: Work) -> impl FnOnce() -> T + Send + use<T, Work>
    where
        Work: FnOnce(&Database) -> T + Send,
    {
        let (database, used) = (Arc::clone(&self.database), Arc::clone(&self.used));
        move || {
            let outcome = work(&database);
            used.notify_one();
            outcome
        }
    }

    /// Makes the history of trials. What an earlier daemon has left at `path` is of no use.
    pub fn of_trials(path: PathBuf, disk: Arc<Disk>) -> Self {
        for ending in ["", "-wal", "-shm"] {
            let mut file = path.clone().into_os_string();
            file.push(ending);
            let _ = std::fs::remove_file(file);
        }
        let history = Self::at(path, disk);
        history.database.set_max_bytes(TRIAL_BYTES);
        history.database.number_runs_from(FIRST_TRIAL_RUN);
        history
    }

    pub fn configure(&self, file: &RigFile) {
        self.database.set_max_bytes(file.history.max_database.0);
    }

    /// Does `work` for a call, which fails if the disk stalls. Once `work` has begun, it is finished
    /// even so, and even if this future is dropped.
    pub async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Database) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let (sender, answer) = oneshot::channel();
        self.run_blocking(Box::new(move |database| drop(sender.send(work(database))))).await?;
        answer.await.expect("the work has run")
    }

    /// The work is boxed, so that the code for its thread is compiled once.
    async fn run_blocking(&self, work: Box<dyn FnOnce(&Database) + Send>) -> Result<(), Failure> {
        let job = self.job(move |database| {
            work(database);
            Ok(())
        });
        self.disk.run(&AT_ONCE, job).await
    }

    /// Does `work` for a run or the scheduler, which must know its outcome and so wait out a stall.
    pub async fn patiently<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Database) -> T + Send + 'static,
    ) -> T {
        self.disk.run_patiently(self.job(work)).await
    }

    pub async fn answer<Request: Clone + Send + 'static, Answer: Send + 'static>(
        &self,
        request: &Request,
        query: Query<Request, Answer>,
    ) -> Result<Answer, Failure> {
        let request = request.clone();
        self.with(move |database| query(database, &request)).await
    }

    /// Does as [`Self::answer`], for a query that goes through much of the history.
    pub async fn scan<Request: Clone + Send + 'static, Answer: Send + 'static>(
        &self,
        request: &Request,
        query: Query<Request, Answer>,
    ) -> Result<Answer, Failure> {
        let _turn = self.disk.unless_stalled(SCANS.acquire()).await?;
        self.answer(request, query).await
    }

    /// Returns the first answer that `is_news`, or else the one at the end of `wait`.
    pub async fn await_answer<Request: Clone + Send + 'static, Answer: Send + 'static>(
        &self,
        request: &Request,
        wait: Option<Span>,
        query: Query<Request, Answer>,
        is_news: impl Fn(&Answer) -> bool,
    ) -> Result<Answer, Failure> {
        let deadline = Instant::now() + wait.unwrap_or_default().0;
        let mut changes = self.changes.subscribe();
        loop {
            let is_last = Instant::now() >= deadline;
            let answer = self.answer(request, query).await?;
            if is_last || is_news(&answer) {
                return Ok(answer);
            }
            tokio::time::sleep(SHORTEST_PAUSE).await;
            let next_look = deadline.min(Instant::now() + LONGEST_PAUSE);
            let _ = tokio::time::timeout_at(next_look, changes.changed()).await;
        }
    }

    pub fn finished_runs(&self) -> broadcast::Receiver<Arc<Run>> {
        self.finished.subscribe()
    }
}
