//! Futures that are polled on other threads than the main one, a turn at a time.
//!
//! A turn lasts until the future waits or gives way. A call that is short and small gets its turns
//! at once. One that has given way, or holds much memory, first needs one of a few places.

use std::cell::Cell;
use std::panic::resume_unwind;
use std::pin::Pin;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use tokio::sync::{Notify, Semaphore};
use tokio::time::timeout_at;

use super::account::{Account, LARGE};
use super::panics;
use crate::progress::Reporter;
use crate::{Failure, memory};

/// A future gives way once its turn has lasted this long.
const SLICE: Duration = Duration::from_millis(2);
/// Most calls wait once or twice for some microseconds. In a call's first turn the thread waits
/// with it for this long, which spares it the way back through the main thread.
const LINGER: Duration = Duration::from_micros(500);
/// A turn that was expected to be short and takes longer than this no longer holds up others.
const SHORT_TURN: Duration = Duration::from_millis(20);
/// The same for a turn in a place. Were it shorter, large results would be built many at once.
const LONG_TURN: Duration = Duration::from_secs(5);
/// A call keeps its place while it waits this long for the disk, and not through a stall.
const LONGEST_WAIT: Duration = Duration::from_millis(100);
/// A call grows if it takes more than so many bytes in a turn.
const GROWTH: usize = LARGE / 8;
/// What a call has gathered takes about this many times as much again once it is an answer.
const AS_ANSWER: usize = 4;

static SHORT_TURNS: Semaphore = Semaphore::const_new(4);
/// This bounds the threads even if turns block, as a read from a stalled disk does.
static FREE_THREADS: Semaphore = Semaphore::const_new(192);

type Work = Pin<Box<dyn Future<Output = ()> + Send>>;

/// What a future needs for its next turn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Nothing,
    /// It has more to compute.
    Time,
    /// It is about to take much memory, and keeps its place even while it waits.
    Room,
}

#[derive(Clone, Copy)]
struct Turn {
    began: Instant,
    /// The thread's reading of memory, up to which the account has been booked.
    reading: isize,
    /// What the call held when the turn began.
    held: usize,
    need: Need,
}

thread_local! {
    static TURN: Cell<Option<Turn>> = const { Cell::new(None) };
}

/// Wakes whichever waits for the future: the thread of its turn, or its task on the main thread.
#[derive(Default)]
struct Woken {
    is_woken: Mutex<bool>,
    thread: Condvar,
    task: Notify,
}

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        *self.flag() = true;
        self.thread.notify_one();
        self.task.notify_one();
    }
}

impl Woken {
    fn flag(&self) -> MutexGuard<'_, bool> {
        self.is_woken.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self) -> bool {
        std::mem::take(&mut *self.flag())
    }

    fn linger(&self) -> bool {
        drop(self.thread.wait_timeout_while(self.flag(), LINGER, |is_woken| !*is_woken));
        self.take()
    }

    async fn wait(&self) {
        while !self.take() {
            self.task.notified().await;
        }
    }
}

struct Task {
    work: Work,
    woken: Arc<Woken>,
    account: Option<Account>,
    is_new: bool,
}

impl Task {
    /// Gives the task back with its need, unless it has ended.
    fn take_turn(mut self) -> Option<(Self, Need)> {
        let (began, waker) = (Instant::now(), Waker::from(Arc::clone(&self.woken)));
        let held = self.account.as_ref().map_or(0, Account::held);
        let reading = memory::of_this_thread();
        TURN.set(Some(Turn { began, reading, held, need: Need::Nothing }));
        let lingers = std::mem::take(&mut self.is_new);
        loop {
            let poll = self.work.as_mut().poll(&mut Context::from_waker(&waker));
            let need = book(self.account.as_ref()).map_or(Need::Nothing, |turn| turn.need);
            if poll.is_ready() {
                return None;
            }
            let is_small = !self.account.as_ref().is_some_and(Account::is_large);
            let may_stay = lingers && is_small && need == Need::Nothing && began.elapsed() < SLICE;
            if !(may_stay && self.woken.linger()) {
                return Some((self, need));
            }
        }
    }
}

/// Brings the account up to date, and returns the turn that this thread is taking.
fn book(account: Option<&Account>) -> Option<Turn> {
    let mut turn = TURN.get()?;
    if let Some(account) = account {
        turn.reading = account.book_since(turn.reading);
        TURN.set(Some(turn));
    }
    Some(turn)
}

/// Runs `work` on the pool. Dropping this future drops `work`, at once or at the end of its turn.
/// A panic is the awaiting task's.
pub async fn elsewhere<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    let (sender, outcome) = std::sync::mpsc::sync_channel(1);
    run(Box::pin(async move { drop(sender.send(work.await)) })).await;
    outcome.try_recv().expect("the work has run")
}

/// Does `work`, whose cost grows with what the call holds: here if that is little, or else on the
/// pool.
pub async fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    if Account::current().is_some_and(|account| account.is_large()) {
        elsewhere(async move { work() }).await
    } else {
        work()
    }
}

/// Does `work`, which takes much memory at once, on the pool and in a place.
pub async fn with_room<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Failure> {
    let outcome = elsewhere(async move { make_room().await.map(|()| work()) }).await;
    Account::current().iter().for_each(Account::rest);
    outcome
}

async fn run(work: Work) {
    if TURN.get().is_some() {
        return work.await;
    }
    let account = Account::current();
    let work = Box::pin(Account::carry(account.clone(), Reporter::current().scope(work)));
    let mut task = Task { work, woken: Arc::default(), account: account.clone(), is_new: true };
    // A call that is large already comes here to have its result written out.
    let mut grows = account.as_ref().is_some_and(Account::is_large);
    let mut need = Need::Nothing;
    let held = || account.as_ref().map_or(0, Account::held);
    let mut held_before = held();
    account.iter().for_each(|account| account.set_starting(true));
    while let Some(next) = give_turn(task, need, grows).await {
        (task, need) = next;
        grows = need == Need::Room || held() > held_before + GROWTH;
        held_before = held();
        let Some(account) = &account else {
            task.woken.wait().await;
            continue;
        };
        account.set_starting(false);
        if need == Need::Nothing {
            account.rest();
        }
        with_tenure(account, task.woken.wait()).await;
    }
    account.iter().for_each(|account| account.set_starting(false));
}

/// Waits for `event`, and gives the call's place up if its tenure ends before that is over.
async fn with_tenure<T>(account: &Account, event: impl Future<Output = T>) -> T {
    let mut event = std::pin::pin!(event);
    if let Some(until) = account.tenure() {
        let now = tokio::time::Instant::now();
        if until > now
            && let Ok(outcome) = timeout_at(until.min(now + LONGEST_WAIT), &mut event).await
        {
            return outcome;
        }
        account.leave_place();
    }
    event.await
}

async fn give_turn(task: Task, need: Need, grows: bool) -> Option<(Task, Need)> {
    let account = task.account.clone();
    let (mut permits, mut short_turn) = (None, None);
    if let Some(account) = &account {
        let mut own = None;
        if need != Need::Nothing || account.is_large() {
            account.take_place(grows).await;
        } else {
            own = Some(Arc::clone(&account.share().turns).acquire_owned().await);
            short_turn = Some(SHORT_TURNS.acquire().await);
        }
        permits = Some((own, FREE_THREADS.acquire().await));
    }
    let take_turn = panics::carried(|| task.take_turn());
    let mut turn = tokio::task::spawn_blocking(move || {
        let _permits = permits;
        let outcome = take_turn();
        TURN.set(None);
        outcome
    });
    let longest = if short_turn.is_some() { SHORT_TURN } else { LONG_TURN };
    let outcome = match tokio::time::timeout(longest, &mut turn).await {
        Ok(outcome) => outcome,
        Err(_) => {
            drop(short_turn);
            account.iter().for_each(Account::leave_place);
            turn.await
        }
    };
    match outcome {
        Ok(Ok(next)) => next,
        Ok(Err(panic)) => resume_unwind(panic),
        // The runtime is shutting down.
        Err(_) => std::future::pending().await,
    }
}

fn note(need: Need) {
    TURN.set(TURN.get().map(|turn| Turn { need: turn.need.max(need), ..turn }));
}

/// Ends the turn, and asks for the next one.
async fn end_turn(need: Need) {
    note(need);
    let mut has_ended = false;
    std::future::poll_fn(|context| {
        if std::mem::replace(&mut has_ended, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

/// A long loop calls this in each round, so that others get their turns and a cancellation takes
/// effect. It refuses a large call that is still growing if its answer would not fit the budget.
pub async fn give_way() -> Result<(), Failure> {
    let account = Account::current();
    let Some(turn) = book(account.as_ref()) else {
        tokio::task::coop::consume_budget().await;
        return Ok(());
    };
    let large = account.filter(Account::is_large);
    if let Some(held) = large.as_ref().map(Account::held).filter(|&held| held > turn.held + GROWTH)
    {
        memory::check_room_for((AS_ANSWER * held).min(memory::budget() / 3))?;
    }
    if turn.began.elapsed() > SLICE || large.is_some_and(|account| account.tenure().is_none()) {
        end_turn(Need::Time).await;
    }
    Ok(())
}

/// A call on the pool awaits this before it takes much memory at once. It waits for a place, and is
/// refused if the budget is spent.
pub async fn make_room() -> Result<(), Failure> {
    let Some(account) = Account::current().filter(|_| TURN.get().is_some()) else { return Ok(()) };
    if account.tenure().is_none() {
        end_turn(Need::Room).await;
    }
    note(Need::Room);
    memory::check()
}
