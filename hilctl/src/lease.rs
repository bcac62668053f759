//! The lease of this process: the one in `$RIGD_LEASE`, or the one that `hilctl mcp` keeps.

pub mod automatic;

use std::time::Duration;

use rigd_api::ops::{
    ChannelRead, Expect, LeaseAcquire, LeaseGranted, LeaseRelease, LeaseToken, Measure, Operation,
    Tool,
};
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure, Reply};
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout_at};

use crate::connection::Connection;
use crate::target::Target;

pub const VARIABLE: &str = "RIGD_LEASE";
/// Short, so that the rig is safe soon after we are killed. It is renewed while we live.
pub const USUAL_TTL: &str = "15s";

/// The token that whoever started us has handed down.
pub fn inherited() -> Option<LeaseToken> {
    std::env::var(VARIABLE).ok().filter(|token| !token.is_empty()).map(LeaseToken)
}

/// The inherited one, or else the one that `hilctl mcp` holds.
pub fn of_this_process() -> Option<LeaseToken> {
    inherited().or_else(|| automatic::Keeper::of_this_process()?.token())
}

/// Makes a call with the lease of this process, unless it brings its own or needs none.
pub async fn call(
    connection: &mut Connection,
    tool: &str,
    arguments: &Value,
) -> Result<Reply, Failure> {
    let own = arguments[LeaseToken::ARGUMENT].as_str().filter(|token| !token.is_empty());
    if let Some((own, keeper)) = own.zip(automatic::Keeper::of_this_process())
        && tool == LeaseRelease::SPEC.name
    {
        keeper.forget(&LeaseToken(own.trim().to_owned()));
    }
    // A tool that we do not know may be a later daemon's, and may drive. Whoever reads a channel or
    // judges is told if what its lease had set is lost.
    let told = [ChannelRead::SPEC.name, Expect::SPEC.name, Measure::SPEC.name];
    let needs_none = |tool: &Tool| tool.spec.only_reads() && !told.contains(&tool.spec.name);
    // An inherited lease may be a trial, which decides what every read sees.
    if own.is_some() || (inherited().is_none() && Tool::named(tool).is_ok_and(needs_none)) {
        return connection.call_as_is(tool, arguments).await;
    }
    match (inherited(), automatic::Keeper::of_this_process()) {
        (None, Some(keeper)) => keeper.call(connection, tool, arguments).await,
        (token, _) => connection.call_as_is(tool, &with_token(arguments, token.as_ref())).await,
    }
}

fn with_token(arguments: &Value, token: Option<&LeaseToken>) -> Value {
    let mut arguments = arguments.clone();
    if let Some(LeaseToken(token)) = token.filter(|_| arguments.is_object() || arguments.is_null())
    {
        arguments[LeaseToken::ARGUMENT] = token.as_str().into();
    }
    arguments
}

pub async fn call_with<T: Operation>(
    connection: &mut Connection,
    request: &T,
    token: Option<&LeaseToken>,
) -> Result<T::Response, Failure> {
    let arguments = serde_json::to_value(request).expect("arguments have only string keys");
    connection.call_as_is(T::SPEC.name, &with_token(&arguments, token)).await?.parse()
}

/// Who we are, for the others who want the bench.
pub fn holder_doing(what: &str) -> String {
    let user = std::env::var("USER").or_else(|_| std::env::var("LOGNAME"));
    let user = user.map(|user| user + "@").unwrap_or_default();
    let host = nix::unistd::gethostname().unwrap_or_default();
    let holder = format!("{user}{}: {what} (pid {})", host.display(), std::process::id());
    rigd_base::text::shortened(&rigd_base::text::printable(&holder), 150).replace('\t', " ")
}

/// A lease that we hold.
#[derive(Clone)]
pub struct Lease {
    pub token: LeaseToken,
    /// Why the rig may not have been safe when it was taken.
    pub problem: Option<String>,
    holder: String,
    ttl: Duration,
}

impl From<LeaseGranted> for Lease {
    fn from(granted: LeaseGranted) -> Self {
        let ttl = Duration::try_from_secs_f64(granted.expires_in).unwrap_or_default();
        let problem = granted.problem.map(|problem| problem.what);
        Self { token: granted.lease, problem, holder: granted.holder, ttl }
    }
}

impl Lease {
    pub async fn take(
        connection: &mut Connection,
        request: &LeaseAcquire,
    ) -> Result<Self, Failure> {
        call_with(connection, request, None).await.map(Self::from)
    }

    /// Renews it until it is lost, and returns how. It outlasts a daemon that is briefly out of reach.
    pub async fn keep(&self, target: &Target) -> Failure {
        let request = LeaseAcquire { holder: self.holder.clone(), ttl: None, wait: None };
        let renew =
            async || call_with(&mut target.connect().await?, &request, Some(&self.token)).await;
        let mut renewed = Instant::now();
        loop {
            sleep(self.ttl / 4).await;
            // If we were suspended, the daemon is given time to say what has become of it.
            let asked = Instant::now();
            match timeout_at(asked + self.ttl, renew()).await {
                Ok(Ok(_)) => renewed = asked,
                Ok(Err(failure)) if is_loss(&failure) => return failure,
                _ if renewed.elapsed() < self.ttl => {}
                _ => {
                    return Failure::new(
                        ErrorType::LeaseExpired,
                        format!("the lease could not be renewed within its {}", Span(self.ttl)),
                        "rigd was stopped or out of reach; a longer ttl outlasts a slow link",
                    );
                }
            }
        }
    }

    pub async fn release(&self, target: &Target) -> Result<(), Failure> {
        call_with(&mut target.connect().await?, &LeaseRelease {}, Some(&self.token)).await.map(drop)
    }
}

/// Whether a call that carried a token has failed because that token is void.
const fn is_loss(failure: &Failure) -> bool {
    matches!(failure.error_type, ErrorType::LeaseExpired | ErrorType::RigLeased)
}
