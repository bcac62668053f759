//! What the worker asks of an instrument although no call has read a channel.

use rigd_base::Failure;
use tokio::time::Instant;

use super::Worker;

impl Worker {
    pub(super) fn next_watch(&self) -> Option<Instant> {
        let period = self.channels.values().find_map(|channel| self.driver.watch_period(channel));
        period.map(|period| Instant::now() + period)
    }

    /// Reads the watched channels, which puts those that have changed on the timeline.
    pub(super) async fn watch(&mut self) {
        let watched =
            self.channels.iter().filter(|(_, channel)| self.driver.watch_period(channel).is_some());
        let mut outcome = Ok(());
        for name in Vec::from_iter(watched.map(|(name, _)| name.clone())) {
            if !self.driver.is_open() || !self.rests.is_empty() {
                break;
            }
            outcome = self.read(&name).await.map(drop).and(outcome);
        }
        drop(self.track_unasked(outcome));
    }

    pub(super) async fn greet(&mut self) -> Result<(), Failure> {
        if self.driver.is_open() {
            let outcome = self.driver.greet().await;
            return self.track_unasked(outcome);
        }
        let outcome = self.make_safe().await;
        self.track(outcome)
    }
}
