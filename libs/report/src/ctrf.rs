//! The Common Test Report Format.

use std::collections::BTreeMap;

use rigd_api::runs::{Attempt, Status, TestResult};
use rigd_base::VERSION;
use serde::Serialize;
use serde_json::{Value, json};

use crate::report::{Report, WHOLE_RUN};
use crate::words;

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Passed,
    /// A test that was blocked or had an error counts as failed, since readers take `other` for harmless.
    #[default]
    Failed,
    Skipped,
}

impl From<Status> for Outcome {
    fn from(status: Status) -> Self {
        match status {
            Status::Pass => Self::Passed,
            Status::Skip => Self::Skipped,
            Status::Fail | Status::Blocked | Status::Error => Self::Failed,
        }
    }
}

/// What a test and each of its earlier attempts have in common.
#[derive(Default, Serialize)]
struct Execution {
    status: Outcome,
    duration: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    stdout: Vec<String>,
}

#[derive(Serialize)]
struct Retry {
    attempt: usize,
    #[serde(flatten)]
    execution: Execution,
}

#[derive(Serialize)]
struct Step {
    name: String,
    status: Outcome,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Test<'a> {
    name: String,
    suite: [&'a str; 1],
    #[serde(flatten)]
    execution: Execution,
    raw_status: &'a str,
    start: u64,
    stop: u64,
    tags: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    file_path: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u64>,
    flaky: bool,
    retries: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    retry_attempts: Vec<Retry>,
    steps: Vec<Step>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra: Option<Value>,
}

fn milliseconds(seconds: f64) -> u64 {
    (seconds * 1e3).round() as u64
}

fn execution(attempt: &Attempt) -> Execution {
    Execution {
        status: attempt.status.into(),
        duration: milliseconds(attempt.duration),
        message: attempt.errors.first().cloned(),
        trace: attempt.status.is_bad().then(|| words::account(attempt)),
        stdout: words::output(attempt),
    }
}

fn test(result: &TestResult) -> Test<'_> {
    let (about, last) = (&result.about, result.attempts.last());
    let earlier = &result.attempts[..result.attempts.len().saturating_sub(1)];
    let (file_path, line) = about.place.as_deref().map(words::file_and_line).unzip();
    let retry = |(attempt, number)| Retry { attempt: number, execution: execution(attempt) };
    let steps = last.iter().flat_map(|attempt| &attempt.steps).map(|step| Step {
        name: format!("{}: {}", step.tool, step.summary),
        status: if step.ok { Outcome::Passed } else { Outcome::Failed },
    });
    Test {
        name: words::test_name(result),
        suite: [&result.suite_name],
        execution: Execution {
            status: result.status.into(),
            duration: milliseconds(result.duration),
            message: result.reason.clone(),
            ..last.map(execution).unwrap_or_default()
        },
        raw_status: result.status.name(),
        start: milliseconds(result.started_at),
        stop: milliseconds(result.completed_at),
        tags: &about.tags,
        file_path,
        line: line.flatten(),
        flaky: result.is_flaky(),
        retries: earlier.len(),
        retry_attempts: earlier.iter().zip(1..).map(retry).collect(),
        steps: steps.collect(),
        extra: Some(json!({
            "marks": words::marks(result),
            "outcome": result.outcome,
            "measurements": Vec::from_iter(result.measurements()),
            "priority": about.priority,
            "requirements": about.requirements,
            "ticket": about.ticket,
        })),
    }
}

pub fn document(report: &Report) -> Value {
    let run = &report.run;
    let started = run.started_at.unwrap_or(run.queued_at);
    let ended = run.completed_at.unwrap_or(started);
    let (start, stop) = (milliseconds(started), milliseconds(ended));
    let whole = report.failure_of_the_whole().map(|reason| Test {
        name: WHOLE_RUN.to_owned(),
        suite: ["rigd"],
        execution: Execution { message: Some(reason), ..Execution::default() },
        raw_status: "gate",
        start,
        stop,
        ..Test::default()
    });
    let tests: Vec<Test<'_>> = report.results().iter().map(test).chain(whole).collect();
    let count = |wanted| tests.iter().filter(|test| test.execution.status == wanted).count();
    let mut environment = BTreeMap::from([
        ("reportName", &run.origin.suite_name),
        ("appName", &run.origin.project),
        ("testEnvironment", &run.origin.rig_id),
    ]);
    environment.extend(run.origin.git_revision.iter().map(|revision| ("commit", revision)));
    json!({
        "reportFormat": "CTRF",
        "specVersion": "0.0.0",
        "timestamp": words::date(ended),
        "generatedBy": "rigd",
        "results": {
            "tool": {"name": "rigd", "version": VERSION},
            "summary": {
                "tests": tests.len(),
                "passed": count(Outcome::Passed),
                "failed": count(Outcome::Failed),
                "skipped": count(Outcome::Skipped),
                "pending": 0,
                "other": 0,
                "flaky": tests.iter().filter(|test| test.flaky).count(),
                "start": start,
                "stop": stop,
            },
            "tests": tests,
            "environment": environment,
            "extra": {"run": run, "leftOut": report.left_out()},
        },
    })
}
