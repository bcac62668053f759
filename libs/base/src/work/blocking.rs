//! Work that blocks its thread.

use std::panic::resume_unwind;
use std::sync::Arc;

use tokio::sync::Semaphore;

use super::account::Account;
use super::panics;
use crate::memory;

/// Callers' work leaves the rest of the runtime's 512 threads to the daemon's own, such as the
/// commands that make an instrument safe.
static FREE_THREADS: Semaphore = Semaphore::const_new(192);

/// Does work that may block on a thread of its own. Once `work` has begun, it is finished even if
/// this future is dropped. A panic is the awaiting task's.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, outcome) = std::sync::mpsc::sync_channel(1);
    run(Box::new(move || drop(sender.send(work())))).await;
    outcome.try_recv().expect("the work has run")
}

/// The work is boxed, so that the code for its thread is compiled once.
async fn run(work: Box<dyn FnOnce() + Send>) {
    let account = Account::current();
    let permits = match &account {
        Some(account) => {
            let own = Arc::clone(&account.share().blocking).acquire_owned().await;
            Some((own, FREE_THREADS.acquire().await))
        }
        None => None,
    };
    let work = panics::carried(work);
    let working = tokio::task::spawn_blocking(move || {
        let (_permits, reading) = (permits, memory::of_this_thread());
        let outcome = work();
        if let Some(account) = account {
            account.book_since(reading);
        }
        outcome
    });
    match working.await {
        Ok(Ok(())) => {}
        Ok(Err(panic)) => resume_unwind(panic),
        // The runtime is shutting down.
        Err(_) => std::future::pending().await,
    }
}
