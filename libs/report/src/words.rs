//! What every format, and the terminal, says in the same words.

use jiff::Timestamp;
use rigd_api::runs::{Attempt, Clock, Excuse, Phase, Run, StepResult, TestResult, Totals};
use rigd_base::json::word;
use rigd_base::text::{counted, printable, shortened};

/// Escapes control characters, and replaces the two others that XML has no way to write.
pub fn legible(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

/// Makes a text [`legible`], and keeps its line breaks.
pub(crate) fn legible_lines(text: &str) -> String {
    text.lines().map(legible).collect::<Vec<_>>().join("\n")
}

/// Writes a time as ISO 8601 in UTC, to the second.
pub fn date(since_epoch: f64) -> String {
    Timestamp::from_second(since_epoch as i64).unwrap_or_default().to_string()
}

pub fn duration(seconds: f64) -> String {
    match seconds {
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        ..120.0 => format!("{seconds:.2} s"),
        _ => format!("{:.0} min {:.0} s", (seconds / 60.0).floor(), (seconds % 60.0).floor()),
    }
}

/// Writes a number without the digits that only arithmetic put there.
pub fn number(value: f64) -> String {
    let value: f64 = format!("{value:.11e}").parse().unwrap_or(value);
    if value == 0.0 || (1e-9..1e15).contains(&value.abs()) {
        value.to_string()
    } else {
        format!("{value:e}")
    }
}

/// The test's id, with a number from its second iteration on.
pub fn test_name(result: &TestResult) -> String {
    match result.iteration {
        0 | 1 => result.test_id.clone(),
        iteration => format!("{} #{iteration}", result.test_id),
    }
}

pub(crate) fn counted_own_frames(step: &StepResult) -> bool {
    step.judgement.as_ref().is_some_and(|judgement| judgement.own && judgement.own_count > 0)
}

/// What a reader must know to weigh the result's status.
pub fn marks(result: &TestResult) -> Vec<&'static str> {
    let mut steps = result.attempts.iter().flat_map(|attempt| &attempt.steps);
    let excuse = result.excuse.map(|excuse| match excuse {
        Excuse::Quarantined => "quarantined",
        Excuse::NeverPassed => "excused by the ratchet",
    });
    let own = steps.any(counted_own_frames).then_some("counts the rig's own frames");
    [result.is_flaky().then_some("flaky"), excuse, own].into_iter().flatten().collect()
}

pub fn totals(totals: &Totals) -> String {
    let counts = [
        (totals.failed, "failed"),
        (totals.blocked, "blocked"),
        (totals.errored, "with an error"),
        (totals.skipped, "skipped"),
        (totals.flaky, "flaky"),
        (totals.excused, "excused"),
    ];
    let others = counts.iter().filter(|(count, _)| *count > 0);
    let others = String::from_iter(others.map(|(count, what)| format!(", {count} {what}")));
    format!("{} passed{others}", totals.passed)
}

/// Says why the run passed or did not.
pub fn verdict(run: &Run) -> String {
    match (&run.gate, &run.problem) {
        (Some(gate), Some(problem)) if !gate.reason.contains(problem) => {
            format!("{}: {problem}", gate.reason)
        }
        (Some(gate), _) => gate.reason.clone(),
        (None, _) => format!("the run is still {}", word(&run.status)),
    }
}

pub fn has_no_verdict(run: &Run) -> bool {
    run.gate.as_ref().is_some_and(|gate| gate.no_verdict)
}

/// Says what of the run was virtual, if anything was.
pub(crate) fn virtual_notice(run: &Run) -> Option<String> {
    let parts = shortened(&run.origin.virtual_parts.join(", "), 500);
    match run.origin.clock {
        Clock::Simulated if run.origin.framework == "rigd" => Some(
            "This run used the simulated clock of a virtual rig. No hardware took part.".into(),
        ),
        _ if !parts.is_empty() => Some(format!("These parts of the rig were virtual: {parts}.")),
        _ => run.is_virtual.then(|| "This run measured with virtual instruments.".into()),
    }
}

/// What was tested, and how, each under its name in the history.
pub(crate) fn facts(run: &Run) -> Vec<(&'static str, String)> {
    let origin = &run.origin;
    let dbcs = origin.dbcs.iter().map(|dbc| format!("{}: {} {}", dbc.bus, dbc.file, dbc.sha256));

    let facts = [
        ("virtual", run.is_virtual.then(|| true.to_string())),
        ("virtual_parts", Some(origin.virtual_parts.join(", ")).filter(|parts| !parts.is_empty())),
        ("run_id", Some(run.run_id.to_string())),
        ("status", Some(word(&run.status))),
        ("project", Some(origin.project.clone())),
        ("rig_id", Some(origin.rig_id.clone())),
        ("clock", Some(word(&origin.clock))),
        ("gate_mode", Some(word(&origin.gate_mode))),
        ("framework", Some(origin.framework.clone())),
        ("triggered_by", Some(origin.triggered_by.clone())),
        ("outcome", run.outcome.map(|outcome| outcome.to_string())),
        ("serial", origin.serial.clone()),
        ("product", origin.product.clone()),
        ("phase", origin.phase.clone()),
        ("operator", origin.operator.clone()),
        ("rigd_version", Some(origin.rigd_version.clone()).filter(|version| !version.is_empty())),
        ("git_revision", origin.git_revision.clone()),
        ("firmware", origin.firmware.map(|firmware| firmware.to_string())),
    ];
    let facts = facts.into_iter().filter_map(|(name, value)| Some((name, value?)));
    let moved = origin.moved.iter().map(|note| ("moved", note.clone()));
    facts.chain(moved).chain(dbcs.map(|dbc| ("dbc", dbc))).collect()
}

/// The step that ended an attempt. One that fails while it cleans up did not.
pub fn failed_step(attempt: &Attempt) -> Option<&StepResult> {
    let cleans_up = |step: &StepResult| matches!(step.phase, Phase::OnFailure | Phase::Teardown);
    attempt.steps.iter().find(|step| !step.ok && !cleans_up(step))
}

/// Lists an attempt's errors and then its steps, a line each.
pub(crate) fn account(attempt: &Attempt) -> String {
    let mut lines: Vec<String> = attempt.errors.iter().map(|error| legible_lines(error)).collect();
    for step in &attempt.steps {
        let place = step.place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default();
        let outcome = if step.ok { "ok" } else { "FAILED" };
        let StepResult { t, tool, summary, .. } = step;
        lines.push(legible(&format!("{t:9.3} s  {outcome:6}  {tool}{place}: {summary}")));
    }
    let evidence = &attempt.evidence;
    lines.extend(evidence.faults.iter().map(|fault| legible(&format!("fault: {}", fault.what))));
    lines.extend(evidence.gaps.iter().map(|gap| legible(&gap.to_string())));
    lines.extend(
        evidence.capture.iter().map(|capture| legible(&format!("capture: {}", capture.id))),
    );
    let dumped = evidence.capture.iter().filter_map(|capture| capture.core_dump.as_ref());
    lines.extend(dumped.map(|target| format!("core dump: {target}")));
    lines.join("\n")
}

/// What the test logged, and then what the serial ports carried.
pub(crate) fn output(attempt: &Attempt) -> Vec<String> {
    let evidence = &attempt.evidence;
    let console = evidence.console.iter().map(|line| {
        let direction = if line.own { "<" } else { "" };
        legible(&format!("{:9.3} s  {}{direction} {}", line.t, line.port, line.text))
    });
    let more = (evidence.console_left_out > 0)
        .then(|| format!("({} left out)", counted(evidence.console_left_out, "line")));
    attempt.logs.iter().map(|log| legible_lines(log)).chain(console).chain(more).collect()
}

/// The file and the line of a place such as `tests/brake.yaml:12`.
pub(crate) fn file_and_line(place: &str) -> (&str, Option<u64>) {
    let numbered = place.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?)));
    numbered.map_or((place, None), |(file, line)| (file, Some(line)))
}
