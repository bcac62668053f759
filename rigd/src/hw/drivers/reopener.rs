//! Opening a device again after it has gone away.

use std::thread::{self, JoinHandle};
use std::time::Duration;

use rigd_api::ops::Problem;
use rigd_base::Backoff;
use rigd_frames::MonoTime;

const FIRST_RETRY: Duration = Duration::from_millis(100);
const LAST_RETRY: Duration = Duration::from_secs(2);

/// Opens a device on a thread of its own, because a driver can take seconds, and backs off.
pub struct Reopener<T> {
    attempt: Option<JoinHandle<Result<T, Problem>>>,
    not_before: MonoTime,
    backoff: Backoff,
}

impl<T: Send + 'static> Reopener<T> {
    pub const fn new() -> Self {
        Self {
            attempt: None,
            not_before: MonoTime::MIN,
            backoff: Backoff::new(FIRST_RETRY, LAST_RETRY),
        }
    }

    pub fn is_due(&self, now: MonoTime) -> bool {
        self.attempt.is_none() && now >= self.not_before
    }

    pub fn begin(
        &mut self,
        now: MonoTime,
        open: impl FnOnce() -> Result<T, Problem> + Send + 'static,
    ) {
        self.not_before = now + self.backoff.next_delay();
        self.attempt = thread::Builder::new().name("open".into()).spawn(open).ok();
    }

    /// The outcome of an attempt that has ended.
    pub fn outcome(&mut self) -> Option<Result<T, Problem>> {
        let outcome = self.attempt.take_if(|attempt| attempt.is_finished())?.join().ok()?;
        if outcome.is_ok() {
            self.backoff.reset();
        }
        Some(outcome)
    }
}
