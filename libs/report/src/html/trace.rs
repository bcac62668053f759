//! A signal during one attempt, against what was expected of it.

use maud::{Markup, html};
use rigd_api::ops::{ExpectKind, Judgement, Verdict};
use rigd_api::runs::{Attempt, StepResult, Trace, TracePoint};
use rigd_base::text::shortened;
use rigd_base::values::Span;
use serde::Deserialize;

use super::{COLUMNS, WIDTH, caption};
use crate::chart::{Axis, Bounds, Chart, Point, Shape, Tick};
use crate::words::legible;

const HEIGHT: f64 = 200.0;
const ANY_VALUE: Bounds = (None, None);
/// No more of a label fits beside the axis.
const LABEL_CHARACTERS: usize = 20;
/// This is a generous mean, since only the viewer knows its fonts.
const CHARACTER_WIDTH: f64 = 7.5;

/// The line breaks where a value is not a number, and across a gap or a hole.
fn runs(trace: &Trace, attempt: &Attempt) -> Vec<Vec<Point>> {
    let is_joined = |before: &TracePoint, after: &TracePoint| {
        let mut gaps = attempt.evidence.gaps.iter().filter(|gap| gap.resource == trace.bus);
        let spans_gap = gaps.any(|gap| (before.t..after.t).contains(&(gap.from - attempt.began)));
        let spans_hole = trace.holes.iter().any(|hole| {
            (before.t..after.t).contains(&hole.t) && hole.until.is_none_or(|until| until <= after.t)
        });
        before.value.is_some() && after.value.is_some() && !spans_gap && !spans_hole
    };
    let points =
        |run: &[TracePoint]| run.iter().map(|sample| Some((sample.t, sample.value?))).collect();
    trace.samples.chunk_by(is_joined).filter_map(points).collect()
}

/// The class of the area that shows a judgement.
fn band(judgement: &Judgement) -> &'static str {
    match (judgement.kind, judgement.min.or(judgement.max)) {
        (_, None) => "watched",
        (ExpectKind::Never, _) => "forbidden",
        _ => "accepted",
    }
}

/// A value that was reached is expected no longer, however much time it had left.
fn end_of(judgement: &Judgement) -> f64 {
    match (judgement.kind, judgement.verdict, judgement.elapsed) {
        (ExpectKind::Reaches, Verdict::Pass, Some(elapsed)) => judgement.from + elapsed,
        _ => judgement.until,
    }
}

/// The moment before which the value was not to come, if its step had a `not_before`.
fn earliest(step: &StepResult, judgement: &Judgement) -> Option<f64> {
    let Span(not_before) = Span::deserialize(&step.arguments["not_before"]).ok()?;
    Some(judgement.from + not_before.as_secs_f64())
}

fn decided_at(judgement: &Judgement) -> f64 {
    judgement.elapsed.map_or(judgement.until, |elapsed| judgement.from + elapsed)
}

fn chart(trace: &Trace, attempt: &Attempt, judgements: &[&Judgement]) -> Chart {
    let times = || trace.samples.iter().map(|sample| sample.t);
    let first = times().fold(0.0, f64::min);
    let last = times().fold(attempt.duration.max(0.001), f64::max);
    let mut across = Axis::over(first..last * 1.02, 12);
    for tick in &mut across.ticks {
        tick.label += " s";
    }
    let values = trace.samples.iter().map(|sample| sample.value);
    let bounds = judgements.iter().flat_map(|judged| [judged.min, judged.max, judged.value]);
    let values = Vec::from_iter(values.chain(bounds).flatten());
    let up = value_axis(trace, &values);
    let widest = up.ticks.iter().map(|tick| tick.label.chars().count()).max().unwrap_or(0);
    let left = COLUMNS.start.max(CHARACTER_WIDTH * widest as f64 + 12.0);
    Chart { across, up, columns: left..COLUMNS.end, rows: 8.0..HEIGHT - 26.0 }
}

/// An axis that holds `values`, with the signal's labels in place of numbers.
fn value_axis(trace: &Trace, values: &[f64]) -> Axis {
    let mut axis = Axis::around(values.iter().copied(), 6);
    if trace.is_state {
        let has_label = |value: &f64| trace.labels.iter().any(|label| label.value == *value);
        let is_all_labelled = !values.is_empty() && values.iter().all(has_label);
        axis.ticks.retain(|tick| !is_all_labelled && (tick.at - tick.at.round()).abs() < 1e-6);
    }
    let names = trace.labels.iter();
    let mut names = Vec::from_iter(
        names.map(|name| Tick { at: name.value, label: shortened(&name.label, LABEL_CHARACTERS) }),
    );
    // Where not all names fit, those of values that occur come first.
    names.sort_by_key(|name| !values.contains(&name.at));
    if !names.is_empty() {
        axis.name_values(names);
    }
    axis
}

pub fn figure(trace: &Trace, attempt: &Attempt) -> Markup {
    let (evidence, began) = (&attempt.evidence, attempt.began);
    let is_of_trace = |judgement: &&Judgement| {
        judgement.signal.as_ref() == Some(&trace.signal) && judgement.resource == trace.bus
    };
    let judged = attempt.steps.iter().filter_map(|step| {
        let judgement = step.judgement.as_deref().filter(is_of_trace)?;
        Some((judgement, earliest(step, judgement)))
    });
    let (judgements, earliests): (Vec<&Judgement>, Vec<Option<f64>>) = judged.unzip();
    let shape = if trace.is_state { Shape::Stepped } else { Shape::Sloped };
    let chart = chart(trace, attempt, &judgements);
    let caption = caption(&trace.signal, &trace.unit);
    let has = |class| judgements.iter().any(|judgement| band(judgement) == class);
    let keys = [
        ("accepted", "expected", has("accepted")),
        ("forbidden", "must not happen", has("forbidden")),
        ("early", "too early", earliests.iter().any(Option::is_some)),
        ("watched", "watched", has("watched")),
        ("fault", "fault", !evidence.faults.is_empty()),
        ("hole", "nothing came", !trace.holes.is_empty()),
        ("gap", "gap", !evidence.gaps.is_empty()),
    ];
    html! {
        figure {
            figcaption {
                strong { (caption) }
                @if trace.samples.is_empty() { " " span.problem { "no frames" } }
                @for (class, name, _) in keys.iter().filter(|(.., shown)| *shown) {
                    span class={ "key " (class) } { (name) }
                }
            }
            svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label=(caption) {
                (chart.grid())
                @for fault in &evidence.faults {
                    (chart.area("fault", (Some(fault.t), fault.until), ANY_VALUE, &fault.what))
                }
                @for gap in &evidence.gaps {
                    @let time = (Some(gap.from - began), gap.to.map(|to| to - began));
                    (chart.area("gap", time, ANY_VALUE, &gap.to_string()))
                }
                @for hole in &trace.holes {
                    (chart.area("hole", (Some(hole.t), hole.until), ANY_VALUE, "nothing came"))
                }
                @for (judgement, earliest) in judgements.iter().zip(&earliests) {
                    @let from = earliest.unwrap_or(judgement.from);
                    @let time = (Some(from - began), Some(end_of(judgement).max(from) - began));
                    @let values = (judgement.min, judgement.max);
                    @if earliest.is_some() {
                        @let early = (Some(judgement.from - began), Some(from - began));
                        (chart.area("early", early, values, "too early, by `not_before`"))
                    }
                    (chart.area(band(judgement), time, values, &judgement.expected))
                }
                (chart.line(&runs(trace, attempt), shape))
                @for judgement in &judgements {
                    @if let Some(value) = judgement.value {
                        circle.decided.missed[judgement.verdict != Verdict::Pass]
                            cx=(chart.x(decided_at(judgement) - began)) cy=(chart.y(value)) r="6" {
                            title { (legible(&judgement.summary)) }
                        }
                    }
                }
            }
        }
    }
}
