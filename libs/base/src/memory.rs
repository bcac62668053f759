//! The daemon's one budget of memory.
//!
//! Nothing is reserved or estimated. The daemon's allocator counts what is in use, so the budget
//! covers every call, run and parser alike. A program that installs no [`Gauge`] has no budget.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use crate::values::Size;
use crate::{ErrorType, Failure, limits};

const REMEDY: &str =
    "on a computer with memory to spare, raise `memory` under `[limits]` in the rig file";

/// How the program's allocator is read.
pub struct Gauge {
    /// The bytes that are allocated.
    pub in_use: fn() -> usize,
    /// The bytes that the calling thread has allocated, less those that it has freed.
    pub of_this_thread: fn() -> isize,
}

static GAUGE: OnceLock<Gauge> = OnceLock::new();
static BUDGET: AtomicUsize = AtomicUsize::new(limits::MEMORY as usize);
static SET_APART: AtomicUsize = AtomicUsize::new(0);

/// Only the first call has an effect.
pub fn install(gauge: Gauge) {
    let _ = GAUGE.set(gauge);
}

pub fn set_budget(Size(bytes): Size) {
    BUDGET.store(usize::try_from(bytes).unwrap_or(usize::MAX), Relaxed);
}

pub(crate) fn budget() -> usize {
    BUDGET.load(Relaxed)
}

/// Says how many of the allocated bytes belong to capture, which has limits of its own.
pub fn set_apart(bytes: usize) {
    SET_APART.store(bytes, Relaxed);
}

/// The bytes that count against the budget.
pub(crate) fn used() -> usize {
    GAUGE.get().map_or(0, |gauge| (gauge.in_use)().saturating_sub(SET_APART.load(Relaxed)))
}

/// A running total. Two readings on one thread differ by what it has allocated and kept meanwhile.
pub(crate) fn of_this_thread() -> isize {
    GAUGE.get().map_or(0, |gauge| (gauge.of_this_thread)())
}

/// Whether so much is in use that nobody may keep more than their share.
pub fn is_short() -> bool {
    used() > budget() / 4 * 3
}

/// Refuses while the budget is spent.
pub fn check() -> Result<(), Failure> {
    check_room_for(0)
}

/// Refuses if so many more bytes would pass the budget.
pub(crate) fn check_room_for(bytes: usize) -> Result<(), Failure> {
    if used().saturating_add(bytes) <= budget() { Ok(()) } else { Err(refusal()) }
}

/// The failure of a call for which there is no memory now.
pub fn refusal() -> Failure {
    let summary = format!("rigd's budget of memory, {}, is spent", Size(budget() as u64));
    let cause = "large results, runs or files of other calls hold it: try again, or ask for less";
    Failure::new(ErrorType::OutOfMemory, summary, cause).or_cause(REMEDY)
}

/// Refuses a piece of work that has taken `bytes` by itself, if that leaves too little for others.
pub(crate) fn check_piece(what: &str, bytes: usize, budget: usize) -> Result<(), Failure> {
    if bytes <= budget / 4 * 3 {
        return Ok(());
    }
    let budget = Size(budget as u64);
    let summary = format!("{what} takes more than three quarters of rigd's {budget} of memory");
    let cause = "split it, or make it smaller";
    Err(Failure::new(ErrorType::OutOfMemory, summary, cause).or_cause(REMEDY))
}

/// Waits for a client to send or take the rest of a large message. Fails if the client has
/// stalled while memory is short, so that it cannot keep the budget from others.
pub async fn unless_hoarded<T>(transfer: impl Future<Output = T>) -> std::io::Result<T> {
    let mut transfer = std::pin::pin!(transfer);
    let mut timeout = limits::STALLED_CLIENT;
    loop {
        match tokio::time::timeout(timeout, &mut transfer).await {
            Ok(outcome) => return Ok(outcome),
            Err(_) if is_short() => return Err(std::io::ErrorKind::TimedOut.into()),
            Err(_) => timeout = Duration::from_secs(1),
        }
    }
}
