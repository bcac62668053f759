//! The operations that change the lease or force the safe state.

use rigd_api::ops::{LeaseAcquire, LeaseBreak, LeaseGranted, LeaseToken, MadeSafe, Problem};
use rigd_base::Failure;
use rigd_base::values::Span;

use crate::control::lease::{self, Leases};
use crate::control::safe_state;
use crate::gate::Caller;
use crate::gate::audit::Audit;
use crate::hw::channels::Rest;
use crate::rig::Rig;

/// Releases a lease whose token never reached the caller.
struct Undelivered<'a>(&'a Leases, Option<LeaseToken>);

impl Drop for Undelivered<'_> {
    fn drop(&mut self) {
        drop(self.1.as_ref().map(|token| self.0.release(token)));
    }
}

/// Renewals are not audited: a client may make one every few seconds.
pub async fn acquire(
    rig: &Rig,
    caller: &Caller,
    request: &LeaseAcquire,
    held: Option<&LeaseToken>,
    mut audit: Audit<'_>,
) -> Result<LeaseGranted, Failure> {
    let mut problem = None;
    let lease = match held {
        Some(token) => token.clone(),
        None => {
            let token = match rig.control.leases.take(request, caller.as_str()).await {
                Ok(token) => token,
                Err(refusal) => return Err(audit.refuse(refusal).await),
            };
            let mut guard = Undelivered(&rig.control.leases, Some(token.clone()));
            drop(audit.allow());
            let stopping =
                safe_state::wind_down(&rig.control, Rest::JobsStopped, "somebody took the lease");
            // The holder cannot renew a lease before it has the token.
            let stopping = rig.control.leases.keeping(&token, stopping);
            // One broken output must not keep everybody from the rest of the bench.
            let stopped = audit.finish(stopping.await).await;
            problem = stopped.err().as_ref().map(Problem::from);
            guard.1 = None;
            token
        }
    };
    let ttl = rig.control.leases.renew(&lease, request.ttl.map(|Span(ttl)| ttl))?;
    let holder = rig.control.leases.status().map_or_else(|| request.holder.clone(), |it| it.holder);
    let renewed = held.is_some();
    let done = if renewed { "has renewed" } else { "holds" };
    let but = problem.as_ref().map(|it| format!(", but {}", it.what)).unwrap_or_default();
    let summary = format!("{holder} {done} the lease for {}{but}", Span(ttl));
    let (expires_in, cursor) = (ttl.as_secs_f64(), rig.hw.timeline.end());
    Ok(LeaseGranted { summary, lease, holder, expires_in, renewed, problem, cursor })
}

async fn report(made_safe: lease::MadeSafe, done: &str) -> Result<String, Failure> {
    match made_safe.await {
        Ok(Err(failure)) => {
            Err(Failure { summary: format!("{done}, but {}", failure.summary), ..failure })
        }
        _ => Ok(format!("{done}, and the rig is in its safe state")),
    }
}

pub async fn release(
    rig: &Rig,
    token: Option<&LeaseToken>,
    mut audit: Audit<'_>,
) -> Result<MadeSafe, Failure> {
    let token = token.ok_or_else(|| {
        Failure::invalid_argument(
            "lease_release needs `lease`",
            "give the token that lease_acquire returned; `hilctl lease break` needs none",
        )
    })?;
    if let Some(run) = rig.runs.inherit(token) {
        let cursor = audit.allow().await;
        let summary = format!("run {run} has borrowed the lease, and releases it when it is over");
        return audit.finish(Ok(MadeSafe { summary, cursor })).await;
    }
    let made_safe = match rig.control.leases.release(token) {
        Ok(made_safe) => made_safe,
        Err(refusal) => return Err(audit.refuse(refusal).await),
    };
    let cursor = audit.allow().await;
    let summary = audit.finish(report(made_safe, "the lease is released").await).await?;
    Ok(MadeSafe { summary, cursor })
}

pub async fn break_it(
    rig: &Rig,
    caller: &Caller,
    request: &LeaseBreak,
    mut audit: Audit<'_>,
) -> Result<MadeSafe, Failure> {
    let allowed = audit.allow();
    let outcome = match rig.control.leases.break_for(caller.as_str(), request.reason.as_deref()) {
        Some((holder, safe)) => report(safe, &format!("the lease of {holder} is broken")).await,
        None => Ok("nobody holds the lease, so nothing was done".to_owned()),
    };
    Ok(MadeSafe { summary: audit.finish(outcome).await?, cursor: allowed.await })
}

pub async fn stop(rig: &Rig, mut audit: Audit<'_>) -> Result<MadeSafe, Failure> {
    let allowed = audit.allow();
    rig.runs.abort_all("rig_stop forced the safe state");
    audit.finish(safe_state::force(&rig.control).await).await?;
    let kept =
        rig.control.leases.status().map(|lease| format!("; {} keeps the lease", lease.holder));
    let summary = format!("the rig is in its safe state{}", kept.unwrap_or_default());
    Ok(MadeSafe { summary, cursor: allowed.await })
}
