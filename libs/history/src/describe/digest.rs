//! Cutting a result down to what `describe_failure` may return.

use rigd_api::ops::{FailedStep, FailureDescription, StepLine};
use rigd_api::runs::{
    Attempt, ConsoleLine, Evidence, FaultSpan, Phase, Run, StepResult, TestResult, Trace,
    TracePoint, thinned,
};
use rigd_base::limits;
use rigd_base::text::{counted, shortened};
use serde_json::{Value, json};

use crate::columns::{brief, rounded};

/// How much of each part is kept.
#[derive(Clone, Copy)]
struct Budget {
    /// A cause, or what a step of `on_failure` found, keeps so many characters.
    long: usize,
    /// A line or a name keeps so many characters.
    short: usize,
    lines: usize,
    /// So many are kept of each of errors, steps, faults and gaps.
    items: usize,
    traces: usize,
    /// The first trace keeps so many points, and the others half as many.
    points: usize,
}

const BUDGETS: [Budget; 8] = [
    Budget { long: 1500, short: 200, lines: 20, items: 5, traces: 5, points: 60 },
    Budget { long: 1000, short: 160, lines: 12, items: 4, traces: 5, points: 32 },
    Budget { long: 600, short: 120, lines: 8, items: 3, traces: 4, points: 20 },
    Budget { long: 300, short: 100, lines: 6, items: 2, traces: 3, points: 16 },
    Budget { long: 200, short: 80, lines: 4, items: 1, traces: 2, points: 12 },
    Budget { long: 100, short: 50, lines: 2, items: 1, traces: 2, points: 8 },
    Budget { long: 40, short: 20, lines: 2, items: 1, traces: 1, points: 8 },
    Budget { long: 10, short: 10, lines: 1, items: 1, traces: 1, points: 4 },
];

/// The fullest description of the attempt at `index` that is within the limit.
pub fn fitting(run: &Run, result: &TestResult, index: usize) -> FailureDescription {
    let [larger @ .., least] = BUDGETS;
    let mut tries = larger.into_iter().map(|budget| describe(run, result, index, budget));
    let fits = tries.find(|description| printed_size(description) < limits::DESCRIPTION_BYTES);
    fits.unwrap_or_else(|| describe(run, result, index, least))
}

/// The size that a wasteful printer gives it: with `ok`, spaces after separators, and nothing but ASCII.
fn printed_size(description: &FailureDescription) -> usize {
    let size = |character: char| match character {
        ',' | ':' => 2,
        ' '..='~' => 1,
        _ => 6 * character.len_utf16(),
    };
    json!(description).to_string().chars().map(size).sum::<usize>() + r#""ok": true, "#.len()
}

fn describe(run: &Run, result: &TestResult, index: usize, budget: Budget) -> FailureDescription {
    let unattempted = Attempt {
        status: result.status,
        began: result.started_at,
        duration: 0.0,
        errors: Vec::from_iter(result.reason.clone()),
        logs: Vec::new(),
        steps: Vec::new(),
        evidence: Evidence::default(),
    };
    let Attempt { errors, logs, steps, evidence, duration, .. } =
        result.attempts.get(index).unwrap_or(&unattempted);
    let errors = if errors.is_empty() { &unattempted.errors } else { errors };
    let short = |text: &str| shortened(text, budget.short);
    let long = |text: &str| shortened(text, budget.long);

    let failed_at = steps.iter().position(|step| !step.ok && step.phase != Phase::OnFailure);
    let failed = failed_at.map(|index| &steps[index]);
    let moment = failed.map_or(*duration, |step| step.t + step.duration);
    let is_early = |step: &&StepResult| !matches!(step.phase, Phase::OnFailure | Phase::Teardown);
    let before = Vec::from_iter(steps[..failed_at.unwrap_or(steps.len())].iter().filter(is_early));
    let line = |step: &StepResult, summary| StepLine {
        t: rounded(step.t),
        tool: short(&step.tool),
        summary,
    };
    let found = |step: &StepResult| match &step.result {
        Some(result) => long(&format!("{} {result}", step.summary)),
        None => long(&step.summary),
    };
    let on_failure = steps.iter().filter(|step| step.phase == Phase::OnFailure);

    let judged = failed.and_then(|step| step.judgement.as_ref()?.signal.as_ref());
    let mut traces = Vec::from_iter(&evidence.traces);
    traces.sort_by_key(|trace| Some(&trace.signal) != judged);
    let shown = traces.iter().take(budget.traces).enumerate().map(|(index, trace)| {
        (*trace, points(trace, if index == 0 { budget.points } else { (budget.points / 2).max(4) }))
    });
    let shown = Vec::from_iter(shown);
    let is_thinned = shown.iter().any(|(trace, points)| trace.total_samples > points.len() as u64);

    let mut faults = Vec::from_iter(&evidence.faults);
    faults.sort_by_key(|fault| !(fault.t <= moment && fault.until.is_none_or(|end| end >= moment)));
    let fault = |span: &&FaultSpan| FaultSpan { what: short(&span.what), ..**span };
    let totals = run.totals;
    FailureDescription {
        summary: summary(result, index, errors.first(), budget),
        run_id: run.run_id,
        test_id: long(&result.test_id),
        suite_name: long(&result.suite_name),
        iteration: result.iteration,
        bench: result.bench.clone(),
        status: result.status,
        excuse: result.excuse,
        attempt: result.attempts.len().min(index + 1),
        attempts: result.attempts.len(),
        errors: errors.iter().take(budget.items).map(|error| long(error)).collect(),
        error_count: errors.len(),
        failed_step: failed.map(|step| failed_step(step, budget)),
        steps_before: last(&before, budget.items)
            .map(|step| line(step, short(&step.summary)))
            .collect(),
        on_failure: on_failure.take(budget.items).map(|step| line(step, found(step))).collect(),
        captured_signals: traces
            .iter()
            .take(4 * budget.traces)
            .map(|trace| long(&trace.signal))
            .collect(),
        signal_note: signal_note(traces.len(), shown.len(), is_thinned),
        signal_traces: shown
            .iter()
            .map(|(trace, points)| (long(&trace.signal), json!(points)))
            .collect(),
        console: console(&evidence.console, moment, budget),
        console_count: evidence.console.len() as u64 + evidence.console_left_out,
        faults: faults.iter().take(budget.items).map(fault).collect(),
        fault_count: faults.len(),
        gaps: evidence.gaps.iter().take(budget.items).cloned().collect(),
        gap_count: evidence.gaps.len(),
        logs: last(logs, budget.lines).map(|line| short(line)).collect(),
        log_count: logs.len(),
        capture: evidence.capture.clone(),
        more: more(run, result, evidence, budget),
        started_at: result.started_at,
        completed_at: result.completed_at,
        duration_s: result.duration,
        rig_id: short(&run.origin.rig_id),
        triggered_by: short(&run.origin.triggered_by),
        firmware: run.origin.firmware,
        clock: run.origin.clock,
        run_started_at: run.started_at,
        run_status: run.status,
        pass_rate_in_run: run.pass_rate,
        total_failures_in_run: totals.failed + totals.blocked + totals.errored,
    }
}

fn last<T>(items: &[T], count: usize) -> impl Iterator<Item = &T> {
    items[items.len().saturating_sub(count)..].iter()
}

fn summary(result: &TestResult, index: usize, cause: Option<&String>, budget: Budget) -> String {
    let [suite, test] = [&result.suite_name, &result.test_id].map(|name| brief(name, budget.short));
    let mut summary = format!("{suite}/{test}: {}", result.status);
    if let attempts @ 2.. = result.attempts.len() {
        let status = result.attempts[index].status;
        summary += &format!(" after {attempts} attempts; attempt {} was {status}", index + 1);
    }
    summary.extend(cause.map(|cause| format!(": {}", brief(cause, budget.long.min(400)))));
    summary
}

fn failed_step(step: &StepResult, budget: Budget) -> FailedStep {
    let (judgement, arguments) = (step.judgement.as_deref(), step.arguments.to_string());
    FailedStep {
        phase: step.phase,
        tool: shortened(&step.tool, budget.short),
        arguments: if arguments.len() <= budget.long {
            step.arguments.clone()
        } else {
            Value::from(shortened(&arguments, budget.long))
        },
        place: step.place.as_ref().map(|place| shortened(place, budget.long)),
        t: rounded(step.t),
        duration: rounded(step.duration),
        error_type: step.error_type,
        expected: judgement.map(|judgement| shortened(&judgement.expected, budget.long)),
        seen: judgement.map(|judgement| shortened(&judgement.seen, budget.long)),
        own: judgement.map(|judgement| judgement.own),
        resource: judgement.map(|judgement| judgement.resource.clone()),
        measurement: step
            .measurement
            .clone()
            .filter(|measurement| json!(measurement).to_string().len() <= 3 * budget.long),
    }
}

fn points(trace: &Trace, limit: usize) -> Vec<TracePoint> {
    let points = thinned(&trace.samples, limit).into_iter();
    points.map(|point| TracePoint { t: rounded(point.t), ..point }).collect()
}

fn signal_note(kept: usize, shown: usize, is_thinned: bool) -> Option<String> {
    if kept == 0 {
        return Some("no trace was kept; get_signal_trace decodes any signal of a capture".into());
    }
    let left_out = format!("{shown} of {} are shown", counted(kept, "trace"));
    let notes = [(shown < kept, &*left_out), (is_thinned, "the samples are thinned")];
    let notes = Vec::from_iter(notes.into_iter().filter_map(|(holds, note)| holds.then_some(note)));
    (!notes.is_empty()).then(|| notes.join(", and ") + "; get_signal_trace gives more")
}

/// Keeps mostly the lines that lead up to `moment`, and a few after it.
fn console(lines: &[ConsoleLine], moment: f64, budget: Budget) -> Vec<ConsoleLine> {
    let end = (lines.partition_point(|line| line.t <= moment) + budget.lines / 4).max(budget.lines);
    let shown = last(&lines[..end.min(lines.len())], budget.lines).map(|line| ConsoleLine {
        t: rounded(line.t),
        port: line.port.clone(),
        own: line.own,
        text: shortened(&line.text, budget.short),
    });
    shown.collect()
}

fn more(run: &Run, result: &TestResult, evidence: &Evidence, budget: Budget) -> Vec<String> {
    let mut details = json!({"run_id": run.run_id, "details": true});
    if result.test_id.len() <= budget.short {
        details["test_id"] = result.test_id.as_str().into();
    }
    let capture = evidence.capture.iter().map(|capture| json!({"capture": capture.id}));
    let capture = capture.map(|arguments| format!("capture_export {arguments}"));
    capture.chain([format!("get_results {details}")]).collect()
}
