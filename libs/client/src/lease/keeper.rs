//! The lease that is acquired for an agent, and given back when the agent is idle or gone.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rigd_api::ops::{LeaseAcquire, LeaseRelease, LeaseToken, Operation, Tool};
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure, Reply};
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::timeout;

use super::held::{Lease, call_with, is_loss, with_token};
use crate::{Connector, Session};

/// This is how long we wait for the safe state as we end. The daemon finishes it in any case.
const RELEASE_TIMEOUT: Duration = Duration::from_secs(10);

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
    /// This is false if the agent asked for the lease with a `ttl` of its own, or it has been lost.
    renewed: bool,
}

pub struct Keeper {
    connector: Arc<dyn Connector>,
    options: KeeperOptions,
    held: watch::Sender<Option<Held>>,
    /// This is locked while the lease is acquired or given back, so that two calls do not both
    /// acquire it.
    changing: tokio::sync::Mutex<()>,
    running_calls: watch::Sender<usize>,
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
            notice: Mutex::new(None),
            is_lent: AtomicBool::new(false),
        }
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
        if Tool::named(tool).is_ok_and(|tool| tool.spec.drives()) {
            let _changing = self.changing.lock().await;
            // Taking the lease stops what others have started, so a call that is refused must not.
            if self.held.borrow().is_none() && session.is_allowed(tool, arguments).await? {
                let request = LeaseAcquire {
                    holder: self.options.holder.clone(),
                    ttl: Some(self.options.ttl),
                    wait: None,
                };
                let lease = Lease::new(call_with(session, &request, None).await?, &self.connector);
                lease.problem.iter().for_each(|problem| self.tell(problem.clone()));
                self.held.send_replace(Some(Held { lease, renewed: true }));
            }
        }
        let token = self.token();
        let mut outcome = session.call(tool, &with_token(arguments, token.as_ref())).await;
        let lost = outcome.as_ref().is_err_and(is_loss);
        let is_malformed = |failure: &Failure| failure.error_type == ErrorType::InvalidArgument;
        let released =
            tool == LeaseRelease::SPEC.name && !outcome.as_ref().is_err_and(is_malformed);
        if let Some(token) = token.as_ref().filter(|_| lost || released) {
            self.forget(token);
        }
        if tool == LeaseAcquire::SPEC.name {
            if token.is_some() && lost {
                outcome = session.call(tool, arguments).await;
            }
            let lease = Lease::new(outcome.clone()?.parse()?, &self.connector);
            let renewed = self.held.borrow().as_ref().is_some_and(|held| held.renewed);
            self.held.send_replace(Some(Held { lease, renewed }));
        }
        outcome
    }

    pub(super) fn token(&self) -> Option<LeaseToken> {
        let token = self.held.borrow().as_ref().map(|held| held.lease.token.clone());
        token.filter(|_| !self.is_lent.load(Ordering::Acquire))
    }

    pub(super) fn forget(&self, token: &LeaseToken) {
        self.held
            .send_if_modified(|held| held.take_if(|held| held.lease.token == *token).is_some());
    }

    /// Renews the lease whenever we hold it, and gives it back when the agent is idle. Never
    /// returns.
    pub async fn keep(&self) {
        let mut changes = self.held.subscribe();
        loop {
            let held = changes.borrow_and_update().clone();
            let Some(Held { lease, renewed }) = held else {
                let _ = changes.changed().await;
                continue;
            };
            tokio::select! {
                biased;
                _ = changes.changed() => {}
                loss = lease.keep(), if renewed => {
                    self.tell(format!("the lease was lost, and the safe state applied: {loss}"));
                    // The void token stays, so that the next driving call fails and drives nothing.
                    self.held.send_replace(Some(Held { lease, renewed: false }));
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
