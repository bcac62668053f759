//! Work of unknown size, such as parsing a user's files, which can be stopped part-way.
//!
//! A [`checkpoint`] stops it by unwinding, so a parser needs no error of its own for that.

use std::cell::RefCell;
use std::panic::resume_unwind;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::account::Account;
use super::blocking::off_thread;
use super::panics;
use crate::{ErrorType, Failure, memory};

/// Work is costly once it has taken this long, or this many bytes.
const COSTLY_TIME: Duration = Duration::from_millis(100);
const COSTLY_BYTES: usize = 1 << 20;
/// How often work that waits looks whether its caller is still there.
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// Callers' costly work is done one piece at a time. All other work passes it.
static COSTLY: Semaphore = Semaphore::const_new(1);

thread_local! {
    static WATCHED: RefCell<Option<Watched>> = const { RefCell::new(None) };
}

struct Watched {
    what: &'static str,
    reading: isize,
    began: Instant,
    /// This leads nowhere once nobody awaits the work. Work that is not awaited has none.
    awaited: Option<Weak<()>>,
    /// Whether the work is a caller's, and so queues with that of others.
    queues: bool,
    permit: Option<SemaphorePermit<'static>>,
}

impl Watched {
    fn new(what: &'static str, awaited: Option<Weak<()>>, queues: bool) -> Self {
        let (reading, began) = (memory::of_this_thread(), Instant::now());
        Self { what, reading, began, awaited, queues, permit: None }
    }

    fn check_awaited(&self) -> Result<(), Failure> {
        if self.awaited.as_ref().is_some_and(|awaited| awaited.strong_count() == 0) {
            return Err(Failure::new(ErrorType::Cancelled, "the caller has gone", "call again"));
        }
        Ok(())
    }

    fn check(&mut self) -> Result<(), Failure> {
        self.check_awaited()?;
        let held = usize::try_from(memory::of_this_thread().wrapping_sub(self.reading));
        let held = held.unwrap_or_default();
        memory::check_piece(self.what, held)?;
        if !self.queues {
            return Ok(());
        }
        if self.permit.is_none() && (held > COSTLY_BYTES || self.began.elapsed() > COSTLY_TIME) {
            self.permit = Handle::current().block_on(self.wait_for_permit())?;
        }
        if held > COSTLY_BYTES { memory::check() } else { Ok(()) }
    }

    async fn wait_for_permit(&self) -> Result<Option<SemaphorePermit<'static>>, Failure> {
        let mut waiting = std::pin::pin!(COSTLY.acquire());
        loop {
            match tokio::time::timeout(LOOK_EVERY, &mut waiting).await {
                Ok(permit) => return Ok(permit.ok()),
                Err(_) => self.check_awaited()?,
            }
        }
    }

    fn run<T>(self, work: impl FnOnce() -> T) -> Result<T, Failure> {
        let outer = WATCHED.replace(Some(self));
        let outcome = panics::caught(panics::is_contained(), work);
        WATCHED.set(outer);
        outcome.map_err(|panic| match panic.downcast::<Failure>() {
            Ok(failure) => *failure,
            Err(panic) => resume_unwind(panic),
        })
    }
}

/// Does `work` on a thread of its own. At its checkpoints it takes turns with other callers, and
/// stops if this future has been dropped or the memory is spent. `what` names it in a refusal.
pub async fn stoppable<T: Send + 'static>(
    what: &'static str,
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    let (awaited, queues) = (Arc::new(()), Account::current().is_some());
    let link = Arc::downgrade(&awaited);
    off_thread(move || Watched::new(what, Some(link), queues).run(work)?).await
}

/// Does `work` here, and stops it at a checkpoint if it takes too much of the budget by itself.
pub fn within_budget<T>(what: &'static str, work: impl FnOnce() -> T) -> Result<T, Failure> {
    Watched::new(what, None, false).run(work)
}

/// Marks a point at which a long loop may be held or stopped. Outside [`stoppable`] and
/// [`within_budget`] it does nothing. No lock may be held across it.
pub fn checkpoint() {
    let outcome = WATCHED.with_borrow_mut(|watched| watched.as_mut().map(Watched::check));
    if let Some(Err(failure)) = outcome {
        resume_unwind(Box::new(failure));
    }
}
