//! Handing a suite's Python tests to the client, which has their files.

use std::time::Duration;

use parking_lot::Mutex;
use rigd_api::ops::{EndTest, HandedTest, LeaseToken, NextTest, TestEnded, TestTurn};
use rigd_api::runs::{RunStatus, Status};
use rigd_base::Failure;
use rigd_base::values::Span;
use rigd_suite::bench::{PythonOutcome, Stop};
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;

use super::active::{Active, Kind};
use super::calls::Calls;
use super::tools::own_run;
use crate::rig::Rig;

/// For the client to start, and to come back for the next test.
const PATIENCE: Duration = Duration::from_secs(60);
/// The client ends a test whose time is up, and its report says more than we could.
const REPORTING: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Handover {
    has_asked: watch::Sender<bool>,
    /// Until the client takes it.
    offered: watch::Sender<Option<HandedTest>>,
    /// The id of the test that the client has, and where its report goes.
    awaited: Mutex<Option<(String, oneshot::Sender<EndTest>)>>,
}

/// Waits for the client. If it stays away, the run is ended.
async fn for_the_client<T>(run: &Active, coming: impl Future<Output = T>) -> Result<(), Stop> {
    tokio::select! {
        biased;
        stop = run.stopped(true) => Err(stop),
        came = timeout(PATIENCE, coming) => came.map(drop).map_err(|_| {
            let why = format!("nobody asked for its Python tests for {}", Span(PATIENCE));
            run.end(RunStatus::Aborted, &why);
            Stop::Cancelled
        }),
    }
}

/// So that no test's setup grows stale while Python starts.
pub async fn await_worker(run: &Active) -> Result<(), Stop> {
    let mut has_asked = run.handover.has_asked.subscribe();
    for_the_client(run, async { drop(has_asked.wait_for(|&it| it).await) }).await
}

/// The test's time counts from when the client takes it.
pub async fn hand_over(
    run: &Active,
    test: HandedTest,
    calls: Calls,
) -> Result<PythonOutcome, Stop> {
    let (handover, (tell, told)) = (&run.handover, oneshot::channel());
    let allowed = Duration::from_secs_f64(test.timeout);
    *handover.awaited.lock() = Some((test.test_id.clone(), tell));
    *run.calls.lock() = Some(calls);
    handover.offered.send_replace(Some(test));
    let reported = async {
        let mut offered = handover.offered.subscribe();
        for_the_client(run, async { drop(offered.wait_for(Option::is_none).await) }).await?;
        tokio::select! {
            biased;
            stop = run.stopped(true) => Err(stop),
            report = timeout(allowed + REPORTING, told) => Ok(report.ok().and_then(Result::ok)),
        }
    };
    let reported = reported.await;
    handover.offered.send_replace(None);
    *handover.awaited.lock() = None;
    let calls = run.calls.lock().take().expect("it was put there above");
    Ok(match reported? {
        Some(report) => calls.reported(report),
        None => calls.unreported(Status::Fail, "the test's `timeout` ran out".to_owned()),
    })
}

pub async fn next_test(
    rig: &Rig,
    request: &NextTest,
    token: Option<&LeaseToken>,
) -> Result<TestTurn, Failure> {
    let id = request.run_id;
    let turn = |summary: String, test, over| Ok(TestTurn { summary, test, over });
    let over = || turn(format!("run {id} is over"), None, true);
    let Ok(run) = own_run(rig, id, token).await? else { return over() };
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

/// A report that comes too late changes nothing, and is no reason for the client to give up.
pub fn end_test(run: &Active, report: &EndTest) -> TestEnded {
    let (id, is_taken) = (&report.test_id, run.handover.offered.borrow().is_none());
    let awaited = run.handover.awaited.lock().take_if(|(test, _)| is_taken && test == id);
    let summary = match awaited.map(|(_, tell)| tell.send(report.clone())) {
        Some(Ok(())) => format!("{id} ended with the status {}", report.status),
        _ => format!("run {} was not waiting for {id}, so this is not recorded", run.id),
    };
    TestEnded { summary, excuse: None }
}
