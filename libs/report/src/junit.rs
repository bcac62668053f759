//! JUnit's XML, with Surefire's elements for attempts that were repeated.

use std::time::Duration;

use quick_junit::{NonSuccessKind, Property, TestCase, TestCaseStatus, TestRerun, TestSuite};
use rigd_api::runs::{Attempt, Status, TestResult};

use crate::report::{Report, WHOLE_RUN};
use crate::words::{self, legible};

pub fn render(report: &Report) -> String {
    let run = &report.run;
    let mut document = quick_junit::Report::new(legible(&run.origin.suite_name));
    document.timestamp = words::date(run.started_at.unwrap_or(run.queued_at)).parse().ok();
    document.time = run.duration_s.map(seconds);
    let left_out = report.left_out().map(|what| ("left_out", what));
    let facts: Vec<Property> = report.facts().iter().chain(&left_out).map(property).collect();
    let new_suite = |name: &str| {
        let mut suite = TestSuite::new(legible(name));
        suite.properties.clone_from(&facts);
        suite
    };
    for (name, results) in report.by_suite() {
        let mut suite = new_suite(name);
        suite.timestamp = words::date(results[0].started_at).parse().ok();
        suite.time = Some(seconds(results.iter().map(|result| result.duration).sum()));
        suite.add_test_cases(results.into_iter().map(case));
        document.add_test_suite(suite);
    }
    if let Some(reason) = report.failure_of_the_whole() {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_type("gate").set_message(legible(&reason));
        let (mut suite, mut case) = (new_suite("rigd"), TestCase::new(WHOLE_RUN, status));
        case.set_classname("rigd");
        suite.add_test_case(case);
        document.add_test_suite(suite);
    }
    document.to_string().expect("it is written to memory, and its text is legible")
}

fn seconds(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}

fn property((name, value): &(&str, String)) -> Property {
    Property::new(*name, legible(value))
}

/// JUnit knows no `blocked`, which must never be taken for a skip.
const fn kind(status: Status) -> NonSuccessKind {
    match status {
        Status::Blocked | Status::Error => NonSuccessKind::Error,
        _ => NonSuccessKind::Failure,
    }
}

fn case(result: &TestResult) -> TestCase {
    let (marks, last) = (words::marks(result), result.attempts.last());
    let mut status = match result.status {
        Status::Pass => TestCaseStatus::success(),
        Status::Skip => TestCaseStatus::skipped(),
        bad => TestCaseStatus::non_success(kind(bad)),
    };
    // Most readers show the message alone.
    let blocked = (result.status == Status::Blocked).then_some("blocked");
    let prefix: String = blocked.iter().chain(&marks).map(|mark| format!("[{mark}] ")).collect();
    let message = legible(&(prefix + result.reason.as_deref().unwrap_or_default()));
    status.set_type(result.status.name()).set_message(&message);
    status.set_description(last.map_or(message, words::account));
    status.add_reruns(result.attempts.iter().rev().skip(1).rev().map(rerun));

    let mut case = TestCase::new(legible(&words::test_name(result)), status);
    case.set_classname(legible(&result.suite_name)).set_time(seconds(result.duration));
    let about = &result.about;
    if let Some((file, line)) = about.place.as_deref().map(words::file_and_line) {
        case.extra.insert("file".into(), legible(file).into());
        case.extra.extend(line.map(|line| ("line".into(), line.to_string().into())));
    }
    let name = Some(&about.name).filter(|name| !name.is_empty() && **name != result.test_id);
    let properties = (name.into_iter().map(|name| ("name", name.clone())))
        .chain(result.bench.iter().map(|bench| ("bench", bench.to_string())))
        .chain(marks.iter().map(|&mark| ("mark", mark.to_owned())))
        .chain(about.tags.iter().map(|tag| ("tag", tag.clone())))
        .chain(
            result.measurements().map(|measurement| ("measurement", measurement.summary.clone())),
        )
        .chain(about.requirements.iter().map(|requirement| ("requirement", requirement.clone())))
        .chain(about.ticket.iter().map(|ticket| ("ticket", ticket.clone())));
    case.add_properties(properties.map(|pair| property(&pair)));
    let output = last.map(words::output).filter(|lines| !lines.is_empty());
    case.system_out = output.map(|lines| lines.join("\n").into());
    case
}

fn rerun(attempt: &Attempt) -> TestRerun {
    let mut rerun = TestRerun::new(kind(attempt.status));
    rerun.set_type(attempt.status.name()).set_time(seconds(attempt.duration));
    rerun.message = attempt.errors.first().map(|error| legible(error).into());
    rerun.set_stack_trace(words::account(attempt));
    rerun
}
