//! What every driver of a device that can come and go needs.

use std::thread::{self, JoinHandle};
use std::time::Duration;

use rigd_api::ops::Problem;
use rigd_frames::{Body, Gap, GapCause, MonoTime};

use crate::timeline::{Arrival, Arrivals};

const FIRST_RETRY: Duration = Duration::from_millis(100);
const LAST_RETRY: Duration = Duration::from_secs(2);

/// Turns the state of a link into gaps.
#[derive(Default)]
pub struct Outage(Option<(GapCause, MonoTime)>);

impl Outage {
    /// The link is now out for this reason, or working. It was last seen otherwise at `since`.
    pub fn set(
        &mut self,
        cause: Option<GapCause>,
        since: MonoTime,
        now: MonoTime,
        to: &mut Arrivals,
    ) {
        if self.0.map(|(cause, _)| cause) == cause {
            return;
        }
        let mut add = |cause, from, end| {
            let body = Body::Gap(Gap { cause, from, to: end, lost: None });
            to.push_back(Arrival { time: now, body });
        };
        let earlier = self.0.take();
        if let Some((cause, from)) = earlier {
            add(cause, from, Some(now));
        }
        self.0 = cause.map(|cause| (cause, if earlier.is_some() { now } else { since }));
        if let Some((cause, from)) = self.0 {
            add(cause, from, None);
        }
    }
}

/// Opens a device on a thread of its own, because a driver can take seconds, and backs off.
pub struct Reopener<T> {
    attempt: Option<JoinHandle<Result<T, Problem>>>,
    not_before: MonoTime,
    delay: Duration,
}

impl<T: Send + 'static> Reopener<T> {
    pub const fn new() -> Self {
        Self { attempt: None, not_before: MonoTime::MIN, delay: FIRST_RETRY }
    }

    pub fn is_due(&self, now: MonoTime) -> bool {
        self.attempt.is_none() && now >= self.not_before
    }

    pub fn begin(
        &mut self,
        now: MonoTime,
        open: impl FnOnce() -> Result<T, Problem> + Send + 'static,
    ) {
        self.not_before = now + self.delay;
        self.attempt = thread::Builder::new().name("open".into()).spawn(open).ok();
    }

    /// The outcome of an attempt that has ended.
    pub fn outcome(&mut self) -> Option<Result<T, Problem>> {
        let outcome = self.attempt.take_if(|attempt| attempt.is_finished())?.join().ok()?;
        self.delay = if outcome.is_ok() { FIRST_RETRY } else { LAST_RETRY.min(self.delay * 2) };
        Some(outcome)
    }
}

/// Adds `arrival` after all that is no later.
pub fn insert_in_order(arrivals: &mut Arrivals, arrival: Arrival) {
    let later = arrivals.iter().rev().take_while(|other| other.time > arrival.time).count();
    arrivals.insert(arrivals.len() - later, arrival);
}

pub fn loss(gap: Gap) -> Arrival {
    Arrival { time: gap.to.unwrap_or(gap.from), body: Body::Gap(gap) }
}

pub fn problem(what: impl Into<String>, remedy: impl Into<String>) -> Problem {
    Problem { what: what.into(), remedy: remedy.into() }
}

/// Logs a problem when it is new, and not at every retry.
pub fn log_change(resource: &str, before: Option<&Problem>, now: Option<&Problem>) {
    match now {
        _ if before == now => {}
        Some(Problem { what, remedy }) => log::warn!(resource; "{resource}: {what}; {remedy}"),
        None => log::info!(resource; "{resource} is working"),
    }
}
