//! `set_trial`.

use rigd_api::ops::{LeaseToken, SetTrial, TrialSet};
use rigd_base::Failure;
use rigd_base::text::printable;

use crate::control::trial::Trial;
use crate::rig::Rig;

pub async fn set(
    rig: &Rig,
    request: &SetTrial,
    token: Option<&LeaseToken>,
) -> Result<TrialSet, Failure> {
    if request.end {
        if let Some(trial) = rig.control.trials.end(token) {
            rig.runs.end_trials(&trial.token).await;
        }
        return Ok(TrialSet { summary: "no lease of yours is a trial now".to_owned() });
    }
    let remedy = "take it with lease_acquire, and give its token as `lease`";
    let token =
        token.ok_or_else(|| Failure::invalid_argument("a trial needs the lease", remedy))?;
    rig.control.leases.check(Some(token))?;
    // Otherwise a mutation would decide results that are kept.
    rig.runs.check_none_under(token)?;
    let (mutation, began) = (request.mutation.clone(), rig.hw.timeline.clock.now());
    let summary = match &mutation {
        Some(mutation) => printable(&format!("the lease is a trial, in which {}", mutation.label)),
        None => "the lease is a trial, with no mutation".to_owned(),
    };
    rig.control.trials.begin(Trial { token: token.clone(), mutation, began });
    Ok(TrialSet { summary })
}
