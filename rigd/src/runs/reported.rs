//! Runs that a client's own framework runs, such as pytest. rigd adds what the rig saw.

use std::collections::HashMap;
use std::sync::Arc;

use rigd_api::ops::{
    BeginTest, CloseRun, EndTest, LeaseToken, OpenRun, RunState, TestBegun, TestEnded,
};
use rigd_api::runs::{Attempt, Clock, RunId, RunOrigin, RunStatus, Status, TestResult};
use rigd_base::text::{counted, shortened};
use rigd_base::{Failure, limits};
use rigd_frames::{MonoTime, WallTime};
use rigd_history::Sources;
use rigd_measure::Outcome;
use rigd_rigfile::RigFile;
use rigd_suite::evidence::signals_of;
use rigd_suite::executor::PythonOutcome;
use rigd_suite::runner::fail_at_crashes;
use tokio::sync::{mpsc, oneshot};

use super::active::{Active, Answer, Kind, Report, Terms};
use super::client_steps::ClientSteps;
use super::live::now_on;
use super::lookup::is_over;
use super::prepare::{add_dbcs, given};
use super::slices::Slices;
use super::writer::RunWriter;
use super::{MakeTask, Runs, python};
use crate::gate::Caller;
use crate::hw::targets::{TargetsInTest, unexpected_crashes};

struct ReportedRun {
    writer: RunWriter,
    file: Arc<RigFile>,
    suite_name: String,
    slices: Slices,
    targets: TargetsInTest,
    test: Option<(BeginTest, MonoTime, WallTime)>,
    /// The attempts of that test that have ended.
    earlier: Vec<Attempt>,
    /// How often each test has been run, by its suite and id.
    times: HashMap<(String, String), u32>,
}

impl ReportedRun {
    async fn serve(mut self, token: LeaseToken, mut reports: mpsc::Receiver<Report>) {
        let RunWriter { runs, run } = self.writer.clone();
        let serving = async {
            if self.writer.start().await.is_err() {
                return;
            }
            run.set_current("between tests");
            self.writer.note_firmware(&mut None).await;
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
        run.while_leased(&runs.control.leases, &token, serving).await;
        self.writer.note_firmware(&mut None).await;
        self.writer.finish().await;
    }

    async fn begin(&mut self, test: BeginTest) -> Result<TestBegun, Failure> {
        self.abandon("the next test began before this one had ended".to_owned()).await;
        let RunWriter { runs, run } = &self.writer;
        self.targets = TargetsInTest::begin(&runs.control.hw.setup().targets).await;
        let ((began, timestamp), id) = (now_on(&runs.control.hw.timeline), &test.test_id);
        runs.control.anchors.forget();
        let cursor = runs.control.hw.timeline.settle().await?;
        run.set_current(format!("{}/{id}", test.suite_name.as_ref().unwrap_or(&self.suite_name)));
        *run.client_steps.lock() = Some(ClientSteps::new(began, timestamp));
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
        let run = &self.writer.run;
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
        conclude: impl FnOnce(ClientSteps) -> PythonOutcome,
    ) -> (BeginTest, Attempt) {
        let RunWriter { runs, run } = &self.writer;
        let (test, began, timestamp) = self.test.take().expect("a test is under way");
        let calls = run.client_steps.lock().take().expect("it began with the test");
        let PythonOutcome { mut status, mut errors, logs, steps } = conclude(calls);
        let crashes = unexpected_crashes(&runs.control.hw.setup().targets).await;
        fail_at_crashes(&mut status, &mut errors, &crashes);
        self.targets = TargetsInTest::default();
        let timeline = &runs.control.hw.timeline;
        let duration = timeline.clock.now().since(began).as_secs_f64();
        let signals = signals_of(&test.record, &steps);
        let evidence = self.slices.cut(timeline, Arc::clone(&self.file), began, &signals).await;
        let began = timestamp.as_secs_f64();
        (test, Attempt { status, began, duration, errors, logs, steps, evidence })
    }

    async fn record(
        &mut self,
        outcome: Option<Outcome>,
        conclude: impl FnOnce(ClientSteps) -> PythonOutcome,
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
        self.writer.run.set_current("between tests");
        Ok(TestEnded { summary, excuse: self.writer.add(vec![result]).await? })
    }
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

impl Runs {
    pub async fn open(
        self: &Arc<Self>,
        caller: &Caller,
        request: &OpenRun,
        token: Option<&LeaseToken>,
    ) -> Result<RunState, Failure> {
        let remedy = "take it with lease_acquire, and give its token as `lease`";
        let token =
            token.ok_or_else(|| Failure::invalid_argument("open_run needs the lease", remedy))?;
        self.control.leases.check(Some(token))?;
        for earlier in self.under(token) {
            if earlier.kind != Kind::Reported {
                return Err(earlier.holds_the_lease());
            }

            // Its client has crashed, most likely, and must not block the rest of the lease.
            earlier.abort("another run was opened under its lease");
            earlier.over().await;
        }
        let OpenRun { suite_name, project, triggered_by, gate, planned, .. } = request.clone();
        let file = Arc::new(self.control.hw.setup().file.clone());
        let mut sources = Sources::default();
        let mut origin = RunOrigin {
            suite_name: suite_name.clone(),
            framework: request.framework.clone(),
            git_revision: request.git_revision.clone(),
            clock: Clock::Real,
            serial: given(request.serial.clone()),
            product: given(request.product.clone()),
            phase: given(request.phase.clone()),
            operator: given(request.operator.clone()),
            ..self.origin_of(caller, project, triggered_by, gate).await?
        };
        add_dbcs(&file, &mut origin, &mut sources);
        let (sender, reports) = mpsc::channel(1);
        let terms = Terms {
            starter: caller.principal().clone(),
            kind: Kind::Reported,
            planned,
            borrowed: Some(token.clone()),
            is_trial: self.control.trials.of(Some(token)).is_some(),
            reports: Some(sender),
        };
        let token = token.clone();
        let make_task: MakeTask = Box::new(move |runs, run| {
            let open = ReportedRun {
                slices: Slices::new(&runs, run.id),
                writer: RunWriter { runs, run },
                targets: TargetsInTest::default(),
                file,
                suite_name,
                test: None,
                earlier: Vec::new(),
                times: HashMap::new(),
            };
            Box::pin(open.serve(token, reports))
        });
        let id = self.admit(origin, sources, terms, make_task).await?;
        if let Some(run) = self.get(id) {
            run.until(|state| state.has_started || state.is_over).await;
        }
        self.state_of(id.into()).await
    }

    async fn ask<T>(
        &self,
        run: &Active,
        report: impl FnOnce(Answer<T>) -> Report,
    ) -> Result<T, Failure> {
        let (answer, answered) = oneshot::channel();
        let _ = mailbox(run)?.send(report(answer)).await;
        match answered.await {
            Ok(outcome) => outcome,
            Err(_) => {
                run.over().await;
                Err(is_over(&self.state_of(run.id.into()).await?.run))
            }
        }
    }

    async fn under_way(
        &self,
        id: RunId,
        token: Option<&LeaseToken>,
    ) -> Result<Arc<Active>, Failure> {
        self.own_run(id, token).await?.map_err(|run| is_over(&run))
    }

    pub async fn begin_test(
        &self,
        request: &BeginTest,
        token: Option<&LeaseToken>,
    ) -> Result<TestBegun, Failure> {
        let run = self.under_way(request.run_id, token).await?;
        let setup = self.control.hw.setup();
        for signal in &request.record {
            let catalog = &setup.file.catalog;
            if !catalog.databases().any(|(bus, _)| catalog.signal(Some(bus), signal).is_ok()) {
                catalog.signal(None, signal)?;
            }
        }
        self.ask(&run, |answer| Report::Begin(Box::new(request.clone()), answer)).await
    }

    pub async fn end_test(
        &self,
        request: &EndTest,
        token: Option<&LeaseToken>,
    ) -> Result<TestEnded, Failure> {
        let run = self.under_way(request.run_id, token).await?;
        if run.kind == Kind::WithPython {
            return Ok(python::end_test(&run, request));
        }
        self.ask(&run, |answer| Report::End(request.clone(), answer)).await
    }

    /// A run that is over already gives its verdict all the same.
    pub async fn close(
        &self,
        request: &CloseRun,
        token: Option<&LeaseToken>,
    ) -> Result<RunState, Failure> {
        if let Ok(run) = self.own_run(request.run_id, token).await? {
            let _ = mailbox(&run)?.send(Report::Close(request.problem.clone())).await;
            run.over().await;
        }
        self.state_of(request.run_id.into()).await
    }
}
