//! Runs that a client's own framework runs, such as pytest. rigd adds what the rig saw.

use std::collections::HashMap;
use std::sync::Arc;

use rigd_api::ops::{
    BeginTest, CloseRun, EndTest, KeepSetup, LeaseToken, OpenRun, RunState, SetupKept, TestBegun,
    TestEnded,
};
use rigd_api::runs::{About, Attempt, Clock, RunId, RunOrigin, RunStatus, Status, TestResult};
use rigd_base::text::{counted, shortened};
use rigd_base::{Failure, limits};
use rigd_frames::{MonoTime, WallTime};
use rigd_history::Sources;
use rigd_judge::anchors::Pace;
use rigd_measure::Outcome;
use rigd_rigfile::RigFile;
use rigd_suite::driven::Driven;
use rigd_suite::evidence::signals_of;
use rigd_suite::executor::PythonOutcome;
use rigd_suite::retry;
use rigd_suite::runner::fail_at_crashes;
use rigd_suite::subtests::Subtests;
use tokio::sync::{mpsc, oneshot};

use super::active::{Active, Answer, Kind, Report, Terms};
use super::client_steps::ClientSteps;
use super::live::{Live, now_on};
use super::lookup::is_over;
use super::prepare::{add_dbcs, given};
use super::slices::Slices;
use super::writer::RunWriter;
use super::{Dispatch, MakeTask, Runs, python};
use crate::control::safe_state;
use crate::gate::Caller;
use crate::hw::targets::TargetsInTest;

struct ReportedRun {
    writer: RunWriter,
    dispatcher: Arc<dyn Dispatch>,
    /// The run's name in the audit trail.
    caller: Caller,
    token: LeaseToken,
    file: Arc<RigFile>,
    suite_name: String,
    slices: Slices,
    targets: TargetsInTest,
    test: Option<(BeginTest, MonoTime, WallTime)>,
    /// The attempts of that test that have ended.
    earlier: Vec<Attempt>,
    /// What a retry of that test brings the rig back to.
    setup: Driven,
    subtests: Subtests,
    /// When its next subtest began: with the attempt, or as the last subtest ended.
    subtest_began: (MonoTime, WallTime),
    /// How many tests have ended. Subtests do not count.
    ended: u64,
    /// How often each test has been run, by its suite and id.
    times: HashMap<(String, String), u32>,
}

impl ReportedRun {
    async fn serve(mut self, mut reports: mpsc::Receiver<Report>) {
        let RunWriter { runs, run } = self.writer.clone();
        let token = self.token.clone();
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
                    Report::KeepSetup(answer) => {
                        self.setup = run.driven.lock().clone();
                        drop(answer.send(Ok(())));
                    }
                    Report::Close(request) => return self.close(request).await,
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
        self.setup = self.writer.run.driven.lock().clone();
        self.begin_attempt(test).await
    }

    async fn begin_attempt(&mut self, test: BeginTest) -> Result<TestBegun, Failure> {
        let RunWriter { runs, run } = &self.writer;
        let setup = runs.control.hw.setup();
        self.targets = TargetsInTest::begin(&setup.targets, &setup.file).await;
        let ((began, timestamp), id) = (now_on(&runs.control.hw.timeline), &test.test_id);
        let cursor = runs.control.hw.timeline.settle().await?;
        runs.control.begin_test(&self.token, Pace::Client);
        run.set_current(format!("{}/{id}", test.suite_name.as_ref().unwrap_or(&self.suite_name)));
        *run.client_steps.lock() = Some(ClientSteps::new(began));
        let summary = format!("{id} has begun");
        self.test = Some((test, began, timestamp));
        self.subtest_began = (began, timestamp);
        Ok(TestBegun { summary, cursor })
    }

    async fn end(&mut self, report: EndTest) -> Result<TestEnded, Failure> {
        if self.test.as_ref().is_none_or(|(test, ..)| test.test_id != report.test_id) {
            let summary = format!("{} is not the test that is under way", report.test_id);
            return Err(Failure::invalid_argument(summary, "call begin_test for it first"));
        }
        if let Some(id) = report.subtest.clone() {
            return self.end_subtest(id, report).await;
        }
        let (wants_retry, outcome) = (report.retry, report.outcome);
        let (test, mut attempt) = self.end_attempt(|calls| calls.reported(report)).await;
        if !wants_retry {
            return self.record(test, attempt, outcome).await;
        }
        if let Err(why) = self.prepare_retry().await {
            attempt.errors.push(why.clone());
            let ended = self.record(test, attempt, outcome).await?;
            return Ok(TestEnded { reason: Some(why), ..ended });
        }
        self.earlier.push(attempt);
        self.subtests.retry();
        let summary = self.begin_attempt(test).await?.summary + " again";
        Ok(TestEnded { summary, ..TestEnded::default() })
    }

    /// The error says why there can be no retry.
    async fn prepare_retry(&mut self) -> Result<(), String> {
        if self.earlier.len() >= limits::RETRIES as usize {
            return Err(format!(
                "it was not retried: a test has at most {} retries",
                limits::RETRIES
            ));
        }
        let Self { writer, dispatcher, caller, token, file, setup, .. } = &*self;
        retry::prepare(&mut Live::new(writer, dispatcher, caller, token, file), file, setup).await
    }

    async fn end_subtest(&mut self, id: String, report: EndTest) -> Result<TestEnded, Failure> {
        self.subtests.check_room()?;
        let RunWriter { runs, run } = &self.writer;
        let now = now_on(&runs.control.hw.timeline);
        let (began, timestamp) = std::mem::replace(&mut self.subtest_began, now);
        let calls = run.client_steps.lock().as_ref().map(|all| all.since(began));
        let outcome = calls.expect("they began with the test").reported(report);
        let summary = format!("{id} ended with the status {}", outcome.status);
        let attempt = self.attempt_since(began, timestamp, &[], outcome).await;
        self.subtests.add(id, attempt);
        Ok(TestEnded { summary, ..TestEnded::default() })
    }

    /// A test that never ended has not been judged.
    async fn abandon(&mut self, why: String) {
        if self.test.is_some() {
            let (test, attempt) =
                self.end_attempt(|calls| calls.unreported(Status::Error, why)).await;
            let _ = self.record(test, attempt, None).await;
        }
    }

    async fn close(&mut self, CloseRun { problem, no_verdict, .. }: CloseRun) {
        self.abandon("the run was closed before this test had ended".to_owned()).await;
        let run = &self.writer.run;
        let results = self.ended;
        let missing = run.planned.filter(|&planned| results < planned).map(|planned| {
            format!("it was closed after {results} of its {}", counted(planned, "test"))
        });
        if let Some(problem) = problem.or(missing) {
            let status = if no_verdict { RunStatus::Aborted } else { RunStatus::Cancelled };
            run.end(status, &shortened(&problem, limits::LABEL_CHARACTERS));
        }
    }

    async fn end_attempt(
        &mut self,
        conclude: impl FnOnce(ClientSteps) -> PythonOutcome,
    ) -> (BeginTest, Attempt) {
        let (test, began, timestamp) = self.test.take().expect("a test is under way");
        let RunWriter { runs, run } = &self.writer;
        let anchors = runs.control.anchors_of(&self.token);
        self.slices.reach_back_to(anchors.test_start());
        anchors.end_test();
        let calls = run.client_steps.lock().take().expect("it began with the test");
        let mut outcome = conclude(calls);
        let crashes = runs.control.hw.unexpected_crashes(began).await;
        fail_at_crashes(&mut outcome.status, &mut outcome.errors, &crashes);
        // A run that has been stopped or has lost the rig must halt nothing.
        if outcome.status.is_bad() && run.stop(true).is_none() {
            self.targets.dump_failure().await;
        }
        let dump = std::mem::take(&mut self.targets).core_dump().await;
        let mut attempt = self.attempt_since(began, timestamp, &test.record, outcome).await;
        self.slices.add_core_dump(&mut attempt.evidence, dump).await;
        (test, attempt)
    }

    /// Adds what the rig saw to an outcome. `record` names further signals to trace.
    async fn attempt_since(
        &mut self,
        began: MonoTime,
        timestamp: WallTime,
        record: &[String],
        PythonOutcome { status, errors, logs, steps }: PythonOutcome,
    ) -> Attempt {
        let timeline = &self.writer.runs.control.hw.timeline;
        let duration = timeline.clock.now().since(began).as_secs_f64();
        let signals = signals_of(record, &steps);
        let evidence = self.slices.cut(timeline, Arc::clone(&self.file), began, &signals).await;
        let began = timestamp.as_secs_f64();
        Attempt { status, began, duration, errors, logs, steps, evidence }
    }

    /// Enters the results of the test's subtests, and then its own.
    async fn record(
        &mut self,
        BeginTest { test_id, suite_name, about, .. }: BeginTest,
        last: Attempt,
        outcome: Option<Outcome>,
    ) -> Result<TestEnded, Failure> {
        let suite_name = suite_name.unwrap_or_else(|| self.suite_name.clone());
        let mut results = Vec::new();
        for (id, attempts) in self.subtests.take() {
            let about =
                About { name: String::new(), part_of: Some(test_id.clone()), ..about.clone() };
            results.push(self.result_of(&suite_name, id, about, attempts));
        }
        let mut attempts = std::mem::take(&mut self.earlier);
        attempts.push(last);
        let result =
            TestResult { outcome, ..self.result_of(&suite_name, test_id, about, attempts) };
        let summary = format!("{} ended with the status {}", result.test_id, result.status);
        let (status, reason) = (Some(result.status), result.reason.clone());
        results.push(result);
        self.ended += 1;
        self.writer.run.set_current("between tests");
        Ok(TestEnded { summary, excuse: self.writer.add(results).await?, status, reason })
    }

    /// There is at least one attempt.
    fn result_of(
        &mut self,
        suite_name: &str,
        test_id: String,
        mut about: About,
        attempts: Vec<Attempt>,
    ) -> TestResult {
        let last = &attempts[attempts.len() - 1];
        let iteration = self.times.entry((suite_name.to_owned(), test_id.clone())).or_default();
        *iteration += 1;
        if about.name.is_empty() {
            about.name.clone_from(&test_id);
        }
        TestResult {
            test_id,
            suite_name: suite_name.to_owned(),
            iteration: *iteration,
            about,
            bench: None,
            status: last.status,
            reason: last.errors.first().filter(|_| last.status != Status::Pass).cloned(),
            excuse: None,
            outcome: None,
            started_at: attempts[0].began,
            completed_at: last.began + last.duration,
            duration: attempts.iter().map(|attempt| attempt.duration).sum(),
            attempts,
        }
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
        dispatcher: &Arc<dyn Dispatch>,
        caller: &Caller,
        request: &OpenRun,
        token: Option<&LeaseToken>,
    ) -> Result<RunState, Failure> {
        let remedy = "take it with lease_acquire, and give its token as `lease`";
        let token =
            token.ok_or_else(|| Failure::invalid_argument("open_run needs the lease", remedy))?;
        self.control.leases.check(Some(token))?;
        // hilctl stops the rig to begin from the safe state. If no test drove, that stop would stay.
        let _ = safe_state::go_on(&self.control, caller, Some(token));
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
        let (dispatcher, caller, token) = (Arc::clone(dispatcher), caller.clone(), token.clone());
        let make_task: MakeTask = Box::new(move |runs, run| {
            *run.driven.lock() = Driven::at_start(&file);
            let open = ReportedRun {
                slices: Slices::new(&runs, run.id),
                caller: caller.through_run(run.id),
                subtest_began: now_on(&runs.control.hw.timeline),
                writer: RunWriter { runs, run },
                targets: TargetsInTest::default(),
                dispatcher,
                token,
                setup: Driven::at_start(&file),
                subtests: Subtests::default(),
                ended: 0,
                file,
                suite_name,
                test: None,
                earlier: Vec::new(),
                times: HashMap::new(),
            };
            Box::pin(open.serve(reports))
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
            if !catalog
                .databases()
                .any(|(bus, _)| catalog.received_signal(Some(bus), signal).is_ok())
            {
                catalog.received_signal(None, signal)?;
            }
        }
        self.ask(&run, |answer| Report::Begin(Box::new(request.clone()), answer)).await
    }

    pub async fn keep_setup(
        &self,
        request: &KeepSetup,
        token: Option<&LeaseToken>,
    ) -> Result<SetupKept, Failure> {
        let run = self.under_way(request.run_id, token).await?;
        self.ask(&run, Report::KeepSetup).await?;
        Ok(SetupKept { summary: "a retry keeps what has been driven so far".to_owned() })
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
            let _ = mailbox(&run)?.send(Report::Close(request.clone())).await;
            run.over().await;
        }
        self.state_of(request.run_id.into()).await
    }
}
