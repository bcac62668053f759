//! A lease that this client has acquired, and has to renew.

use std::sync::Arc;
use std::time::Duration;

use rigd_api::ops::{Json, LeaseAcquire, LeaseGranted, LeaseRelease, LeaseToken, StopStatus};
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout_at};

use crate::{Connector, Session};

/// This is short, so that the rig is safe soon after its client is killed.
pub const USUAL_TTL: Span = Span(Duration::from_secs(15));

#[derive(Clone)]
pub struct Lease {
    pub token: LeaseToken,
    /// This says why the rig may not have been safe when the lease was granted.
    pub problem: Option<String>,
    /// This is the stop that the lease has ended.
    pub took_over: Option<StopStatus>,
    holder: String,
    ttl: Duration,
    connector: Arc<dyn Connector>,
}

impl Lease {
    pub(super) fn new(granted: LeaseGranted, connector: &Arc<dyn Connector>) -> Self {
        Self {
            token: granted.lease,
            problem: granted.problem.map(|problem| problem.what),
            took_over: granted.took_over,
            holder: granted.holder,
            ttl: Duration::try_from_secs_f64(granted.expires_in).unwrap_or_default(),
            connector: connector.clone(),
        }
    }

    pub(crate) async fn acquire(
        connector: &Arc<dyn Connector>,
        request: &LeaseAcquire,
        on_busy: &(dyn Fn(&Failure) + Sync),
    ) -> Result<Self, Failure> {
        let mut session = connector.connect().await?;
        let at_once = LeaseAcquire { wait: None, ..request.clone() };
        let granted = match call_with(&mut session, &at_once, None).await {
            Err(busy) if busy.error_type == ErrorType::RigLeased && request.wait.is_some() => {
                on_busy(&busy);
                call_with(&mut session, request, None).await?
            }
            outcome => outcome?,
        };
        Ok(Self::new(granted, connector))
    }

    /// Renews the lease until it is lost, and returns how. It outlasts a daemon that is briefly
    /// out of reach.
    pub async fn keep(&self) -> Failure {
        self.keep_for(|| None).await
    }

    /// As [`Self::keep`], and tells the daemon each time for how much longer that will go on.
    pub(super) async fn keep_for(&self, time_left: impl Fn() -> Option<Span>) -> Failure {
        let mut renewed = Instant::now();
        loop {
            sleep(self.ttl / 4).await;
            let request =
                LeaseAcquire { renews_for: time_left(), ..LeaseAcquire::by(self.holder.clone()) };
            // If we were suspended, the daemon is given time to say what has become of the lease.
            let asked = Instant::now();
            match timeout_at(asked + self.ttl, self.call(&request)).await {
                Ok(Ok(_)) => renewed = asked,
                Ok(Err(failure)) if is_loss(&failure) => return failure,
                _ => {
                    if renewed.elapsed() >= self.ttl {
                        return self.not_renewed();
                    }
                }
            }
        }
    }

    pub async fn release(&self) -> Result<(), Failure> {
        self.call(&LeaseRelease {}).await.map(drop)
    }

    async fn call<T: Json>(&self, operation: &T) -> Result<T::Response, Failure> {
        call_with(&mut self.connector.connect().await?, operation, Some(&self.token)).await
    }

    fn not_renewed(&self) -> Failure {
        Failure::new(
            ErrorType::LeaseExpired,
            format!("the lease could not be renewed within its {}", Span(self.ttl)),
            "rigd was stopped or out of reach; a longer ttl outlasts a slow link",
        )
    }
}

pub async fn call_with<T: Json>(
    session: &mut Session,
    operation: &T,
    token: Option<&LeaseToken>,
) -> Result<T::Response, Failure> {
    session.call(T::SPEC.name, &with_token(&operation.to_arguments(), token)).await?.parse()
}

/// Arguments that are no object are left for the daemon to refuse.
pub fn with_token(arguments: &Value, token: Option<&LeaseToken>) -> Value {
    let mut arguments = arguments.clone();
    if let Some(LeaseToken(token)) = token
        && (arguments.is_object() || arguments.is_null())
    {
        arguments[LeaseToken::ARGUMENT] = token.as_str().into();
    }
    arguments
}

/// Says whether a call that carried a token has failed because that token is void.
pub const fn is_loss(failure: &Failure) -> bool {
    matches!(failure.error_type, ErrorType::LeaseExpired | ErrorType::RigLeased)
}
