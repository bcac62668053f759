//! Choosing which of three nodes leads.
//!
//! The leader rewrites one key each second, by compare-and-set. Another node takes the key once it
//! has seen it unchanged for a term, and the leader steps down a little before that. Each counts on
//! its own clock, so the clocks need not agree. A leader that was frozen may still act for a moment,
//! which is why its journal is changed by compare-and-set too.

use std::time::Duration;

use async_nats::jetstream::{self, kv};
use rigd_frames::Name;
use rigd_lab::Lab;
use tokio::time::{Instant, sleep, timeout_at};

const BUCKET: &str = "election";
const KEY: &str = "leader";
const TERM: Duration = Duration::from_secs(5);
const RENEW_EVERY: Duration = Duration::from_secs(1);
const STEP_DOWN_AFTER: Duration = Duration::from_secs(4);
const RETRY_PAUSE: Duration = Duration::from_millis(250);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Election {
    store: kv::Store,
    me: Name,
    /// This is the key's revision as last read, and when we first saw it.
    seen: Option<(u64, Instant)>,
}

impl Election {
    /// Waits for JetStream. A new lab needs all its nodes for that, and `on_too_few` is told for how
    /// long JetStream has been saying that it lacks one.
    pub async fn open(lab: &Lab, replicas: usize, mut on_too_few: impl FnMut(Duration)) -> Self {
        let mut jetstream = jetstream::new(lab.nats().clone());
        jetstream.set_timeout(REQUEST_TIMEOUT);
        let config =
            kv::Config { bucket: BUCKET.into(), num_replicas: replicas, ..Default::default() };
        let mut too_few_since = None;
        let store = loop {
            if let Ok(store) = jetstream.get_key_value(BUCKET).await {
                break store;
            }
            match jetstream.create_key_value(config.clone()).await {
                Ok(store) => break store,
                Err(error) if error.to_string().contains("no suitable peers") => {
                    on_too_few(too_few_since.get_or_insert_with(Instant::now).elapsed());
                }
                Err(_) => {}
            }
            sleep(RETRY_PAUSE).await;
        };
        Self { store, me: lab.me().name.clone(), seen: None }
    }

    /// Gives the time from which our term counts.
    pub async fn win(&mut self) -> Instant {
        loop {
            let asked_at = Instant::now();
            if matches!(self.claim().await, Ok(true)) {
                return asked_at;
            }
            sleep(RETRY_PAUSE).await;
        }
    }

    /// Renews the term, and returns when we must stop leading.
    pub async fn hold(&mut self, mut since: Instant) {
        loop {
            let renewal = async {
                sleep(RENEW_EVERY).await;
                self.win().await
            };
            match timeout_at(since + STEP_DOWN_AFTER, renewal).await {
                Ok(renewed) => since = renewed,
                Err(_) => return,
            }
        }
    }

    async fn claim(&mut self) -> Result<bool, async_nats::Error> {
        let entry = self.store.entry(KEY).await?;
        let revision = entry.as_ref().map_or(0, |entry| entry.revision);
        let seen = self.seen.filter(|(seen, _)| *seen == revision);
        let (_, unchanged_since) = *self.seen.insert(seen.unwrap_or((revision, Instant::now())));
        let is_anothers = entry.is_some_and(|entry| entry.value != self.me.as_bytes());
        if is_anothers && unchanged_since.elapsed() < TERM {
            return Ok(false);
        }
        self.store.update(KEY, self.me.to_string().into(), revision).await?;
        Ok(true)
    }
}
