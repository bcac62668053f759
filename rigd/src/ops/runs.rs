//! Starting, following and ending runs, and the tests that a client runs as part of one.

use rigd_api::ops::{
    BeginTest, CancelRun, CloseRun, EndTest, GetRunSummary, NextTest, OpenRun, RunCancelled,
    RunStarted, RunState, RunTestSuite, TestBegun, TestEnded, TestTurn, TriggerRun,
};
use rigd_base::Failure;

use super::handler::{Answer, Call, Govern};
use crate::gate::Audit;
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

impl Answer for GetRunSummary {
    async fn answer(&self, call: &Call<'_>) -> Result<RunState, Failure> {
        call.runs.follow(self.run_id, self.wait).await
    }
}

impl Govern for CancelRun {
    async fn govern(&self, call: &Call<'_>, mut audit: Audit<'_>) -> Result<RunCancelled, Failure> {
        drop(audit.allow());
        audit.finish(call.runs.cancel(self.run_id, call.caller).await).await
    }
}

impl Answer for OpenRun {
    async fn answer(&self, call: &Call<'_>) -> Result<RunState, Failure> {
        call.runs.open(call.caller, self, call.token).await
    }
}

impl Answer for BeginTest {
    async fn answer(&self, call: &Call<'_>) -> Result<TestBegun, Failure> {
        call.runs.begin_test(self, call.token).await
    }
}

impl Answer for NextTest {
    async fn answer(&self, call: &Call<'_>) -> Result<TestTurn, Failure> {
        call.runs.next_test(self, call.token).await
    }
}

impl Answer for EndTest {
    async fn answer(&self, call: &Call<'_>) -> Result<TestEnded, Failure> {
        call.runs.end_test(self, call.token).await
    }
}

impl Answer for CloseRun {
    async fn answer(&self, call: &Call<'_>) -> Result<RunState, Failure> {
        call.runs.close(self, call.token).await
    }
}
