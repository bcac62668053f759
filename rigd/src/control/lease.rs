//! Who may drive the rig. `docs/concepts/permissions-and-leases.md` has the rules.

use std::collections::VecDeque;
use std::time::Duration;

use rigd_api::ops::{LeaseAcquire, LeaseStatus, LeaseToken};
use rigd_base::text::printable;
use rigd_base::values::rounded_seconds;
use rigd_base::{ErrorType, Failure, limits};
use tokio::sync::{oneshot, watch};
use tokio::time::{Instant, timeout_at};

/// A late caller is told how its lease ended, if that is one of this many latest.
const REMEMBERED: usize = 64;

struct Held {
    token: LeaseToken,
    holder: String,
    caller: String,
    ttl: Duration,
    taken: Instant,
    used: Instant,
    expires: Instant,
    /// When its holder means to stop renewing it, if it has said so.
    lets_go: Option<Instant>,
}

/// A lease that has ended, and whose safe state has not been reached yet.
pub struct Ended {
    pub holder: String,
    /// This completes the sentence "the lease …".
    pub how: String,
    pub made_safe: oneshot::Sender<Result<(), Failure>>,
}

#[derive(Default)]
struct State {
    held: Option<Held>,
    /// The ticket and the name of each who waits.
    queue: VecDeque<(u64, String)>,
    last_ticket: u64,
    /// This is set from the end of a lease until the rig is safe. Nobody drives or takes the lease.
    clearing: bool,
    ended: Option<Ended>,
    past: VecDeque<(LeaseToken, String)>,
}

pub type MadeSafe = oneshot::Receiver<Result<(), Failure>>;

impl State {
    fn status(&self) -> Option<LeaseStatus> {
        let Held { holder, caller, taken, used, expires, lets_go, .. } = self.held.as_ref()?;
        let now = Instant::now();
        let until = |time: &Instant| rounded_seconds(time.saturating_duration_since(now));
        Some(LeaseStatus {
            holder: holder.clone(),
            caller: caller.clone(),
            held_for: rounded_seconds(taken.elapsed()),
            idle: rounded_seconds(used.elapsed()),
            expires_in: until(expires),
            free_in: until(lets_go.as_ref().filter(|&&time| now < time).unwrap_or(expires)),
            queue: self.queue.iter().map(|(_, holder)| holder.clone()).collect(),
        })
    }

    /// The lease, if it is the caller's. `None` if there is none, and the caller claims none.
    fn claim(&mut self, token: Option<&LeaseToken>) -> Result<Option<&mut Held>, Failure> {
        match (&self.held, token) {
            (None, None) => Ok(None),
            (Some(held), Some(token)) if held.token == *token => Ok(self.held.as_mut()),
            _ => Err(self.refusal(token)),
        }
    }

    /// Completes "the lease …", for one that is not held.
    fn fate(&self, token: &LeaseToken) -> &str {
        let past = self.past.iter().find(|(ended, _)| ended == token);
        past.map_or("is not known to this run of rigd", |(_, how)| how)
    }

    fn refusal(&self, token: Option<&LeaseToken>) -> Failure {
        let stale = token.map(|token| format!("your lease {}", self.fate(token)));
        let Some(status) = self.status() else {
            return Failure::new(
                ErrorType::LeaseExpired,
                stale.unwrap_or_else(|| "the rig is on its way to its safe state".to_owned()),
                "when a lease ends, outputs go to their safe state: take a new one, without the \
                 old token (it may be in $RIGD_LEASE), and set the rig up again",
            );
        };
        let failure = Failure::new(
            ErrorType::RigLeased,
            format!("the rig is {status}"),
            "queue for it with lease_acquire's `wait`",
        );
        let own = "if the lease is yours, pass its token as `lease`";
        failure.with_details(&status).or_cause(stale.unwrap_or_else(|| own.to_owned()))
    }

    fn end(&mut self, how: String) -> Option<MadeSafe> {
        let Held { token, holder, .. } = self.held.take()?;
        self.past.truncate(REMEMBERED - 1);
        self.past.push_front((token, how.clone()));
        let (made_safe, report) = oneshot::channel();
        (self.clearing, self.ended) = (true, Some(Ended { holder, how, made_safe }));
        Some(report)
    }
}

#[derive(Default)]
pub struct Leases {
    state: watch::Sender<State>,
    /// Why the calls that were driving have had to stop, most recently.
    interruptions: watch::Sender<&'static str>,
}

/// A place in the queue, which is given up when this is dropped.
struct Ticket<'a>(&'a Leases, u64);

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.0.state.send_modify(|state| state.queue.retain(|&(ticket, _)| ticket != self.1));
    }
}

/// This takes a system call and no descriptor.
fn new_token() -> Result<LeaseToken, Failure> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| {
        Failure::new(
            ErrorType::NotSupported,
            format!("cannot make a token for the lease: {error}"),
            "rigd needs the system call getrandom, which a sandbox may forbid",
        )
    })?;
    Ok(LeaseToken(hex::encode(bytes)))
}

impl Leases {
    /// Runs `work` on the state, after ending a lease that has run out.
    fn with<T>(&self, work: impl FnOnce(&mut State) -> T) -> T {
        let mut outcome = None;
        self.state.send_if_modified(|state| {
            let outline = |state: &State| {
                (state.held.as_ref().map(|held| held.expires), state.clearing, state.queue.len())
            };
            let before = outline(state);
            if state.held.as_ref().is_some_and(|held| held.expires <= Instant::now()) {
                state.end("ran out".to_owned());
            }
            outcome = Some(work(state));
            outline(state) != before
        });
        outcome.expect("the closure has run")
    }

    pub fn status(&self) -> Option<LeaseStatus> {
        self.with(|state| state.status())
    }

    /// Ends at the next change of the lease or its queue, counted from this call.
    pub fn changed(&self) -> impl Future<Output = ()> + use<> {
        let mut changes = self.state.subscribe();
        async move { drop(changes.changed().await) }
    }

    pub fn is_held_without(&self, token: Option<&LeaseToken>) -> bool {
        self.with(|state| state.held.as_ref().is_some_and(|held| Some(&held.token) != token))
    }

    /// Keeps the token of the lease that is held out of all that is made of a call's `arguments`.
    pub fn conceal_in(&self, arguments: &mut serde_json::Value) {
        let token = self.with(|state| state.held.as_ref().map(|held| held.token.clone()));
        token.inspect(|token| token.conceal_in(arguments));
    }

    /// Ends the lease, if one is held. `how` completes "the lease …".
    pub fn end(&self, how: &str) {
        self.with(|state| state.end(how.to_owned()));
    }

    /// Whether a call with `token` may drive now.
    pub fn check(&self, token: Option<&LeaseToken>) -> Result<(), Failure> {
        self.with(|state| {
            if let Some(held) = state.claim(token)? {
                held.used = Instant::now();
            } else if state.clearing {
                return Err(state.refusal(None));
            }
            Ok(())
        })
    }

    /// As [`Self::check`], but a call with no lease waits while the rig is between two holders.
    pub async fn admit(&self, token: Option<&LeaseToken>) -> Result<Interruption, Failure> {
        let between =
            |state: &mut State| state.held.is_none() && (state.clearing || !state.queue.is_empty());
        let mut changes = self.state.subscribe();
        while token.is_none() && self.with(between) {
            let _ = changes.changed().await;
        }
        self.check(token).map(|()| Interruption(self.interruptions.subscribe()))
    }

    /// Stops the calls that are driving.
    pub fn interrupt(&self, why: &'static str) {
        self.interruptions.send_replace(why);
    }

    /// Returns the lease's time to live.
    pub fn renew(&self, token: &LeaseToken, ttl: Option<Duration>) -> Result<Duration, Failure> {
        self.with(|state| {
            let held = state.claim(Some(token))?.expect("a token claims a lease");
            held.ttl = ttl.unwrap_or(held.ttl);
            held.expires = Instant::now() + held.ttl;
            Ok(held.ttl)
        })
    }

    /// Notes for how long the holder means to go on renewing.
    pub fn foretell(&self, token: &LeaseToken, time: Duration) -> Result<(), Failure> {
        self.with(|state| {
            state.claim(Some(token))?.expect("a token claims a lease").lets_go =
                Some(Instant::now() + time);
            Ok(())
        })
    }

    /// Waits its turn for as long as `request` says. It is safe to cancel.
    pub async fn take(&self, request: &LeaseAcquire, caller: &str) -> Result<LeaseToken, Failure> {
        let deadline = Instant::now() + request.wait.unwrap_or_default().0;
        let ttl = request.ttl.map_or(LeaseAcquire::DEFAULT_TTL, |ttl| ttl.0);
        let token = new_token()?;
        let mut changes = self.state.subscribe();
        let ticket = self.with(|state| {
            if state.held.is_some() && state.queue.len() >= limits::LEASE_QUEUE {
                return Err(state.refusal(None).or_cause("the queue is full; try again later"));
            }
            state.last_ticket += 1;
            state.queue.push_back((state.last_ticket, request.holder.clone()));
            Ok(state.last_ticket)
        })?;
        let ticket = Ticket(self, ticket);
        loop {
            let now = Instant::now();
            let outcome = self.with(|state| {
                let is_next = state.queue.front().is_some_and(|&(first, _)| first == ticket.1);
                if state.held.is_some() && now >= deadline {
                    state.queue.retain(|&(other, _)| other != ticket.1);
                    return Some(Err(state.refusal(None)));
                } else if state.held.is_some() || state.clearing || !is_next {
                    return None;
                }
                let (_, holder) = state.queue.pop_front()?;
                let held = Held {
                    token: token.clone(),
                    holder,
                    caller: caller.to_owned(),
                    ttl,
                    taken: now,
                    used: now,
                    expires: now + ttl,
                    lets_go: None,
                };
                Some(Ok(state.held.insert(held).token.clone()))
            });
            match outcome {
                Some(outcome) => return outcome,
                // Past its deadline, it only waits to learn who is next.
                None if now >= deadline => drop(changes.changed().await),
                None => drop(timeout_at(deadline, changes.changed()).await),
            }
        }
    }

    pub fn release(&self, token: &LeaseToken) -> Result<MadeSafe, Failure> {
        self.with(|state| {
            state.claim(Some(token))?;
            Ok(state.end("was released".to_owned()).expect("it was held"))
        })
    }

    /// Ends the lease, whoever holds it. Returns the holder, if there was one.
    pub fn break_for(&self, caller: &str, reason: Option<&str>) -> Option<(String, MadeSafe)> {
        let reason = reason.map(|reason| format!(": {}", printable(reason))).unwrap_or_default();
        self.with(|state| {
            let holder = state.held.as_ref()?.holder.clone();
            Some((holder, state.end(format!("was broken by {caller}{reason}"))?))
        })
    }

    /// Waits for a lease to end. Nobody can drive until [`Self::cleared`] is called.
    pub async fn next_end(&self) -> Ended {
        let mut changes = self.state.subscribe();
        loop {
            let expiry = |state: &State| state.held.as_ref().map(|held| held.expires);
            match self.with(|state| (state.ended.take(), expiry(state))) {
                (Some(ended), _) => return ended,
                (None, Some(expires)) => drop(timeout_at(expires, changes.changed()).await),
                (None, None) => drop(changes.changed().await),
            }
        }
    }

    /// How the lease of `token` has ended, if it has. It completes "the lease …".
    pub fn how_ended(&self, token: &LeaseToken) -> Option<String> {
        self.with(|state| {
            let is_held = state.held.as_ref().is_some_and(|held| held.token == *token);
            (!is_held).then(|| state.fate(token).to_owned())
        })
    }

    /// Waits for [`Self::how_ended`].
    pub async fn end_of(&self, token: &LeaseToken) -> String {
        let mut changes = self.state.subscribe();
        loop {
            match self.how_ended(token) {
                Some(how) => return how,
                None => drop(changes.changed().await),
            }
        }
    }

    /// Renews the lease for as long as `work` takes.
    pub async fn keeping<T>(&self, token: &LeaseToken, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        while let Ok(ttl) = self.renew(token, None) {
            if let Ok(outcome) = tokio::time::timeout(ttl / 3, &mut work).await {
                return outcome;
            }
        }
        work.await
    }

    /// Ends the lease, and gives out no other.
    pub fn close(&self) {
        self.with(|state| {
            state.end("ended because rigd is stopping".to_owned());
            state.clearing = true;
        });
    }

    pub fn cleared(&self) {
        self.with(|state| state.clearing = false);
    }
}

/// Tells a driving call that it has to stop.
#[derive(Clone)]
pub struct Interruption(watch::Receiver<&'static str>);

impl Interruption {
    pub fn check(&self) -> Result<(), Failure> {
        if self.0.has_changed().unwrap_or(false) { Err(self.failure()) } else { Ok(()) }
    }

    pub async fn happened(&self) -> Failure {
        let _ = self.0.clone().changed().await;
        self.failure()
    }

    fn failure(&self) -> Failure {
        Failure::new(
            ErrorType::Interrupted,
            format!("the call was stopped part-way, because {}", *self.0.borrow()),
            "`timeline` shows how far it got and who stopped it, and rig_status who holds the lease",
        )
    }
}
