//! Calls that must run on the main thread, because they drive.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use tokio::sync::{Mutex, Notify};

use super::account::Account;
use crate::memory;

/// After this much work on such calls, the main thread looks at its sockets and timers.
const SLICE: Duration = Duration::from_millis(1);

/// The time that has been worked since the last look.
static WORKED: Mutex<Duration> = Mutex::const_new(Duration::ZERO);

#[derive(Default)]
struct Woken(Notify);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}

/// Runs `call` on this thread, in turns with others of its kind and in the order of their arrival.
/// However many there are, what is not among them, such as a stop, waits for one turn at most.
pub async fn in_turn<T>(call: impl Future<Output = T>) -> T {
    let (mut call, account) = (pin!(call), Account::current());
    let woken = Arc::new(Woken::default());
    let waker = Waker::from(Arc::clone(&woken));
    account.iter().for_each(|account| account.set_starting(true));
    loop {
        let mut worked = WORKED.lock().await;
        if *worked >= SLICE {
            *worked = Duration::ZERO;
            tokio::task::yield_now().await;
        }
        let (began, reading) = (Instant::now(), memory::of_this_thread());
        let poll = call.as_mut().poll(&mut Context::from_waker(&waker));
        *worked += began.elapsed();
        drop(worked);
        if let Some(account) = &account {
            account.book_since(reading);
            account.set_starting(false);
        }
        match poll {
            Poll::Ready(outcome) => return outcome,
            Poll::Pending => woken.0.notified().await,
        }
    }
}
