//! The operations that change the lease or force the safe state.

use rigd_api::ops::{
    LeaseAcquire, LeaseBreak, LeaseGranted, LeaseRelease, LeaseToken, MadeSafe, Problem, Resumed,
    RigResume, RigStop,
};
use tokio::time::Instant;

use super::prelude::*;
use crate::control::lease::{self, Leases};
use crate::control::safe_state;
use crate::hw::channels::Rest;

/// Releases a lease whose token never reached the caller.
struct Undelivered<'a>(&'a Leases, Option<LeaseToken>);

impl Drop for Undelivered<'_> {
    fn drop(&mut self) {
        drop(self.1.as_ref().map(|token| self.0.release(token)));
    }
}

/// Renewals are not audited: a client may make one every few seconds.
impl Govern for LeaseAcquire {
    async fn govern(&self, call: &Call<'_>, mut audit: Audit<'_>) -> Result<LeaseGranted, Failure> {
        let (asked, mut problem, mut took_over) = (Instant::now(), None, None);
        let lease = match call.token {
            Some(held) => held.clone(),
            None => {
                let token = match call.control.leases.take(self, call.caller.as_str()).await {
                    Ok(token) => token,
                    Err(refusal) => return Err(audit.refuse(refusal).await),
                };
                let mut guard = Undelivered(&call.control.leases, Some(token.clone()));
                drop(audit.allow());
                let why = "somebody took the lease";
                let stopping = safe_state::wind_down(call.control, Rest::JobsStopped, why);
                // The holder cannot renew a lease before it has the token.
                let stopping = call.control.leases.keeping(&token, stopping);
                // One broken output must not keep everybody from the rest of the bench.
                let stopped = audit.finish(stopping.await).await;
                problem = stopped.err().as_ref().map(Problem::from);
                // Nobody is there to know of a stop when a schedule comes due.
                if self.take_over == Some(false) || call.caller.is_scheduled() {
                    safe_state::wake_ecus(call.control);
                } else {
                    took_over = safe_state::take_over(call.control, asked);
                }
                guard.1 = None;
                token
            }
        };
        let ttl = call.control.leases.renew(&lease, self.ttl.map(|Span(ttl)| ttl))?;
        if let Some(Span(time)) = self.renews_for {
            call.control.leases.foretell(&lease, time)?;
        }
        let holder =
            call.control.leases.status().map_or_else(|| self.holder.clone(), |lease| lease.holder);
        let renewed = call.token.is_some();
        let done = if renewed { "has renewed" } else { "holds" };
        let but =
            problem.as_ref().map(|problem| format!(", but {}", problem.what)).unwrap_or_default();
        let stop = match (&took_over, call.control.stop_latch.status()) {
            (Some(stop), _) => format!("; it takes over the rig, which was {stop}"),
            (None, Some(stop)) => format!("; the rig was {stop}, and stays stopped"),
            (None, None) => String::new(),
        };
        let summary = format!("{holder} {done} the lease for {}{but}{stop}", Span(ttl));
        let (expires_in, cursor) = (ttl.as_secs_f64(), call.hw.timeline.end());
        Ok(LeaseGranted { summary, lease, holder, expires_in, renewed, problem, took_over, cursor })
    }
}

async fn report(made_safe: lease::MadeSafe, done: &str) -> Result<String, Failure> {
    match made_safe.await {
        Ok(Err(failure)) => {
            Err(Failure { summary: format!("{done}, but {}", failure.summary), ..failure })
        }
        _ => Ok(format!("{done}, and the rig is in its safe state")),
    }
}

impl Govern for LeaseRelease {
    async fn govern(&self, call: &Call<'_>, mut audit: Audit<'_>) -> Result<MadeSafe, Failure> {
        let token = call.token.ok_or_else(|| {
            Failure::invalid_argument(
                "lease_release needs `lease`",
                "give the token that lease_acquire returned; `hilctl lease break` needs none",
            )
        })?;
        if let Some(run) = call.runs.inherit(token) {
            let cursor = audit.allow().await;
            let summary =
                format!("run {run} has borrowed the lease, and releases it when it is over");
            return audit.finish(Ok(MadeSafe { summary, cursor })).await;
        }
        let made_safe = match call.control.leases.release(token) {
            Ok(made_safe) => made_safe,
            Err(refusal) => return Err(audit.refuse(refusal).await),
        };
        let cursor = audit.allow().await;
        let summary = audit.finish(report(made_safe, "the lease is released").await).await?;
        Ok(MadeSafe { summary, cursor })
    }
}

impl Govern for LeaseBreak {
    async fn govern(&self, call: &Call<'_>, mut audit: Audit<'_>) -> Result<MadeSafe, Failure> {
        let allowed = audit.allow();
        let outcome =
            match call.control.leases.break_for(call.caller.as_str(), self.reason.as_deref()) {
                Some((holder, safe)) => {
                    report(safe, &format!("the lease of {holder} is broken")).await
                }
                None => Ok("nobody holds the lease, so nothing was done".to_owned()),
            };
        Ok(MadeSafe { summary: audit.finish(outcome).await?, cursor: allowed.await })
    }
}

impl Govern for RigStop {
    async fn govern(&self, call: &Call<'_>, mut audit: Audit<'_>) -> Result<MadeSafe, Failure> {
        let allowed = audit.allow();
        let Control { leases, stop_latch, .. } = &**call.control;
        stop_latch.set(call.caller, call.token.filter(|&token| leases.how_ended(token).is_none()));
        call.runs.abort_all("rig_stop forced the safe state");
        let outcome = safe_state::force(call.control).await;
        stop_latch.files.written().await;
        audit.finish(outcome).await?;
        let kept = leases.status().map(|lease| format!("; {} keeps the lease", lease.holder));
        let summary = format!(
            "the rig is in its safe state, and stays there until somebody takes over{}",
            kept.unwrap_or_default()
        );
        Ok(MadeSafe { summary, cursor: allowed.await })
    }
}

impl Govern for RigResume {
    async fn govern(&self, call: &Call<'_>, mut audit: Audit<'_>) -> Result<Resumed, Failure> {
        let allowed = audit.allow();
        let took_over = safe_state::take_over(call.control, Instant::now());
        let summary = match &took_over {
            Some(stop) => format!("the rig was {stop}, and can be driven again"),
            None => "the rig was not stopped".to_owned(),
        };
        audit.finish(Ok(Resumed { summary, took_over, cursor: allowed.await })).await
    }
}
