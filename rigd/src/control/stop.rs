//! A stop holds until somebody takes over who knows of it.

use parking_lot::Mutex;
use rigd_api::ops::{LeaseToken, StopStatus};
use rigd_base::values::rounded_seconds;
use rigd_base::{ErrorType, Failure};
use tokio::time::Instant;

use super::caller::Caller;

/// Where a process comes from.
#[derive(Clone, Copy)]
struct Lineage {
    parent: u64,
    session: u64,
    /// When it was started, in ticks since the computer booted.
    started: u64,
}

impl Lineage {
    fn of(caller: &Caller) -> Option<Self> {
        let stat = std::fs::read(format!("/proc/{}/stat", caller.pid()?)).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The fields are counted as proc(5) does. The second is the name, which may hold anything.
        let fields = Vec::from_iter(stat.rsplit_once(')')?.1.split_whitespace());
        let field = |number: usize| fields.get(number - 3)?.parse().ok();
        Some(Self { parent: field(4)?, session: field(6)?, started: field(22)? })
    }
}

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
        let Some((stop, next)) = self.lineage.zip(Lineage::of(caller)) else { return false };
        (stop.parent, stop.session) == (next.parent, next.session)
            && (stop.started, self.caller.pid()) < (next.started, caller.pid())
    }
}

struct Stop {
    by: String,
    at: Instant,
    /// This is `None` once two callers have stopped the rig, since neither knows of the other.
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

#[derive(Default)]
pub struct StopLatch(Mutex<Option<Stop>>);

impl StopLatch {
    /// `token` is that of the lease, if `caller` holds it.
    pub fn set(&self, caller: &Caller, token: Option<&LeaseToken>) {
        let mut stop = self.0.lock();
        let is_only_one = stop.as_ref().is_none_or(|earlier| earlier.is_own(caller, token));
        let stopper = is_only_one.then(|| Stopper {
            caller: caller.clone(),
            token: token.cloned(),
            lineage: Lineage::of(caller),
        });
        *stop = Some(Stop { by: caller.to_string(), at: Instant::now(), stopper });
    }

    pub fn status(&self) -> Option<StopStatus> {
        self.0.lock().as_ref().map(Stop::status)
    }

    /// Fails if somebody else has stopped the rig.
    pub fn check(&self, caller: &Caller, token: Option<&LeaseToken>) -> Result<(), Failure> {
        match &*self.0.lock() {
            Some(stop) if !stop.is_own(caller, token) => Err(stop.refusal()),
            _ => Ok(()),
        }
    }

    /// Does `work` if the rig is not stopped. No stop can come in between.
    pub(super) fn unless_set(&self, work: impl FnOnce()) {
        let stop = self.0.lock();
        if stop.is_none() {
            work();
        }
    }

    /// Ends a stop that was there at `time`, and returns it. Who asked earlier cannot know of it.
    pub(super) fn clear_as_of(&self, time: Instant) -> Option<StopStatus> {
        self.0.lock().take_if(|stop| stop.at <= time).map(|stop| stop.status())
    }
}
