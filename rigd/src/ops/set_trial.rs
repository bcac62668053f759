//! `set_trial`.

use rigd_api::ops::{SetTrial, TrialSet};

use super::prelude::*;
use crate::control::trial::Trial;

impl Govern for SetTrial {
    async fn govern(&self, call: &Call<'_>, mut audit: Audit<'_>) -> Result<TrialSet, Failure> {
        drop(audit.allow());
        audit.finish(set(call, self).await).await
    }
}

async fn set(call: &Call<'_>, request: &SetTrial) -> Result<TrialSet, Failure> {
    let Call { control, runs, token, .. } = *call;
    if request.end {
        if let Some(trial) = control.trials.end(token) {
            runs.end_trials(&trial.token).await;
        }
        return Ok(TrialSet { summary: "no lease of yours is a trial now".to_owned() });
    }
    let remedy = "take it with lease_acquire, and give its token as `lease`";
    let token =
        token.ok_or_else(|| Failure::invalid_argument("a trial needs the lease", remedy))?;
    control.leases.check(Some(token))?;
    // Otherwise a mutation would decide results that are kept.
    runs.check_none_under(token)?;
    let (mutation, began) = (request.mutation.clone(), control.hw.timeline.clock.now());
    let summary = match &mutation {
        Some(mutation) => printable(&format!("the lease is a trial, in which {}", mutation.label)),
        None => "the lease is a trial, with no mutation".to_owned(),
    };
    control.trials.begin(Trial { token: token.clone(), mutation, began });
    Ok(TrialSet { summary })
}
