//! Work of unknown size, such as parsing a user's files, which can be stopped part-way.
//!
//! A [`checkpoint`] stops it by unwinding, so a parser needs no error of its own for that.

use std::cell::RefCell;
use std::panic::resume_unwind;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use super::account::Account;
use super::blocking::off_thread;
use super::panics;
use crate::values::Size;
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

/// How work stands to that of others.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    /// It is the daemon's own, and stops only if it is too large by itself.
    Own,
    /// It also stops when the budget is spent.
    Yields,
    /// It also queues with the costly work of other callers.
    Queues,
}

struct Watched {
    what: &'static str,
    budget: usize,
    standing: Standing,
    /// This leads nowhere once nobody awaits the work. Work that is not awaited has none.
    awaited: Option<Weak<()>>,
    reading: isize,
    /// When the work began, or its latest turn.
    began: Instant,
    permit: Option<SemaphorePermit<'static>>,
}

impl Watched {
    /// It must be made on the thread that does the work.
    fn new(what: &'static str, standing: Standing, awaited: Option<Weak<()>>) -> Self {
        let (budget, reading, began) = (memory::budget(), memory::of_this_thread(), Instant::now());
        Self { what, budget, standing, awaited, reading, began, permit: None }
    }

    fn check_awaited(&self) -> Result<(), Failure> {
        if self.awaited.as_ref().is_some_and(|awaited| awaited.strong_count() == 0) {
            return Err(Failure::new(ErrorType::Cancelled, "the caller has gone", "call again"));
        }
        Ok(())
    }

    fn check(&mut self, to_come: usize) -> Result<(), Failure> {
        self.check_awaited()?;
        let held = usize::try_from(memory::of_this_thread().wrapping_sub(self.reading));
        let held = held.unwrap_or_default().saturating_add(to_come);
        memory::check_piece(self.what, held, self.budget)?;
        // Work that holds little can be put aside, and so need not keep others waiting to its end.
        let has_had_its_turn = self.permit.is_some() && self.began.elapsed() > 2 * COSTLY_TIME;
        if has_had_its_turn && held < 8 * COSTLY_BYTES {
            self.permit = None;
        }
        if self.standing == Standing::Queues
            && self.permit.is_none()
            && (held > COSTLY_BYTES || self.began.elapsed() > COSTLY_TIME)
        {
            self.permit = Handle::current().block_on(self.wait_for_permit())?;
            self.began = Instant::now();
        }
        if self.standing != Standing::Own && held > COSTLY_BYTES {
            memory::check_room_for(to_come)?;
        }
        Ok(())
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
    let standing = Account::current().map_or(Standing::Own, |_| Standing::Queues);
    let awaited = Arc::new(());
    let link = Arc::downgrade(&awaited);
    off_thread(move || Watched::new(what, standing, Some(link)).run(work)?).await
}

/// Does `work` here, and stops it at a checkpoint if it takes too much of `budget` by itself.
pub fn within_budget<T>(
    what: &'static str,
    budget: Size,
    work: impl FnOnce() -> T,
) -> Result<T, Failure> {
    let budget = usize::try_from(budget.0).unwrap_or(usize::MAX);
    Watched { budget, ..Watched::new(what, Standing::Own, None) }.run(work)
}

/// A call's work on the threads of another pool, such as the disk's. A caller has only a few
/// errands at a time. Each stops at a checkpoint if the memory is spent, and waits at none.
pub struct Errand(Option<OwnedSemaphorePermit>);

impl Errand {
    pub async fn begin() -> Self {
        let Some(account) = Account::current() else { return Self(None) };
        Self(Arc::clone(&account.share().errands).acquire_owned().await.ok())
    }

    pub fn run<T>(self, work: impl FnOnce() -> T) -> Result<T, Failure> {
        let standing = if self.0.is_some() { Standing::Yields } else { Standing::Own };
        Watched::new("the file that this call reads", standing, None).run(work)
    }
}

/// Marks a point at which a long loop may be held or stopped. In work that none of the above has
/// started it does nothing. No lock may be held across it.
pub fn checkpoint() {
    checkpoint_before(0);
}

/// A [`checkpoint`] after which the work takes so many bytes at once.
pub fn checkpoint_before(bytes: u64) {
    let bytes = usize::try_from(bytes).unwrap_or(usize::MAX);
    let outcome = WATCHED.with_borrow_mut(|watched| Some(watched.as_mut()?.check(bytes)));
    if let Some(Err(failure)) = outcome {
        resume_unwind(Box::new(failure));
    }
}
