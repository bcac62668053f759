//! The Common Test Report Format.

use rigd_api::runs::{Attempt, Status, StepResult, TestResult};
use rigd_base::VERSION;
use serde_json::{Value, json};

use crate::report::{Report, WHOLE_RUN};
use crate::words;

/// A test that was blocked or had an error counts as failed, since readers take `other` for harmless.
const fn outcome(status: Status) -> &'static str {
    match status {
        Status::Pass => "passed",
        Status::Skip => "skipped",
        Status::Fail | Status::Blocked | Status::Error => "failed",
    }
}

fn milliseconds(seconds: f64) -> u64 {
    (seconds * 1e3).round() as u64
}

/// CTRF's schema wants a field left out where it has no value.
fn without_nulls(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

fn trace(attempt: &Attempt) -> Option<String> {
    attempt.status.is_bad().then(|| words::account(attempt))
}

fn stdout(attempt: &Attempt) -> Option<Vec<String>> {
    Some(words::output(attempt)).filter(|lines| !lines.is_empty())
}

fn retry((attempt, number): (&Attempt, usize)) -> Value {
    without_nulls(json!({
        "attempt": number,
        "status": outcome(attempt.status),
        "duration": milliseconds(attempt.duration),
        "message": attempt.errors.first(),
        "trace": trace(attempt),
        "stdout": stdout(attempt),
    }))
}

fn step(step: &StepResult) -> Value {
    let status = if step.ok { "passed" } else { "failed" };
    json!({"name": format!("{}: {}", step.tool, step.summary), "status": status})
}

fn test(result: &TestResult) -> Value {
    let (about, last) = (&result.about, result.attempts.last());
    let earlier = &result.attempts[..result.attempts.len().saturating_sub(1)];
    let retries = Value::from_iter(earlier.iter().zip(1..).map(retry));
    let (file_path, line) = about.place.as_deref().map(words::file_and_line).unzip();
    without_nulls(json!({
        "name": words::test_name(result),
        "suite": [result.suite_name],
        "status": outcome(result.status),
        "duration": milliseconds(result.duration),
        "message": result.reason,
        "trace": last.and_then(trace),
        "stdout": last.and_then(stdout),
        "rawStatus": result.status.name(),
        "start": milliseconds(result.started_at),
        "stop": milliseconds(result.completed_at),
        "tags": about.tags,
        "device": result.bench,
        "filePath": file_path,
        "line": line,
        "flaky": result.is_flaky(),
        "retries": earlier.len(),
        "retryAttempts": (!earlier.is_empty()).then_some(retries),
        "steps": Value::from_iter(last.iter().flat_map(|attempt| &attempt.steps).map(step)),
        "extra": {
            "marks": words::marks(result),
            "outcome": result.outcome,
            "measurements": Vec::from_iter(result.measurements()),
            "priority": about.priority,
            "requirements": about.requirements,
            "ticket": about.ticket,
        },
    }))
}

pub fn document(report: &Report) -> Value {
    let run = &report.run;
    let started = run.started_at.unwrap_or(run.queued_at);
    let ended = run.completed_at.unwrap_or(started);
    let (start, stop) = (milliseconds(started), milliseconds(ended));
    let whole = report.failure_of_the_whole().map(|reason| {
        json!({
            "name": WHOLE_RUN, "suite": ["rigd"], "status": "failed", "duration": 0,
            "message": reason, "rawStatus": "gate", "start": start, "stop": stop,
            "tags": [], "flaky": false, "retries": 0, "steps": [],
        })
    });
    let tests = Vec::from_iter(report.results().iter().map(test).chain(whole));
    let count = |status: &str| tests.iter().filter(|test| test["status"] == status).count();
    let environment = without_nulls(json!({
        "appName": run.origin.project,
        "commit": run.origin.git_revision,
        "reportName": run.origin.suite_name,
        "testEnvironment": run.origin.rig_id,
    }));
    json!({
        "reportFormat": "CTRF",
        "specVersion": "0.0.0",
        "timestamp": words::date(ended),
        "generatedBy": "rigd",
        "results": {
            "tool": {"name": "rigd", "version": VERSION},
            "summary": {
                "tests": tests.len(),
                "passed": count("passed"),
                "failed": count("failed"),
                "skipped": count("skipped"),
                "pending": 0,
                "other": 0,
                "flaky": tests.iter().filter(|test| test["flaky"] == true).count(),
                "start": start,
                "stop": stop,
            },
            "tests": tests,
            "environment": environment,
            "extra": {"run": run, "leftOut": report.left_out()},
        },
    })
}
