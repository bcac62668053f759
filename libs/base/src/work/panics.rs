//! Panics that fail one piece of work, and not the whole program.

use std::any::Any;
use std::cell::Cell;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::task::Poll;

use crate::text::{printable, shortened};
use crate::{ErrorType, Failure};

thread_local! {
    static IS_CONTAINED: Cell<bool> = const { Cell::new(false) };
}

/// Whether a panic on this thread would now be caught and reported. The daemon's hook asks this.
pub fn is_contained() -> bool {
    IS_CONTAINED.get()
}

/// Runs `work` for another thread, which is to be handed the panic if there is one.
pub(super) fn caught<T>(is_contained: bool, work: impl FnOnce() -> T) -> std::thread::Result<T> {
    let before = IS_CONTAINED.replace(is_contained);
    let outcome = catch_unwind(AssertUnwindSafe(work));
    IS_CONTAINED.set(before);
    outcome
}

/// Makes `work` ready for another thread. A panic there is contained if one here would be, and the
/// thread that awaits it has to resume it.
pub fn carried<T>(work: impl FnOnce() -> T) -> impl FnOnce() -> std::thread::Result<T> {
    let is_contained = is_contained();
    move || caught(is_contained, work)
}

/// Turns a panic of `work` into a failure. What `work` was changing may be left half done.
pub fn contain<T>(work: impl FnOnce() -> T) -> Result<T, Failure> {
    caught(true, work).map_err(|panic| failure_of(&*panic))
}

/// Does as [`contain`] for a future, and for the work that it hands to other threads.
pub async fn contain_future<T>(work: impl Future<Output = T>) -> Result<T, Failure> {
    let mut work = pin!(work);
    poll_fn(|context| match contain(|| work.as_mut().poll(context)) {
        Ok(poll) => poll.map(Ok),
        Err(failure) => Poll::Ready(Err(failure)),
    })
    .await
}

/// The failure that stands for a panic.
pub fn failure_of(panic: &dyn Any) -> Failure {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("it gave no reason");
    Failure::new(
        ErrorType::InternalError,
        format!("rigd met a bug of its own: {}", printable(&shortened(text, 300))),
        "the rig goes to its safe state, and capture goes on; report the bug with rigd's log",
    )
}
