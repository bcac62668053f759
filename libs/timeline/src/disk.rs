//! The disk of the state folder, which may stop answering at any time.
//!
//! A thread that waits for a disk cannot be interrupted. So disk work has threads of its own, and a
//! stall leaves all the others free.

use std::fs::File;
use std::ops::{Deref, DerefMut};
use std::panic::resume_unwind;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, OnceLock};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use rigd_base::work::{Errand, panics};
use rigd_base::{ErrorType, Failure};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;

/// The disk is probed this often while work on it is not done, to tell a stall from long work.
const PROBE_EVERY: Duration = Duration::from_millis(500);
/// An SD card that tidies itself pauses for seconds, and a call should outlast that.
const GIVE_UP_AFTER: Duration = Duration::from_secs(5);
pub(crate) const STALL_CAUSE: &str =
    "it is failing, overloaded or frozen, or its server is away; see the kernel's log";

/// Only its pool of blocking threads is used. They are started on demand, and end when idle.
static THREADS: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = Builder::new_current_thread();
    builder.thread_name("disk").max_blocking_threads(64).build().expect("it has no I/O driver")
});

pub(crate) type OnFailure = Box<dyn Fn(&Failure) + Send + Sync>;

pub struct Disk {
    pub(crate) folder: PathBuf,
    /// When the probe that is under way began.
    probing_since: Mutex<Option<Instant>>,
    /// When the recorder began the short piece of work that it is at.
    pub(crate) recording_since: Mutex<Option<Instant>>,
    pub(crate) on_failure: OnceLock<OnFailure>,
}

impl Disk {
    pub fn of(folder: PathBuf) -> Arc<Self> {
        Arc::new(Self {
            folder,
            probing_since: Mutex::default(),
            recording_since: Mutex::default(),
            on_failure: OnceLock::new(),
        })
    }

    /// Tells the log and `last_error` of a failure that no call will show.
    pub fn report(&self, failure: &Failure) {
        log::error!("{}; {}", failure.summary, failure.likely_causes.join("; or "));
        self.on_failure.get().iter().for_each(|tell| tell(failure));
    }

    /// Does `work` for a call, once one of `places` is free. It fails if the disk stalls. Work that
    /// has begun is finished all the same, and keeps its place until then.
    pub async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        places: &'static Semaphore,
        work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let in_turn = async {
            let errand = Errand::begin().await;
            let place = places.acquire().await;
            on_own_thread(move || {
                let _place = place;
                errand.run(work)?
            })
            .await
        };
        self.unless_stalled(in_turn).await?
    }

    /// Does `work` however long the disk takes. It is for tasks of which there are only few.
    pub async fn run_patiently<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        tokio::select! {
            biased;
            done = on_own_thread(work) => done,
            _ = self.stalled_for(Duration::MAX) => unreachable!("no stall lasts that long"),
        }
    }

    /// Has `work` done without waiting for it.
    pub fn in_background(work: impl FnOnce() + Send + 'static) {
        THREADS.spawn_blocking(work);
    }

    /// Awaits something that depends on the disk, and gives it up if the disk stalls.
    pub async fn unless_stalled<T>(
        self: &Arc<Self>,
        work: impl Future<Output = T>,
    ) -> Result<T, Failure> {
        tokio::select! {
            biased;
            done = work => Ok(done),
            failure = self.stalled_for(GIVE_UP_AFTER) => Err(failure),
        }
    }

    /// How long the disk has now kept a small write waiting.
    pub(crate) fn silence(&self) -> Duration {
        let waiting = [*self.probing_since.lock(), *self.recording_since.lock()];
        waiting.iter().flatten().map(Instant::elapsed).max().unwrap_or_default()
    }

    async fn stalled_for(self: &Arc<Self>, limit: Duration) -> Failure {
        while self.silence_after_pause().await < limit {
            self.probe();
        }
        let summary = format!(
            "this call needs the disk of {}, which has not answered for {} s",
            self.folder.display(),
            self.silence().max(limit).as_secs()
        );
        Failure::new(ErrorType::DiskStalled, summary, STALL_CAUSE)
    }

    async fn silence_after_pause(&self) -> Duration {
        tokio::time::sleep(PROBE_EVERY).await;
        self.silence()
    }

    /// Makes the smallest change that has to reach the disk. An error is an answer too.
    fn probe(self: &Arc<Self>) {
        let mut since = self.probing_since.lock();
        if since.is_some() {
            return;
        }
        let disk = Arc::clone(self);
        let probing = thread::Builder::new().name("disk probe".into()).spawn(move || {
            let _ = File::open(&disk.folder).and_then(|folder| {
                folder.set_modified(SystemTime::now()).and_then(|()| folder.sync_all())
            });
            *disk.probing_since.lock() = None;
        });
        *since = probing.is_ok().then(Instant::now);
    }
}

async fn on_own_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let outcome = THREADS.spawn_blocking(panics::carried(work)).await;
    outcome
        .expect("the disk's threads are never shut down")
        .unwrap_or_else(|panic| resume_unwind(panic))
}

/// Holds something that uses the disk when it is dropped, as a buffered file does, and drops it on
/// one of the disk's threads. A task that is cancelled would otherwise do that where it runs.
pub struct OnDisk<T: Send + 'static>(Option<T>);

impl<T: Send + 'static> OnDisk<T> {
    pub const fn new(value: T) -> Self {
        Self(Some(value))
    }

    pub fn into_inner(mut self) -> T {
        self.0.take().expect("only this and `drop` take it")
    }
}

impl<T: Send + 'static> Deref for OnDisk<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("it is there until the end")
    }
}

impl<T: Send + 'static> DerefMut for OnDisk<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0.as_mut().expect("it is there until the end")
    }
}

impl<T: Send + 'static> Drop for OnDisk<T> {
    fn drop(&mut self) {
        if let Some(value) = self.0.take() {
            Disk::in_background(move || drop(value));
        }
    }
}
