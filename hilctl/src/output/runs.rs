//! Results and verdicts on the terminal.

use std::path::PathBuf;

use anstyle::Style;
use rigd_api::runs::{Clock, Run, RunId, Status, TestResult};
use rigd_base::text::{printable, shortened};
use rigd_project::{Error, Result};
use rigd_report::{Report, words};
use serde::Serialize;

use super::exit::{FAILED, NO_VERDICT};
use super::results::{print, print_json};
use super::style::{BAD, DOUBTFUL, GOOD};

/// This much is shown of a reason, which may be a traceback.
const REASON_LINES: usize = 20;
const LINE_CHARACTERS: usize = 1000;
/// These are the failures that a JSON result lists. The reports have all.
const LISTED_FAILURES: usize = 100;

/// A reader who has gone away must change neither the run nor the exit status.
pub fn line(text: &str) {
    let _ = print(text);
}

pub const fn style(status: Status) -> Style {
    match status {
        Status::Pass => GOOD,
        Status::Skip => Style::new().dimmed(),
        Status::Fail | Status::Blocked | Status::Error => BAD,
    }
}

/// Gives nothing for a test that is repeated and passes again, which would bury the one failure.
pub fn result(result: &TestResult) -> Option<String> {
    if result.iteration > 1 && !rigd_report::is_notable(result) {
        return None;
    }
    let style = style(result.status);
    let status = result.status.name().to_uppercase();
    let name = printable(&format!("{}/{}", result.suite_name, words::test_name(result)));
    let mut text = format!("{style}{status:7}{style:#} {name}");
    if !result.attempts.is_empty() {
        text += &format!(" ({})", words::duration(result.duration));
    }
    text.extend(result.bench.iter().map(|bench| format!(" on {bench}")));
    text.extend(words::marks(result).iter().map(|mark| format!(" {DOUBTFUL}[{mark}]{DOUBTFUL:#}")));
    let reason = result.reason.as_deref().unwrap_or_default();
    if result.status == Status::Skip {
        return Some(format!("{text}: {}", printable(&shortened(reason, LINE_CHARACTERS))));
    }
    let step = result.attempts.last().and_then(words::failed_step);
    let place = step.and_then(|step| step.place.as_deref()).filter(|place| !reason.contains(place));
    let place = place.map(|place| format!("at {place}"));
    for line in reason.lines().take(REASON_LINES).chain(place.as_deref()) {
        text += &format!("\n        {}", printable(&shortened(line, LINE_CHARACTERS)));
    }
    Some(text)
}

fn has_passed(run: &Run) -> bool {
    run.gate.as_ref().is_some_and(|gate| gate.passed)
}

/// Gives a line such as `run 3: 5 passed, 1 failed in 2.10 s`.
fn counts(run: &Run, run_ids: &[RunId]) -> String {
    let ids: Vec<String> = run_ids.iter().map(ToString::to_string).collect();
    let noun = if ids.len() > 1 { "runs" } else { "run" };
    let mut text = format!("{noun} {}: {}", ids.join(", "), words::totals(&run.totals));
    text.extend(run.duration_s.map(|seconds| format!(" in {}", words::duration(seconds))));
    if run.origin.clock == Clock::Simulated {
        text += ", on the simulated clock";
    } else if run.is_virtual {
        text += ", on a rig with virtual parts";
    }
    text
}

pub fn closing_lines(run: &Run, run_ids: &[RunId]) -> String {
    let (style, word) = match (has_passed(run), run.status.is_over()) {
        (true, _) => (GOOD, "PASSED"),
        (false, true) if words::has_no_verdict(run) => (DOUBTFUL, "NO VERDICT"),
        (false, true) => (BAD, "FAILED"),
        (false, false) => (DOUBTFUL, "UNFINISHED"),
    };
    let reason = printable(&words::verdict(run));
    format!("\n{}\n{style}{word}{style:#}: {reason}", counts(run, run_ids))
}

#[derive(Serialize)]
struct Failed<'a> {
    suite_name: &'a str,
    test_id: &'a str,
    iteration: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    bench: Option<&'a str>,
    status: Status,
    reason: Option<&'a str>,
    excused: bool,
}

#[derive(Serialize)]
struct Verdict<'a> {
    ok: bool,
    summary: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    error_type: Option<rigd_base::ErrorType>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    likely_causes: Vec<String>,
    #[serde(flatten)]
    run: &'a Run,
    run_ids: &'a [RunId],
    failures: Vec<Failed<'a>>,
    files: Vec<String>,
}

/// Shows the verdict. It fails unless the run has passed and its reports were `written`.
pub fn conclude(
    report: &Report,
    run_ids: &[RunId],
    written: Result<Vec<PathBuf>>,
    json: bool,
) -> Result<()> {
    let verdict = verdict(report, run_ids, written.as_deref().unwrap_or_default(), json);
    // Passed on as it is, a closed pipe would be a success, and a failure a second JSON result.
    written.map_err(|error| Error::Local(error.to_string())).and(verdict)
}

fn verdict(report: &Report, run_ids: &[RunId], files: &[PathBuf], json: bool) -> Result<()> {
    let run = &report.run;
    let ok = has_passed(&report.run);
    if json {
        let bad = report.results.as_slice().iter().filter(|result| result.status.is_bad());
        let failures = bad.take(LISTED_FAILURES).map(|result| Failed {
            suite_name: &result.suite_name,
            test_id: &result.test_id,
            iteration: result.iteration,
            bench: result.bench.as_deref(),
            status: result.status,
            reason: result.reason.as_deref(),
            excused: result.excuse.is_some(),
        });
        let _ = print_json(&Verdict {
            ok,
            summary: counts(run, run_ids),
            error_type: (!ok).then_some(rigd_base::ErrorType::GateFailed),
            likely_causes: Vec::from_iter((!ok).then(|| words::verdict(run))),
            run,
            run_ids,
            failures: failures.collect(),
            files: files.iter().map(|path| path.display().to_string()).collect(),
        });
    } else {
        line(&closing_lines(run, run_ids));
    }
    let status = if words::has_no_verdict(run) { NO_VERDICT } else { FAILED };
    if ok { Ok(()) } else { Err(Error::Exit(status)) }
}
