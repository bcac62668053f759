//! Handing a suite's Python tests to the client, which has their files.

use std::time::Duration;

use rigd_api::ops::{EndTest, HandedTest, LeaseToken, NextTest, TestEnded, TestTurn};
use rigd_api::runs::{RunStatus, Status};
use rigd_base::Failure;
use rigd_base::values::Span;
use rigd_suite::executor::{PythonOutcome, Stop};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::Runs;
use super::active::{Active, Kind};
use super::client_steps::ClientSteps;

/// How long the client may take to start, and to come back for the next test.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(60);
/// The client ends a test whose time is up, and its report says more than we could.
const REPORT_GRACE: Duration = Duration::from_secs(2);

/// Waits for the client. If it stays away, the run is ended.
async fn for_the_client<T>(run: &Active, coming: impl Future<Output = T>) -> Result<(), Stop> {
    tokio::select! {
        biased;
        stop = run.stopped(true) => Err(stop),
        came = timeout(CLIENT_TIMEOUT, coming) => came.map(drop).map_err(|_| {
            let why = format!("nobody asked for its Python tests for {}", Span(CLIENT_TIMEOUT));
            run.end(RunStatus::Aborted, &why);
            Stop::Cancelled
        }),
    }
}

/// Waits until the client first asks for a test, so that no setup grows stale while Python starts.
pub async fn await_worker(run: &Active) -> Result<(), Stop> {
    let mut has_asked = run.handover.has_asked.subscribe();
    for_the_client(run, async { drop(has_asked.wait_for(|&has_asked| has_asked).await) }).await
}

/// The test's time counts from when the client takes it.
pub async fn hand_over(
    run: &Active,
    test: HandedTest,
    steps: ClientSteps,
) -> Result<PythonOutcome, Stop> {
    let handover = &run.handover;
    let (tell, told) = oneshot::channel();
    let allowed = Duration::from_secs_f64(test.timeout);
    *handover.awaited.lock() = Some((test.test_id.clone(), tell));
    *run.client_steps.lock() = Some(steps);
    handover.offered.send_replace(Some(test));
    let reported = async {
        let mut offered = handover.offered.subscribe();
        for_the_client(run, async { drop(offered.wait_for(Option::is_none).await) }).await?;
        tokio::select! {
            biased;
            stop = run.stopped(true) => Err(stop),
            report = timeout(allowed + REPORT_GRACE, told) => Ok(report.ok().and_then(Result::ok)),
        }
    };
    let reported = reported.await;
    handover.offered.send_replace(None);
    *handover.awaited.lock() = None;
    let steps = run.client_steps.lock().take().expect("it was put there above");
    Ok(match reported? {
        Some(report) => steps.reported(report),
        None => steps.unreported(Status::Fail, "the test's `timeout` ran out".to_owned()),
    })
}

/// A report that comes too late changes nothing, and is no reason for the client to give up.
pub fn end_test(run: &Active, report: &EndTest) -> TestEnded {
    let (id, is_taken) = (&report.test_id, run.handover.offered.borrow().is_none());
    let awaited = run.handover.awaited.lock().take_if(|(test, _)| is_taken && test == id);
    let summary = match awaited.map(|(_, tell)| tell.send(report.clone())) {
        Some(Ok(())) => format!("{id} ended with the status {}", report.status),
        _ => format!("run {} was not waiting for {id}, so this is not recorded", run.id),
    };
    TestEnded { summary, ..TestEnded::default() }
}

impl Runs {
    pub async fn next_test(
        &self,
        request: &NextTest,
        token: Option<&LeaseToken>,
    ) -> Result<TestTurn, Failure> {
        let id = request.run_id;
        let turn = |summary: String, test, over| Ok(TestTurn { summary, test, over });
        let over = || turn(format!("run {id} is over"), None, true);
        let Ok(run) = self.own_run(id, token).await? else { return over() };
        if run.kind == Kind::Reported {
            let summary = format!("run {id} is from open_run, so rigd has no tests for it");
            return Err(Failure::invalid_argument(summary, "begin each test with begin_test"));
        }
        run.handover.has_asked.send_replace(true);
        let taking = async {
            let mut offered = run.handover.offered.subscribe();
            drop(offered.wait_for(Option::is_some).await);
            run.handover.offered.send_replace(None)
        };
        tokio::select! {
            biased;
            Some(test) = taking => turn(format!("run the test {}", test.test_id), Some(test), false),
            () = run.over() => over(),
            () = tokio::time::sleep(request.wait.unwrap_or_default().0) => {
                turn(format!("run {id} has no Python test waiting"), None, false)
            }
        }
    }
}
