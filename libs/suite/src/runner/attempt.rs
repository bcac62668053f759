//! One attempt at a test, from its setup to its teardown.

mod late;

use std::time::Duration;

use rigd_api::ops::{FaultClear, FaultInject, Operation, Request, TestCase};
use rigd_api::runs::{Attempt, Phase, Status, StepResult};
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_frames::MonoTime;
use rigd_rigfile::Toolset;
use serde_json::json;

use super::cases;
use super::crashes::fail_at_crashes;
use super::steps::{status_after, status_at_timeout, step_result};
use crate::executor::{Executor, Limit, Stop};
use crate::plan::{Action, Step, Test};

/// Why a phase did not reach its end.
struct Problem {
    status: Status,
    errors: Vec<String>,
}

type Progress = Result<(), Problem>;

struct RunningAttempt<'a, 'plan> {
    executor: &'a mut dyn Executor<'plan>,
    began: MonoTime,
    steps: Vec<StepResult>,
    logs: Vec<String>,
    /// The cases that firmware has reported. Each fails by itself, and the test goes on.
    cases: Vec<TestCase>,
    splits_cases: bool,
    /// This is set once the run has been cancelled or has lost the rig.
    stop: Option<Stop>,
}

/// The time that a phase has, and what the manifest calls it.
#[derive(Clone, Copy)]
struct TimeLimit {
    limit: Limit,
    length: Duration,
    key: &'static str,
}

impl RunningAttempt<'_, '_> {
    fn limit_from_now(&self, key: &'static str, length: Duration, cancellable: bool) -> TimeLimit {
        let deadline = self.executor.now() + length;
        TimeLimit { limit: Limit { deadline, cancellable }, length, key }
    }

    /// A result for a step that began at `start`, and has no reply.
    fn result_without_reply(
        &self,
        phase: Phase,
        action: &Action,
        start: MonoTime,
        summary: String,
    ) -> StepResult {
        let (tool, arguments) = match action {
            Action::Call(request) => (request.spec().name, request.to_arguments()),
            Action::Sleep(time) => ("sleep", json!(Span(*time))),
            Action::Python(call) => ("python", json!(call)),
        };
        StepResult {
            phase,
            tool: tool.to_owned(),
            arguments,
            place: None,
            t: start.since(self.began).as_secs_f64(),
            duration: self.executor.now().since(start).as_secs_f64(),
            ok: true,
            summary,
            error_type: None,
            judgement: None,
            measurement: None,
            result: None,
        }
    }

    async fn perform(
        &mut self,
        phase: Phase,
        action: &Action,
        limit: Limit,
    ) -> Result<(StepResult, Option<Problem>), Stop> {
        let start = self.executor.now();
        match action {
            Action::Sleep(time) => {
                self.executor.sleep(*time, limit).await?;
                let summary = format!("slept for {}", Span(*time));
                Ok((self.result_without_reply(phase, action, start, summary), None))
            }
            Action::Call(request) => {
                let (fitted, limit) = cases::fit_into(request, limit, start);
                let reply = self.executor.call(&fitted, limit).await?;
                let (t, took) = (start.since(self.began), self.executor.now().since(start));
                let step = step_result(phase, request, &reply, t.as_secs_f64(), took.as_secs_f64());
                if self.splits_cases
                    && let Some((cases, tell_all)) = cases::of_reply(&step, &reply)
                {
                    self.cases.extend(cases);
                    if tell_all {
                        return Ok((StepResult { ok: true, error_type: None, ..step }, None));
                    }
                }
                let failure = (!reply.is_ok()).then(|| reply.parse::<serde_json::Value>().err());
                let problem = failure.flatten().map(|failure: Failure| {
                    let status = status_after(request, &step);
                    let causes =
                        failure.likely_causes.into_iter().filter(|_| status != Status::Fail);
                    let errors = [step.summary.clone()].into_iter().chain(causes).collect();
                    Problem { status, errors }
                });
                Ok((step, problem))
            }
            Action::Python(call) => {
                let outcome = self.executor.python(call, limit).await?;
                self.steps.extend(outcome.steps);
                self.logs.extend(outcome.logs);
                let (status, errors) = (outcome.status, outcome.errors);
                let ended =
                    || format!("{}.{} ended with the status {status}", call.module, call.function);
                let summary = errors.first().cloned().unwrap_or_else(ended);
                let step = StepResult {
                    ok: !status.is_bad(),
                    ..self.result_without_reply(phase, action, start, summary.clone())
                };
                let errors = if errors.is_empty() { vec![summary] } else { errors };
                Ok((step, (status != Status::Pass).then_some(Problem { status, errors })))
            }
        }
    }

    async fn step(&mut self, phase: Phase, step: &Step, time: TimeLimit) -> Progress {
        let start = self.executor.now();
        let performed = self.perform(phase, &step.action, time.limit).await;
        let (result, problem) = performed.unwrap_or_else(|stop| {
            let (status, error_type, summary) = match &stop {
                Stop::TimedOut => {
                    let summary =
                        format!("the test's `{}` of {} ran out", time.key, Span(time.length));
                    (status_at_timeout(&step.action), ErrorType::Timeout, summary)
                }
                Stop::Cancelled => {
                    (Status::Error, ErrorType::Cancelled, "the run was cancelled".to_owned())
                }
                Stop::Lost(why) => (Status::Error, ErrorType::Interrupted, why.clone()),
            };
            if stop != Stop::TimedOut {
                self.stop = Some(stop);
            }
            let result = self.result_without_reply(phase, &step.action, start, summary.clone());
            let result = StepResult { ok: false, error_type: Some(error_type), ..result };
            (result, Some(Problem { status, errors: vec![summary] }))
        });
        self.steps.push(StepResult { place: Some(step.place.to_string()), ..result });
        problem.map_or(Ok(()), Err)
    }

    /// A phase ends at the first step that fails. A test that could not be set up has not been
    /// tried.
    async fn phase(&mut self, phase: Phase, steps: &[Step], time: TimeLimit) -> Progress {
        for step in steps {
            let Err(mut problem) = self.step(phase, step, time).await else { continue };
            if phase != Phase::Steps && self.stop.is_none() {
                let what = if phase == Phase::Setup {
                    "its setup failed"
                } else {
                    "its fault was not applied"
                };
                problem.errors[0] = format!("{what}: {}", problem.errors[0]);
                problem.status = Status::Blocked;
            }
            return Err(problem);
        }
        Ok(())
    }

    /// Every step is tried, whatever became of the others. Returns what went wrong.
    async fn clean_up(&mut self, phase: Phase, steps: &[Step], length: Duration) -> Vec<String> {
        let mut errors = Vec::new();
        for step in steps {
            if matches!(self.stop, Some(Stop::Lost(_))) {
                break;
            }
            // Each has the whole time, so that one that hangs does not cost the rest their turn.
            let time = self.limit_from_now("setup_timeout", length, false);
            if let Err(problem) = self.step(phase, step, time).await {
                let name = if phase == Phase::Teardown { "teardown" } else { "on_failure" };
                errors.push(format!("a step of its `{name}` failed: {}", problem.errors[0]));
            }
        }
        errors
    }

    async fn answer_for_crashes(&mut self, status: &mut Status, errors: &mut Vec<String>) {
        if self.stop.is_none() {
            fail_at_crashes(status, errors, &self.executor.crashes().await);
        }
    }

    /// A halted core would not answer the teardown, so a debug session ends before that unless the
    /// teardown uses it.
    async fn tear_down(&mut self, test: &Test) -> Vec<String> {
        let mut requests = test.teardown.iter().filter_map(Step::request);
        let debugs = requests.any(|request| request.spec().toolset == Toolset::Debug);
        let mut errors = if debugs { Vec::new() } else { self.end_debugging().await };
        errors.extend(self.clean_up(Phase::Teardown, &test.teardown, test.setup_timeout).await);
        if debugs {
            errors.extend(self.end_debugging().await);
        }
        errors
    }

    async fn end_debugging(&mut self) -> Vec<String> {
        match self.stop {
            // A session that there is now belongs to whoever has the rig.
            Some(Stop::Lost(_)) => Vec::new(),
            _ => self.executor.end_debugging().await,
        }
    }

    async fn clear_faults(&mut self, length: Duration) -> Option<String> {
        let injected = self.steps.iter().any(|step| step.tool == FaultInject::SPEC.name && step.ok);
        if !injected || matches!(self.stop, Some(Stop::Lost(_))) {
            return None;
        }
        let limit = self.limit_from_now("setup_timeout", length, false).limit;
        match self.executor.call(&Request::FaultClear(FaultClear::default()), limit).await {
            Ok(reply) if reply.is_ok() => None,
            Ok(reply) => Some(format!("its faults could not be cleared: {}", reply.summary())),
            Err(_) => Some("its faults could not be cleared in time".to_owned()),
        }
    }
}

pub async fn run(
    test: &Test,
    executor: &mut dyn Executor<'_>,
) -> (Attempt, Vec<TestCase>, Option<Stop>) {
    executor.watch_targets().await;
    let timestamp = executor.begin_attempt(test);
    let began = executor.now();
    let mut attempt = RunningAttempt {
        executor,
        began,
        steps: Vec::new(),
        logs: Vec::new(),
        cases: Vec::new(),
        splits_cases: !test.answers_for_cases,
        stop: None,
    };
    let outcome = async {
        let time = attempt.limit_from_now("setup_timeout", test.setup_timeout, true);
        attempt.phase(Phase::Setup, &test.setup, time).await?;
        let time = attempt.limit_from_now("timeout", test.timeout, true);
        attempt.phase(Phase::Faults, &test.faults, time).await?;
        // What a setup has seen says nothing of the device after the steps' own stimuli.
        attempt.executor.take_assertions();
        attempt.phase(Phase::Steps, &test.steps, time).await?;
        match attempt.executor.take_assertions().problem() {
            Some(problem) => {
                Err(Problem { status: Status::Error, errors: vec![problem.to_owned()] })
            }
            None => Ok(()),
        }
    };
    let Problem { mut status, mut errors } =
        outcome.await.err().unwrap_or(Problem { status: Status::Pass, errors: Vec::new() });
    attempt.answer_for_crashes(&mut status, &mut errors).await;
    let has_failed_case = attempt.cases.iter().any(|case| case.status.is_bad());
    if (status.is_bad() || has_failed_case) && attempt.stop.is_none() {
        attempt.executor.dump_failure().await;
        errors
            .extend(attempt.clean_up(Phase::OnFailure, &test.on_failure, test.setup_timeout).await);
    }
    let left_faulty = attempt.clear_faults(test.setup_timeout).await;
    let not_torn_down = attempt.tear_down(test).await;
    errors.extend(left_faulty.into_iter().chain(not_torn_down));
    // The next test would find a rig that nobody set up so.
    if status == Status::Pass && !errors.is_empty() {
        status = Status::Error;
    }
    if !test.teardown.is_empty() {
        attempt.answer_for_crashes(&mut status, &mut errors).await;
    }
    let duration = attempt.executor.now().since(began).as_secs_f64();
    if status.is_bad() && attempt.stop.is_none() {
        let now = timestamp.as_secs_f64() + duration;
        late::note_lateness(attempt.executor, &mut attempt.steps, &mut errors, now).await;
    }
    let evidence = attempt.executor.end_attempt(&attempt.steps).await;
    let RunningAttempt { steps, logs, cases, stop, .. } = attempt;
    let began = timestamp.as_secs_f64();
    (Attempt { status, began, duration, errors, logs, steps, evidence }, cases, stop)
}
