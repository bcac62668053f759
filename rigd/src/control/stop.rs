//! A stop holds until somebody takes over who knows of it.

mod files;

use std::time::Duration;

use parking_lot::Mutex;
use rigd_api::ops::{LeaseToken, StopStatus};
use rigd_base::values::rounded_seconds;
use rigd_base::{ErrorType, Failure};
use tokio::time::Instant;

pub use self::files::StopFile;
use self::files::StopFiles;
use super::caller::{Caller, Lineage};

/// Whoever has stopped the rig knows of the stop, and so takes over by driving again.
struct Stopper {
    caller: Caller,
    /// The lease, if its own holder has stopped the rig.
    token: Option<LeaseToken>,
    lineage: Option<Lineage>,
}

impl Stopper {
    fn is(&self, caller: &Caller, token: Option<&LeaseToken>) -> bool {
        if token.is_some() && token == self.token.as_ref() {
            return true;
        }
        self.caller.principal() == caller.principal()
            && (self.caller.connection() == caller.connection() || self.is_followed_by(caller))
    }

    /// Whether `caller` is a later command of the shell in which `hilctl stop` was typed. One
    /// process can be the tunnel of many clients, so another connection of the same proves nothing.
    fn is_followed_by(&self, caller: &Caller) -> bool {
        let Some((stop, next)) = self.lineage.zip(caller.lineage()) else { return false };
        (stop.parent, stop.session) == (next.parent, next.session)
            && (stop.started, self.caller.pid()) < (next.started, caller.pid())
    }
}

struct Stop {
    by: String,
    at: Instant,
    /// This is `None` once two callers have stopped the rig, since neither knows of the other,
    /// and after a restart of rigd.
    stopper: Option<Stopper>,
}

impl Stop {
    fn is_own(&self, caller: &Caller, token: Option<&LeaseToken>) -> bool {
        self.stopper.as_ref().is_some_and(|stopper| stopper.is(caller, token))
    }

    fn status(&self) -> StopStatus {
        StopStatus { caller: self.by.clone(), stopped_for: rounded_seconds(self.at.elapsed()) }
    }

    fn refusal(&self) -> Failure {
        let status = self.status();
        Failure::new(
            ErrorType::RigStopped,
            format!("the rig was {status}, and is in its safe state"),
            "somebody may be working on the bench, so find out why before you go on",
        )
        .or_cause("a person takes over with `hilctl resume`, and a program by taking a new lease")
    }
}

pub struct StopLatch {
    stop: Mutex<Option<Stop>>,
    pub files: StopFiles,
}

impl StopLatch {
    /// The latch is set if an earlier daemon has left one of `files`.
    pub(super) fn kept_in(files: Vec<StopFile>) -> Self {
        let (files, left) = StopFiles::open(files);
        let stop = left.map(|status| {
            log::warn!("the rig was {status}, and stays stopped until somebody takes over");
            let now = Instant::now();
            let at = now.checked_sub(Duration::from_secs_f64(status.stopped_for)).unwrap_or(now);
            Stop { by: status.caller, at, stopper: None }
        });
        Self { stop: Mutex::new(stop), files }
    }

    /// `token` is that of the lease, if `caller` holds it.
    pub fn set(&self, caller: &Caller, token: Option<&LeaseToken>) {
        let mut stop = self.stop.lock();
        let is_only_one = stop.as_ref().is_none_or(|earlier| earlier.is_own(caller, token));
        let stopper = is_only_one.then(|| Stopper {
            caller: caller.clone(),
            token: token.cloned(),
            lineage: caller.lineage(),
        });
        *stop = Some(Stop { by: caller.to_string(), at: Instant::now(), stopper });
        self.files.set(Some(caller.to_string()));
    }

    pub fn status(&self) -> Option<StopStatus> {
        self.stop.lock().as_ref().map(Stop::status)
    }

    /// Fails if somebody else has stopped the rig.
    pub fn check(&self, caller: &Caller, token: Option<&LeaseToken>) -> Result<(), Failure> {
        match &*self.stop.lock() {
            Some(stop) if !stop.is_own(caller, token) => Err(stop.refusal()),
            _ => Ok(()),
        }
    }

    /// Does `work` if the rig is not stopped. No stop can come in between.
    pub(super) fn unless_set(&self, work: impl FnOnce()) {
        let stop = self.stop.lock();
        if stop.is_none() {
            work();
        }
    }

    /// Ends a stop that was there at `time`, and returns it. Who asked earlier cannot know of it.
    pub(super) fn clear_as_of(&self, time: Instant) -> Option<StopStatus> {
        let mut stop = self.stop.lock();
        let ended = stop.take_if(|stop| stop.at <= time)?;
        self.files.set(None);
        Some(ended.status())
    }
}
