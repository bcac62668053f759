//! When to start a program or a device again: soon, and ever later while it keeps failing.

use std::time::Duration;

use rigd_base::Backoff;
use tokio::time::Instant;

const FIRST_DELAY: Duration = Duration::from_millis(200);
const LONGEST_DELAY: Duration = Duration::from_secs(10);
/// A failure after it has run for this long counts as its first.
const STABLE_AFTER: Duration = Duration::from_secs(60);

pub struct Retry {
    backoff: Backoff,
    pub due: Instant,
}

impl Default for Retry {
    fn default() -> Self {
        Self { backoff: Backoff::new(FIRST_DELAY, LONGEST_DELAY), due: Instant::now() }
    }
}

impl Retry {
    /// Notes a failure, and returns when the next attempt is due.
    pub fn failed(&mut self) -> Instant {
        if self.due.elapsed() > STABLE_AFTER {
            self.backoff.reset();
        }
        self.due = Instant::now() + self.backoff.next_delay();
        self.due
    }
}
