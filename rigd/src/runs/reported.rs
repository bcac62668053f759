//! Runs that a client's own framework runs, such as pytest. rigd adds what the rig saw.

use std::collections::HashMap;
use std::sync::Arc;

use rigd_api::measure::Outcome;
use rigd_api::ops::{
    BeginTest, CloseRun, EndTest, LeaseToken, OpenRun, RunState, TestBegun, TestEnded,
};
use rigd_api::rig::RigFile;
use rigd_api::runs::{Attempt, Clock, RunId, RunOrigin, RunStatus, Status, TestResult};
use rigd_base::text::{counted, shortened};
use rigd_base::{ErrorType, Failure, limits};
use rigd_frames::{MonoTime, WallTime};
use rigd_history::Sources;
use rigd_suite::bench::PythonOutcome;
use rigd_suite::evidence::signals_of;
use tokio::sync::{mpsc, oneshot};

use super::active::{Active, Kind};
use super::calls::Calls;
use super::live::now_on;
use super::prepare::{add_dbcs, given, origin_of};
use super::recording::Recording;
use super::slices::Slices;
use super::tools::{is_over, own_run, state_of};
use super::{admit, python};
use crate::gate::Caller;
use crate::rig::Rig;

type Answer<T> = oneshot::Sender<Result<T, Failure>>;

/// The run's task does the work, so that a client that goes away leaves nothing half done.
pub enum Report {
    Begin(Box<BeginTest>, Answer<TestBegun>),
    End(EndTest, Answer<TestEnded>),
    Close(Option<String>),
}

struct Open {
    recording: Recording,
    file: Arc<RigFile>,
    suite_name: String,
    slices: Slices,
    test: Option<(BeginTest, MonoTime, WallTime)>,
    /// The attempts of that test that have ended.
    earlier: Vec<Attempt>,
    /// How often each test has been run, by its suite and id.
    times: HashMap<(String, String), u32>,
}

impl Open {
    async fn serve(mut self, token: LeaseToken, mut reports: mpsc::Receiver<Report>) {
        let Recording { rig, run } = self.recording.clone();
        let serving = async {
            if self.recording.start().await.is_err() {
                return;
            }
            run.is_now("between tests");
            self.recording.note_firmware(&mut None).await;
            loop {
                let report = tokio::select! {
                    biased;
                    _ = run.stopped(true) => break,
                    report = reports.recv() => report.expect("the run has a sender"),
                };
                match report {
                    Report::Begin(test, answer) => drop(answer.send(self.begin(*test).await)),
                    Report::End(report, answer) => drop(answer.send(self.end(report).await)),
                    Report::Close(problem) => return self.close(problem).await,
                }
            }
            let why = run.state.borrow().ending.clone().map(|(_, why)| why).unwrap_or_default();
            self.abandon(format!("the run ended during this test: {why}")).await;
        };
        run.while_leased(&rig.control.leases, &token, serving).await;
        self.recording.note_firmware(&mut None).await;
        self.recording.finish().await;
    }

    async fn begin(&mut self, test: BeginTest) -> Result<TestBegun, Failure> {
        self.abandon("the next test began before this one had ended".to_owned()).await;
        let Recording { rig, run } = &self.recording;
        let ((began, timestamp), id) = (now_on(rig), &test.test_id);
        rig.control.anchors.forget();
        let cursor = rig.hw.timeline.settle().await?;
        run.is_now(format!("{}/{id}", test.suite_name.as_ref().unwrap_or(&self.suite_name)));
        *run.calls.lock() = Some(Calls::new(began, timestamp));
        let summary = format!("{id} has begun");
        self.test = Some((test, began, timestamp));
        Ok(TestBegun { summary, cursor })
    }

    async fn end(&mut self, report: EndTest) -> Result<TestEnded, Failure> {
        if self.test.as_ref().is_none_or(|(test, ..)| test.test_id != report.test_id) {
            let summary = format!("{} is not the test that is under way", report.test_id);
            return Err(Failure::invalid_argument(summary, "call begin_test for it first"));
        }
        if !report.retry {
            return self.record(report.outcome, |calls| calls.reported(report)).await;
        } else if self.earlier.len() >= limits::RETRIES as usize {
            let summary = format!("a test has at most {} retries", limits::RETRIES);
            return Err(Failure::invalid_argument(summary, "end it without `retry`"));
        }
        let (test, attempt) = self.end_attempt(|calls| calls.reported(report)).await;
        self.earlier.push(attempt);
        let summary = self.begin(test).await?.summary + " again";
        Ok(TestEnded { summary, excuse: None })
    }

    /// A test that never ended has not been judged.
    async fn abandon(&mut self, why: String) {
        if self.test.is_some() {
            let _ = self.record(None, |calls| calls.unreported(Status::Error, why)).await;
        }
    }

    async fn close(&mut self, problem: Option<String>) {
        self.abandon("the run was closed before this test had ended".to_owned()).await;
        let run = &self.recording.run;
        let results = run.state.borrow().results;
        let missing = run.planned.filter(|&planned| results < planned).map(|planned| {
            format!("it was closed after {results} of its {}", counted(planned, "test"))
        });
        if let Some(problem) = problem.or(missing) {
            run.end(RunStatus::Cancelled, &shortened(&problem, limits::LABEL_CHARACTERS));
        }
    }

    async fn end_attempt(
        &mut self,
        conclude: impl FnOnce(Calls) -> PythonOutcome,
    ) -> (BeginTest, Attempt) {
        let Recording { rig, run } = &self.recording;
        let (test, began, timestamp) = self.test.take().expect("a test is under way");
        let calls = run.calls.lock().take().expect("it began with the test");
        let PythonOutcome { status, errors, logs, steps } = conclude(calls);
        let duration = rig.hw.timeline.clock.now().since(began).as_secs_f64();
        let signals = signals_of(&test.record, &steps);
        let evidence = self.slices.cut(rig, Arc::clone(&self.file), began, &signals).await;
        let began = timestamp.as_secs_f64();
        (test, Attempt { status, began, duration, errors, logs, steps, evidence })
    }

    async fn record(
        &mut self,
        outcome: Option<Outcome>,
        conclude: impl FnOnce(Calls) -> PythonOutcome,
    ) -> Result<TestEnded, Failure> {
        let (test, last) = self.end_attempt(conclude).await;
        let (status, completed_at) = (last.status, last.began + last.duration);
        let reason = last.errors.first().filter(|_| status != Status::Pass).cloned();
        let mut attempts = std::mem::take(&mut self.earlier);
        attempts.push(last);
        let BeginTest { test_id, suite_name, mut about, .. } = test;
        let suite_name = suite_name.unwrap_or_else(|| self.suite_name.clone());
        let iteration = self.times.entry((suite_name.clone(), test_id.clone())).or_default();
        *iteration += 1;
        if about.name.is_empty() {
            about.name.clone_from(&test_id);
        }
        let summary = format!("{test_id} ended with the status {status}");
        let result = TestResult {
            test_id,
            suite_name,
            iteration: *iteration,
            about,
            status,
            reason,
            excuse: None,
            outcome,
            started_at: attempts[0].began,
            completed_at,
            duration: attempts.iter().map(|attempt| attempt.duration).sum(),
            attempts,
        };
        self.recording.run.is_now("between tests");
        Ok(TestEnded { summary, excuse: self.recording.add(result).await? })
    }
}

pub async fn open_run(
    rig: &Rig,
    caller: &Caller,
    request: &OpenRun,
    token: Option<&LeaseToken>,
) -> Result<RunState, Failure> {
    let remedy = "take it with lease_acquire, and give its token as `lease`";
    let token =
        token.ok_or_else(|| Failure::invalid_argument("open_run needs the lease", remedy))?;
    rig.control.leases.check(Some(token))?;
    for earlier in rig.runs.under(token) {
        if earlier.kind != Kind::Reported {
            let summary = format!("run {} is under way with this lease", earlier.id);
            return Err(Failure::new(ErrorType::RigLeased, summary, "wait for it, or cancel it"));
        }
        // Its client has crashed, most likely, and must not block the rest of the lease.
        earlier.abort("another run was opened under its lease");
        earlier.over().await;
    }
    let OpenRun {
        suite_name, framework, project, git_revision, triggered_by, gate, planned, ..
    } = request.clone();
    let (file, mut sources) = (Arc::new(rig.hw.setup().file.clone()), Sources::default());
    let mut origin = RunOrigin {
        suite_name: suite_name.clone(),
        framework,
        git_revision,
        clock: Clock::Real,
        serial: given(request.serial.clone()),
        product: given(request.product.clone()),
        phase: given(request.phase.clone()),
        operator: given(request.operator.clone()),
        ..origin_of(rig, caller, project, triggered_by, gate).await?
    };
    add_dbcs(&file, &mut origin, &mut sources);
    let ((sender, reports), borrowed) = (mpsc::channel(1), token.clone());
    let describe = move |id, name| {
        let mut run = Active::new(id, name, Kind::Reported, planned, Some(borrowed));
        run.reports = Some(sender);
        run
    };
    let (is_trial, token) = (rig.control.trials.of(Some(token)).is_some(), token.clone());
    let task = move |rig: Arc<Rig>, run: Arc<Active>| {
        let (slices, recording) = (Slices::new(&rig, run.id), Recording { rig, run });
        let (test, earlier, times) = Default::default();
        Open { recording, file, suite_name, slices, test, earlier, times }.serve(token, reports)
    };
    let id = admit(rig, (origin, sources), is_trial, describe, task).await?;
    if let Some(run) = rig.runs.get(id) {
        run.until(|state| state.has_started || state.is_over).await;
    }
    state_of(rig, id.into()).await
}

fn mailbox(run: &Active) -> Result<&mpsc::Sender<Report>, Failure> {
    run.reports.as_ref().ok_or_else(|| {
        let summary = format!("run {} is not from open_run: rigd runs it", run.id);
        Failure::invalid_argument(
            summary,
            "next_test gives its Python tests, and cancel_run ends it",
        )
    })
}

async fn ask<T>(
    rig: &Rig,
    run: &Active,
    report: impl FnOnce(Answer<T>) -> Report,
) -> Result<T, Failure> {
    let (answer, answered) = oneshot::channel();
    let _ = mailbox(run)?.send(report(answer)).await;
    match answered.await {
        Ok(outcome) => outcome,
        Err(_) => {
            run.over().await;
            Err(is_over(&state_of(rig, run.id.into()).await?.run))
        }
    }
}

async fn under_way(
    rig: &Rig,
    id: RunId,
    token: Option<&LeaseToken>,
) -> Result<Arc<Active>, Failure> {
    own_run(rig, id, token).await?.map_err(|run| is_over(&run))
}

pub async fn begin_test(
    rig: &Rig,
    request: &BeginTest,
    token: Option<&LeaseToken>,
) -> Result<TestBegun, Failure> {
    let (run, setup) = (under_way(rig, request.run_id, token).await?, rig.hw.setup());
    for signal in &request.record {
        let catalog = &setup.file.catalog;
        if !catalog.databases().any(|(bus, _)| catalog.signal(Some(bus), signal).is_ok()) {
            catalog.signal(None, signal)?;
        }
    }
    ask(rig, &run, |answer| Report::Begin(Box::new(request.clone()), answer)).await
}

pub async fn end_test(
    rig: &Rig,
    request: &EndTest,
    token: Option<&LeaseToken>,
) -> Result<TestEnded, Failure> {
    let run = under_way(rig, request.run_id, token).await?;
    if run.kind == Kind::WithPython {
        return Ok(python::end_test(&run, request));
    }
    ask(rig, &run, |answer| Report::End(request.clone(), answer)).await
}

/// A run that is over already gives its verdict all the same.
pub async fn close_run(
    rig: &Rig,
    request: &CloseRun,
    token: Option<&LeaseToken>,
) -> Result<RunState, Failure> {
    if let Ok(run) = own_run(rig, request.run_id, token).await? {
        let _ = mailbox(&run)?.send(Report::Close(request.problem.clone())).await;
        run.over().await;
    }
    state_of(rig, request.run_id.into()).await
}
