//! What the worker asks of an instrument although no call has read a channel.

use rigd_base::Failure;
use tokio::time::Instant;

use super::Worker;
use crate::hw::channels::Driver;

impl Worker {
    pub(super) fn next_watch(&self, driver: &impl Driver) -> Option<Instant> {
        let period = self.channels.values().find_map(|channel| driver.watch_period(channel));
        period.map(|period| Instant::now() + period)
    }

    /// Reads the watched channels, which puts those that have changed on the timeline.
    pub(super) async fn watch(&mut self, driver: &mut impl Driver) {
        let watched = self.channels.iter().filter(|(_, it)| driver.watch_period(it).is_some());
        let mut outcome = Ok(());
        for name in Vec::from_iter(watched.map(|(name, _)| name.clone())) {
            if !driver.is_open() || !self.rests.is_empty() {
                break;
            }
            outcome = self.read(driver, &name).await.map(drop).and(outcome);
        }
        drop(self.track_unasked(driver, outcome));
    }

    pub(super) async fn greet(&mut self, driver: &mut impl Driver) -> Result<(), Failure> {
        if driver.is_open() {
            let outcome = driver.greet().await;
            return self.track_unasked(driver, outcome);
        }
        let outcome = self.make_safe(driver).await;
        self.track(driver, outcome)
    }

    fn track_unasked(
        &mut self,
        driver: &impl Driver,
        outcome: Result<(), Failure>,
    ) -> Result<(), Failure> {
        if let Some(loss) = outcome.as_ref().err().filter(|_| !driver.is_open()) {
            self.keep_for_next_call(loss.clone());
        }
        self.track(driver, outcome)
    }
}
