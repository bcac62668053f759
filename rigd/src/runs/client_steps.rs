//! The steps of a test that the client runs: the calls that it makes, and what it reports.

use std::ops::Range;

use rigd_api::ops::{EndTest, Request};
use rigd_api::runs::{Phase, Status, StepResult};
use rigd_base::text::{counted, shortened};
use rigd_base::{ErrorType, Reply, limits};
use rigd_frames::MonoTime;
use rigd_rigfile::RigFile;
use rigd_suite::executor::PythonOutcome;
use rigd_suite::runner::step_result;

/// An error can be a whole traceback.
const ERROR_CHARACTERS: usize = 8000;
const ERRORS: usize = 20;
const LOG_CHARACTERS: usize = 1000;

pub struct ClientSteps {
    began: MonoTime,
    steps: Vec<StepResult>,
    /// The measurements are kept apart, so that other calls cannot crowd them out.
    measured: Vec<StepResult>,
    left_out: u64,
}

fn is_out_of_limits(step: &StepResult) -> bool {
    step.error_type == Some(ErrorType::OutOfLimits)
}

impl ClientSteps {
    /// `began` is when the attempt did.
    pub const fn new(began: MonoTime) -> Self {
        Self { began, steps: Vec::new(), measured: Vec::new(), left_out: 0 }
    }

    pub fn note(&mut self, rig: &RigFile, request: &Request, reply: &Reply, span: Range<MonoTime>) {
        let is_verdict = matches!(request, Request::ExpectCondition(_)) && reply.cursor().is_some();
        if (request.spec().is_upkeep && !is_verdict) || span.start < self.began {
            return;
        }
        let t = span.start.since(self.began).as_secs_f64();
        let duration = span.end.since(span.start).as_secs_f64();
        let mut step = step_result(Phase::Steps, request, reply, t, duration);
        request.conceal(rig, &mut step.arguments);
        self.push(step);
    }

    /// Past the limit, a step takes the place of the earliest: a test ends where it fails.
    fn push(&mut self, step: StepResult) {
        let (kept, limit) = if step.measurement.is_some() {
            (&mut self.measured, limits::REPORTED_MEASUREMENTS)
        } else {
            (&mut self.steps, limits::REPORTED_ITEMS)
        };
        if kept.len() >= limit {
            kept.remove(kept.iter().position(|step| step.ok).unwrap_or(0));
            self.left_out += 1;
        }
        kept.push(step);
    }

    fn gravest_bad_measurement(&self) -> Option<&StepResult> {
        self.measured.iter().filter(|step| !step.ok).min_by_key(|step| is_out_of_limits(step))
    }

    pub fn reported(self, EndTest { mut status, mut errors, logs, .. }: EndTest) -> PythonOutcome {
        // The measurement is in the unit's record, whatever the test made of its failure.
        if let Some(bad) = self.gravest_bad_measurement().filter(|_| status == Status::Pass) {
            status = if is_out_of_limits(bad) { Status::Fail } else { Status::Error };
            errors.insert(0, format!("the test went on after this: {}", bad.summary));
        }
        let errors = errors.iter().take(ERRORS).map(|error| shortened(error, ERROR_CHARACTERS));
        let (earlier, last) = logs.split_at(logs.len().saturating_sub(limits::REPORTED_ITEMS));
        let cut = (!earlier.is_empty()).then(|| left_out(earlier.len() as u64, "line"));
        let logs = cut.into_iter().chain(last.iter().map(|line| shortened(line, LOG_CHARACTERS)));
        self.outcome(status, errors.collect(), logs.collect())
    }

    /// A copy of the calls since `began`, as if a test had begun then. Their measurements stay
    /// with the whole test, so that none is counted twice.
    pub fn since(&self, began: MonoTime) -> Self {
        let offset = began.since(self.began).as_secs_f64();
        let later = self.steps.iter().chain(&self.measured).filter(|step| step.t >= offset);
        let shifted = |step: &StepResult| StepResult {
            t: step.t - offset,
            measurement: None,
            ..step.clone()
        };
        Self { steps: later.map(shifted).collect(), ..Self::new(began) }
    }

    /// Concludes a test whose end the client did not report.
    pub fn unreported(self, status: Status, why: String) -> PythonOutcome {
        self.outcome(status, vec![why], Vec::new())
    }

    fn outcome(
        mut self,
        status: Status,
        errors: Vec<String>,
        mut logs: Vec<String>,
    ) -> PythonOutcome {
        self.steps.append(&mut self.measured);
        self.steps.sort_by(|a, b| (a.t + a.duration).total_cmp(&(b.t + b.duration)));
        logs.extend((self.left_out > 0).then(|| left_out(self.left_out, "step")));
        PythonOutcome { status, errors, logs, steps: self.steps }
    }
}

fn left_out(count: u64, noun: &str) -> String {
    format!("[{} left out]", counted(count, &format!("earlier {noun}")))
}
