//! Starting, following and ending runs, and the tests that a client runs as part of one.

use rigd_api::ops::{
    BeginTest, CancelRun, CloseRun, EndTest, GetRunSummary, KeepSetup, NextTest, OpenRun,
    RunCancelled, RunStarted, RunTestSuite, TriggerRun,
};

use super::prelude::*;
use super::steps::weighed;
use crate::history::Submission;

/// A caller that goes away while it waits leaves the run going. A dry run is not audited.
async fn start(
    call: &Call<'_>,
    submission: Submission,
    mut audit: Audit<'_>,
) -> Result<RunStarted, Failure> {
    let Call { runs, caller, token, dispatcher, .. } = *call;
    let wait = submission.request.wait;
    if submission.request.dry_run {
        return runs.dry_run(caller, submission).await.map(RunStarted::Dry);
    }
    drop(audit.allow());
    let id = audit.finish(runs.start(dispatcher, caller, submission, token).await).await?;
    Ok(RunStarted::Queued(Box::new(runs.follow(id.into(), wait).await?)))
}

impl Govern for RunTestSuite {
    async fn govern(&self, call: &Call<'_>, audit: Audit<'_>) -> Result<RunStarted, Failure> {
        start(call, Submission::new(self.clone()), audit).await
    }
}

impl Govern for TriggerRun {
    async fn govern(&self, call: &Call<'_>, audit: Audit<'_>) -> Result<RunStarted, Failure> {
        start(call, call.history.answer(self, Submission::of_kept_suites).await?, audit).await
    }
}

answers! { |request, call|
    GetRunSummary => call.runs.follow(request.run_id, request.wait),
    OpenRun => call.runs.open(call.dispatcher, call.caller, request, call.token),
    BeginTest => call.runs.begin_test(request, call.token),
    NextTest => call.runs.next_test(request, call.token),
    KeepSetup => call.runs.keep_setup(request, call.token),
    EndTest => async { call.runs.end_test(&weighed(request, call).await, call.token).await },
    CloseRun => call.runs.close(request, call.token),
}

impl Govern for CancelRun {
    async fn govern(&self, call: &Call<'_>, mut audit: Audit<'_>) -> Result<RunCancelled, Failure> {
        drop(audit.allow());
        audit.finish(call.runs.cancel(self.run_id, call.caller, call.token).await).await
    }
}
