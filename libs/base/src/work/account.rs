//! What a caller may use of the threads, and what one of its calls holds.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};
use tokio::time::Instant;

use crate::{limits, memory};

/// A call that holds more than this many bytes is large.
pub(super) const LARGE: usize = 256 << 10;
/// How many threads work for one caller at once: on the pool, on work that blocks, and on errands.
const THREADS_EACH: usize = 2;
/// How many long or large calls are worked on at once.
const PLACES: u32 = 2;
/// How long a call keeps its place before it queues again.
const TENURE: Duration = Duration::from_millis(50);
/// The same for a growing call while much memory is in use. A call that is put aside keeps its memory, so
/// it is then better to let it finish.
const TENURE_ALONE: Duration = Duration::from_secs(2);

/// Calls line up here, so that each looks at the memory only when it is the next to get a place.
static QUEUE: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
static FREE_PLACES: Semaphore = Semaphore::const_new(PLACES as usize);

tokio::task_local! {
    static CURRENT: Option<Account>;
}

/// One caller's share. The queues for threads are first come, first served, and a share lets only
/// a few of its calls stand in them. So a caller gains nothing by making many calls.
#[derive(Clone)]
pub struct Share {
    pub(super) turns: Arc<Semaphore>,
    pub(super) blocking: Arc<Semaphore>,
    pub(super) errands: Arc<Semaphore>,
    /// The right to queue for a place, which one call has at a time.
    ticket: Arc<Semaphore>,
}

impl Default for Share {
    fn default() -> Self {
        let permits = |count| Arc::new(Semaphore::new(count));
        let [turns, blocking, errands] = [THREADS_EACH; 3].map(permits);
        Self { turns, blocking, errands, ticket: permits(1) }
    }
}

impl Share {
    /// Opens the account of a call.
    pub fn account(&self) -> Account {
        let (share, held) = (self.clone(), AtomicUsize::new(0));
        Account(Arc::new(Inner {
            share,
            held,
            is_starting: false.into(),
            claims: Mutex::default(),
        }))
    }
}

/// One call's memory and its place. Dropping the last clone gives everything up.
#[derive(Clone)]
pub struct Account(Arc<Inner>);

struct Inner {
    share: Share,
    held: AtomicUsize,
    is_starting: AtomicBool,
    claims: Mutex<Claims>,
}

#[derive(Default)]
struct Claims {
    ticket: Option<OwnedSemaphorePermit>,
    /// The place, and the end of its tenure.
    place: Option<(SemaphorePermit<'static>, Instant)>,
}

impl Account {
    /// Runs `call` on this account.
    pub fn scope<F: Future>(&self, call: F) -> impl Future<Output = F::Output> + use<F> {
        Self::carry(Some(self.clone()), call)
    }

    pub(super) fn carry<F: Future>(
        account: Option<Self>,
        work: F,
    ) -> impl Future<Output = F::Output> + use<F> {
        CURRENT.scope(account, work)
    }

    pub(super) fn current() -> Option<Self> {
        CURRENT.try_with(Clone::clone).ok().flatten()
    }

    /// Whether the current call still waits for its first turn, or is taking it.
    pub fn is_starting() -> bool {
        Self::current().is_some_and(|account| account.0.is_starting.load(Relaxed))
    }

    pub(super) fn set_starting(&self, is_starting: bool) {
        self.0.is_starting.store(is_starting, Relaxed);
    }

    pub(super) fn share(&self) -> &Share {
        &self.0.share
    }

    fn claims(&self) -> MutexGuard<'_, Claims> {
        self.0.claims.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Books what this thread has allocated or freed since `reading`, and returns a new reading.
    pub(super) fn book_since(&self, reading: isize) -> isize {
        let now = memory::of_this_thread();
        // A call may free what another thread has made for it.
        let add = |held: usize| Some(held.saturating_add_signed(now.wrapping_sub(reading)));
        let _ = self.0.held.fetch_update(Relaxed, Relaxed, add);
        now
    }

    pub(super) fn held(&self) -> usize {
        self.0.held.load(Relaxed)
    }

    pub(super) fn is_large(&self) -> bool {
        self.held() > LARGE
    }

    /// The end of the call's tenure, if it has a place.
    pub(super) fn tenure(&self) -> Option<Instant> {
        self.claims().place.as_ref().map(|&(_, until)| until)
    }

    /// Waits for a place, unless the call has one. `grows` says that it is taking much memory.
    pub(super) async fn take_place(&self, grows: bool) {
        if self.tenure().is_some() {
            return;
        }
        if self.claims().ticket.is_none() {
            // This call may hold what others wait for, such as a connection to the database. So it
            // gets a turn now and then even if its caller never reads the answer before it.
            let waiting = Arc::clone(&self.share().ticket).acquire_owned();
            let ticket = tokio::time::timeout(limits::STALLED_CLIENT, waiting).await;
            self.claims().ticket = ticket.ok().and_then(Result::ok);
        }
        let _first = QUEUE.lock().await;
        // With much in use, growing calls go one at a time, so that only one can pass the budget.
        let goes_alone = grows && memory::used() > memory::budget() / 4;
        let (places, tenure) = if goes_alone { (PLACES, TENURE_ALONE) } else { (1, TENURE) };
        let Ok(place) = FREE_PLACES.acquire_many(places).await else { return };
        self.claims().place = Some((place, Instant::now() + tenure));
    }

    /// Lets other callers go on. The caller's own next large call still waits for this one.
    pub(super) fn leave_place(&self) {
        self.claims().place = None;
    }

    /// Lets all others go on, because the call now waits for something that may take long.
    pub fn rest(&self) {
        *self.claims() = Claims::default();
    }

    /// Says that only the sending of its answer is left. If that is large, the caller's next large
    /// call waits until this account is dropped. So answers do not pile up for a slow reader.
    pub fn finish(&self) {
        if self.is_large() { self.leave_place() } else { self.rest() }
    }
}
