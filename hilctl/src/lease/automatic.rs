//! The lease that `hilctl mcp` takes for its agent, and gives back when the agent is idle or gone.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use rigd_api::ops::{LeaseAcquire, LeaseGranted, LeaseRelease, LeaseToken, Operation, Tool};
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure, Reply};
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::timeout;

use super::{Lease, holder_doing, is_loss, with_token};
use crate::connection::Connection;
use crate::target::Target;

/// How long we wait for the safe state as we end. The daemon finishes it in any case.
const PARTING: Duration = Duration::from_secs(10);

static KEEPER: OnceLock<Keeper> = OnceLock::new();

#[derive(Clone)]
struct Held {
    lease: Lease,
    /// False if the agent asked for it with a `ttl` of its own, or it has been lost.
    renewed: bool,
}

pub struct Keeper {
    ttl: Span,
    idle: Span,
    held: watch::Sender<Option<Held>>,
    /// Held while the lease is taken or given back, so that two calls do not both take it.
    changing: tokio::sync::Mutex<()>,
    running_calls: watch::Sender<usize>,
    notice: Mutex<Option<String>>,
    is_lent: AtomicBool,
}

/// While it lasts, the agent's other calls go without the lease, as any other client's do.
pub struct Loan(&'static Keeper);

impl Drop for Loan {
    fn drop(&mut self) {
        self.0.is_lent.store(false, Ordering::Relaxed);
    }
}

struct RunningCall<'a>(&'a Keeper);

impl Drop for RunningCall<'_> {
    fn drop(&mut self) {
        self.0.running_calls.send_modify(|count| *count -= 1);
    }
}

impl Keeper {
    /// From now on, the driving calls of this process take the lease.
    pub fn install(ttl: Span, idle: Span) -> &'static Self {
        KEEPER.get_or_init(|| {
            let (held, changing, running_calls, notice, is_lent) = Default::default();
            Self { ttl, idle, held, changing, running_calls, notice, is_lent }
        })
    }

    pub(super) fn of_this_process() -> Option<&'static Self> {
        KEEPER.get()
    }

    /// The lease, for one call alone. `None` if this process keeps none, or has lent it.
    pub fn lend() -> Option<(LeaseToken, Loan)> {
        let keeper = Self::of_this_process()?;
        let token = keeper.token()?;
        keeper.is_lent.store(true, Ordering::Relaxed);
        Some((token, Loan(keeper)))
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
        connection: &mut Connection,
        tool: &str,
        arguments: &Value,
    ) -> Result<Reply, Failure> {
        if Tool::named(tool).is_ok_and(|tool| tool.spec.drives()) {
            let _changing = self.changing.lock().await;
            // Taking the lease stops what others have started, so a call that is refused must not.
            if self.held.borrow().is_none() && connection.is_allowed(tool, arguments).await? {
                let request = LeaseAcquire {
                    holder: holder_doing("hilctl mcp"),
                    ttl: Some(self.ttl),
                    wait: None,
                };
                let lease = Lease::take(connection, &request).await?;
                lease.problem.iter().for_each(|problem| self.tell(problem.clone()));
                self.held.send_replace(Some(Held { lease, renewed: true }));
            }
        }
        let token = self.token();
        let mut outcome = connection.call_as_is(tool, &with_token(arguments, token.as_ref())).await;
        let lost = outcome.as_ref().is_err_and(is_loss);
        let released = tool == LeaseRelease::SPEC.name
            && !outcome.as_ref().is_err_and(|it| it.error_type == ErrorType::InvalidArgument);
        if let Some(token) = token.as_ref().filter(|_| lost || released) {
            self.forget(token);
        }
        if tool == LeaseAcquire::SPEC.name {
            if token.is_some() && lost {
                outcome = connection.call_as_is(tool, arguments).await;
            }
            let lease = outcome.clone()?.parse::<LeaseGranted>()?.into();
            let renewed = self.held.borrow().as_ref().is_some_and(|held| held.renewed);
            self.held.send_replace(Some(Held { lease, renewed }));
        }
        outcome
    }

    pub(super) fn token(&self) -> Option<LeaseToken> {
        let token = self.held.borrow().as_ref().map(|held| held.lease.token.clone());
        token.filter(|_| !self.is_lent.load(Ordering::Relaxed))
    }

    pub(super) fn forget(&self, token: &LeaseToken) {
        self.held.send_if_modified(|held| held.take_if(|it| it.lease.token == *token).is_some());
    }

    /// Renews the lease whenever we hold it, and gives it back when the agent is idle. Never returns.
    pub async fn keep(&self, target: &Target) {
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
                loss = lease.keep(target), if renewed => {
                    self.tell(format!("the lease was lost, and the safe state applied: {loss}"));
                    // The void token stays, so that the next driving call fails and drives nothing.
                    self.held.send_replace(Some(Held { lease, renewed: false }));
                }
                () = self.long_idle() => {
                    let _changing = self.changing.lock().await;
                    self.held.send_replace(None);
                    let outcome = match lease.release(target).await {
                        Ok(()) => "the rig went to its safe state, so set it up again".to_owned(),
                        Err(failure) => failure.summary,
                    };
                    self.tell(format!("the lease was given back after {} idle: {outcome}", self.idle));
                }
            }
        }
    }

    async fn long_idle(&self) {
        let mut calls = self.running_calls.subscribe();
        loop {
            let _ = calls.wait_for(|&count| count == 0).await;
            if timeout(self.idle.0, calls.changed()).await.is_err() {
                return;
            }
        }
    }

    fn tell(&self, notice: String) {
        *self.notice.lock().expect("nothing panics with it") = Some(notice);
    }

    pub async fn give_back(&self, target: &Target) {
        if let Some(Held { lease, .. }) = self.held.send_replace(None) {
            let _ = timeout(PARTING, lease.release(target)).await;
        }
    }
}
