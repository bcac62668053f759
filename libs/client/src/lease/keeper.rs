//! The lease that is acquired for an agent, and given back when the agent is idle or gone.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use rigd_api::ops::{
    Json, LeaseAcquire, LeaseGranted, LeaseRelease, LeaseToken, Operation, Tool, is_held_by_stop,
};
use rigd_base::text::{printable, shortened};
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure, Reply, limits};
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout};

use super::held::{Lease, call_with, is_loss, with_token};
use crate::{Connector, Session};

/// This is how long we wait for the safe state as we end. The daemon finishes it in any case.
const RELEASE_TIMEOUT: Duration = Duration::from_secs(10);
/// With so many, the holder's whole name stays within its limit.
const CLIENT_CHARACTERS: usize = 40;

pub struct KeeperOptions {
    /// This is the name that others see as the lease's holder.
    pub holder: String,
    pub ttl: Span,
    /// The lease is given back after this long with no call.
    pub idle: Span,
}

#[derive(Clone)]
struct Held {
    lease: Lease,
    /// This is false once the lease has been lost, and if the agent asked for no more than we do.
    renewed: bool,
    /// This is `None` unless the agent asked for the lease itself.
    term: Option<Term>,
}

/// The `ttl` that the agent asked for. We get there in short steps, so that a long lease still ends
/// with the agent.
#[derive(Clone, Copy)]
struct Term {
    length: Duration,
    end: Instant,
}

pub struct Keeper {
    connector: Arc<dyn Connector>,
    options: KeeperOptions,
    held: watch::Sender<Option<Held>>,
    /// This is locked while the lease is acquired or given back, so that two calls do not both
    /// acquire it.
    changing: tokio::sync::Mutex<()>,
    running_calls: watch::Sender<usize>,
    last_call_ended: Mutex<Instant>,
    /// The name by which the agent's program has introduced itself.
    client: OnceLock<String>,
    notice: Mutex<Option<String>>,
    is_lent: AtomicBool,
}

/// While it lasts, the agent's other calls go without the lease, as any other client's do.
pub struct Loan(Arc<Keeper>);

impl Drop for Loan {
    fn drop(&mut self) {
        self.0.is_lent.store(false, Ordering::Release);
    }
}

struct RunningCall<'a>(&'a Keeper);

impl Drop for RunningCall<'_> {
    fn drop(&mut self) {
        *self.0.last_call_ended.lock().expect("nothing panics with it") = Instant::now();
        self.0.running_calls.send_modify(|count| *count -= 1);
    }
}

impl Keeper {
    pub(crate) fn new(connector: Arc<dyn Connector>, options: KeeperOptions) -> Self {
        Self {
            connector,
            options,
            held: watch::Sender::new(None),
            changing: tokio::sync::Mutex::new(()),
            running_calls: watch::Sender::new(0),
            last_call_ended: Mutex::new(Instant::now()),
            client: OnceLock::new(),
            notice: Mutex::new(None),
            is_lent: AtomicBool::new(false),
        }
    }

    /// Others will see this name as a part of the holder's.
    pub fn meet(&self, client: &str) {
        self.client
            .get_or_init(|| shortened(&printable(client).replace('\t', " "), CLIENT_CHARACTERS));
    }

    fn holder(&self) -> String {
        let client = self.client.get().filter(|name| !name.trim().is_empty());
        format!(
            "{}{}",
            self.options.holder,
            client.map_or_else(String::new, |name| format!(" for {name}"))
        )
    }

    /// How long the lease will be kept if the agent makes no further call.
    fn time_left(&self, term: Option<Term>) -> Span {
        let idle = match *self.running_calls.borrow() {
            0 => self.last_call_ended.lock().expect("nothing panics with it").elapsed(),
            _ => Duration::ZERO,
        };
        let of_term = term.map_or(limits::LONGEST_LEASE, |term| term.end - Instant::now());
        let left = self.options.idle.0.saturating_sub(idle).min(of_term);
        Span(Duration::from_millis(left.as_millis() as u64))
    }

    /// Lends the lease to one call alone. There is nothing to lend if none is held or it is lent.
    pub fn lend(self: &Arc<Self>) -> Option<(LeaseToken, Loan)> {
        // The lease cannot change while it is borrowed, and only one caller wins the swap.
        let held = self.held.borrow();
        let token = held.as_ref()?.lease.token.clone();
        let was_lent = self.is_lent.swap(true, Ordering::AcqRel);
        (!was_lent).then(|| (token, Loan(self.clone())))
    }

    /// Runs one call of the agent's, and tells it what has become of the lease since its last.
    pub async fn attend(&self, call: impl Future<Output = Reply>) -> Reply {
        self.running_calls.send_modify(|count| *count += 1);
        let _running = RunningCall(self);
        // An idle lease may be on its way back.
        drop(self.changing.lock().await);
        let reply = call.await;
        match self.notice.lock().expect("nothing panics with it").take() {
            Some(notice) => reply.with_notice(&notice),
            None => reply,
        }
    }

    pub(super) async fn call(
        &self,
        session: &mut Session,
        tool: &str,
        arguments: &Value,
    ) -> Result<Reply, Failure> {
        if tool == LeaseAcquire::SPEC.name {
            return self.acquire_as_asked(session, arguments).await;
        }
        self.acquire_for(session, tool, arguments).await?;
        let token = self.token();
        let mut outcome = session.call(tool, &with_token(arguments, token.as_ref())).await;
        let Some(token) = token else { return outcome };
        let has_failed_as = |error_type| {
            outcome.as_ref().is_err_and(|failure: &Failure| failure.error_type == error_type)
        };
        let released =
            tool == LeaseRelease::SPEC.name && !has_failed_as(ErrorType::InvalidArgument);
        if released || outcome.as_ref().is_err_and(is_loss) {
            self.forget(&token);
        } else if has_failed_as(ErrorType::RigStopped) {
            // The lease is of no more use, and would keep out whoever has stopped the rig.
            self.give_back().await;
            outcome = outcome.map_err(|stopped| stopped.or_cause("your lease was given back"));
        }
        outcome
    }

    /// Acquires the lease if this call needs it and we hold none. This never ends a stop.
    async fn acquire_for(
        &self,
        session: &mut Session,
        tool: &str,
        arguments: &Value,
    ) -> Result<(), Failure> {
        let spec = Tool::named(tool).ok().map(|tool| &tool.spec);
        let Some(spec) = spec.filter(|spec| spec.drives() || is_held_by_stop(spec)) else {
            return Ok(());
        };
        let _changing = self.changing.lock().await;
        if self.held.borrow().is_some() {
            return Ok(());
        }
        // Taking the lease stops what others have started, so a call that is refused must not. A run
        // takes a lease of its own, which would end a stop that the agent has not heard of.
        match session.refusal_of(tool, arguments).await? {
            Some(stopped) if stopped.error_type == ErrorType::RigStopped && !spec.drives() => {
                session.report_refusal(tool, &stopped).await;
                Err(stopped)
            }
            None if spec.drives() => {
                let request = LeaseAcquire {
                    ttl: Some(self.options.ttl),
                    take_over: Some(false),
                    renews_for: Some(self.time_left(None)),
                    ..LeaseAcquire::by(self.holder())
                };
                let lease = Lease::new(call_with(session, &request, None).await?, &self.connector);
                lease.problem.iter().for_each(|problem| self.tell(problem.clone()));
                self.held.send_replace(Some(Held { lease, renewed: true, term: None }));
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Carries out the agent's own `lease_acquire`.
    async fn acquire_as_asked(
        &self,
        session: &mut Session,
        arguments: &Value,
    ) -> Result<Reply, Failure> {
        let (tool, token) = (LeaseAcquire::SPEC.name, self.token());
        let asked = asked_ttl(arguments).unwrap_or(LeaseAcquire::DEFAULT_TTL);
        let mut call = async |token: Option<&LeaseToken>| {
            let mut arguments = with_token(&self.with_short_ttl(tool, arguments), token);
            if arguments.is_object() && arguments["ttl"].is_null() && token.is_none() {
                arguments["ttl"] =
                    serde_json::json!(self.options.ttl.min(Span(LeaseAcquire::DEFAULT_TTL)));
            }
            if arguments.is_object() {
                arguments["renews_for"] = serde_json::json!(self.time_left(None).min(Span(asked)));
            }
            session.call(tool, &arguments).await
        };
        let mut outcome = call(token.as_ref()).await;
        if let Some(token) = token.filter(|_| outcome.as_ref().is_err_and(is_loss)) {
            self.forget(&token);
            // A caller that shows the token wants to renew that lease, and no other.
            if arguments[LeaseToken::ARGUMENT].as_str().is_none_or(str::is_empty) {
                outcome = call(None).await;
            }
        }
        let mut granted: LeaseGranted = outcome?.parse()?;
        let lease = Lease::new(granted.clone(), &self.connector);
        let earlier = self.held.borrow().as_ref().filter(|_| granted.renewed).map(|held| held.term);
        let length = match earlier {
            // We took this lease, and go on renewing it for as long as the agent is there.
            Some(None) => None,
            Some(Some(term)) => Some(asked_ttl(arguments).unwrap_or(term.length)),
            None => Some(asked),
        };
        let longer = length.filter(|&length| length > self.options.ttl.0);
        if let Some(length) = longer {
            granted.expires_in = length.as_secs_f64();
            granted.summary +=
                &format!("; hilctl renews it for {}, while you are there", Span(length));
        }
        let term = length.map(|length| Term { length, end: Instant::now() + length });
        let renewed = length.is_none() || longer.is_some();
        self.held.send_replace(Some(Held { lease, renewed, term }));
        Ok(LeaseAcquire::reply(&granted))
    }

    /// The arguments of a call, which ask for no lease that would outlast us by more than our own.
    pub(super) fn with_short_ttl(&self, tool: &str, arguments: &Value) -> Value {
        let mut arguments = arguments.clone();
        if tool == LeaseAcquire::SPEC.name && asked_ttl(&arguments) > Some(self.options.ttl.0) {
            arguments["ttl"] = serde_json::json!(self.options.ttl);
        }
        arguments
    }

    pub(super) fn token(&self) -> Option<LeaseToken> {
        let token = self.held.borrow().as_ref().map(|held| held.lease.token.clone());
        token.filter(|_| !self.is_lent.load(Ordering::Acquire))
    }

    fn forget(&self, token: &LeaseToken) {
        self.held
            .send_if_modified(|held| held.take_if(|held| held.lease.token == *token).is_some());
    }

    /// Renews the lease whenever we hold it, and gives it back when the agent is idle. Never
    /// returns.
    pub async fn keep(&self) {
        let mut changes = self.held.subscribe();
        loop {
            let held = changes.borrow_and_update().clone();
            let Some(Held { lease, renewed, term }) = held else {
                let _ = changes.changed().await;
                continue;
            };
            tokio::select! {
                biased;
                _ = changes.changed() => {}
                loss = lease.keep_for(|| Some(self.time_left(term))), if renewed => {
                    self.tell(format!("the lease was lost, and the safe state applied: {loss}"));
                    // The void token stays, so that the next driving call fails and drives nothing.
                    self.held.send_replace(Some(Held { lease, renewed: false, term }));
                }
                () = end_of(term), if renewed => {
                    let _ = lease.release().await;
                    self.tell("the lease has run out, and the safe state was applied".to_owned());
                    self.held.send_replace(Some(Held { lease, renewed: false, term }));
                }
                () = self.long_idle() => {
                    let _changing = self.changing.lock().await;
                    self.held.send_replace(None);
                    let outcome = match lease.release().await {
                        Ok(()) => "the rig went to its safe state, so set it up again".to_owned(),
                        Err(failure) => failure.summary,
                    };
                    let idle = self.options.idle;
                    self.tell(format!("the lease was given back after {idle} idle: {outcome}"));
                }
            }
        }
    }

    async fn long_idle(&self) {
        let mut calls = self.running_calls.subscribe();
        loop {
            let _ = calls.wait_for(|&count| count == 0).await;
            if timeout(self.options.idle.0, calls.changed()).await.is_err() {
                return;
            }
        }
    }

    fn tell(&self, notice: String) {
        *self.notice.lock().expect("nothing panics with it") = Some(notice);
    }

    pub async fn give_back(&self) {
        if let Some(Held { lease, .. }) = self.held.send_replace(None) {
            let _ = timeout(RELEASE_TIMEOUT, lease.release()).await;
        }
    }
}

/// The `ttl` among the arguments of `lease_acquire`. One that is wrong is left for the daemon to
/// refuse.
fn asked_ttl(arguments: &Value) -> Option<Duration> {
    let Span(ttl) = serde_json::from_value(arguments["ttl"].clone()).ok()?;
    (ttl <= limits::LONGEST_LEASE).then_some(ttl)
}

async fn end_of(term: Option<Term>) {
    match term {
        Some(term) => sleep_until(term.end).await,
        None => std::future::pending().await,
    }
}
