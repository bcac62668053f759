//! A signal during one attempt, against what was expected of it.

use maud::{Markup, html};
use rigd_api::ops::{ExpectKind, Judgement, Verdict};
use rigd_api::runs::{Attempt, Trace, TracePoint};

use super::{COLUMNS, WIDTH, caption};
use crate::chart::{Axis, Bounds, Chart, Point, Shape};
use crate::words::legible;

const HEIGHT: f64 = 200.0;
const ANY_VALUE: Bounds = (None, None);

/// The line breaks where a value is not a number, and across a gap.
fn runs(trace: &Trace, attempt: &Attempt) -> Vec<Vec<Point>> {
    let is_joined = |before: &TracePoint, after: &TracePoint| {
        let mut gaps = attempt.evidence.gaps.iter().filter(|gap| gap.resource == trace.bus);
        let spans_gap = gaps.any(|gap| (before.t..after.t).contains(&(gap.from - attempt.began)));
        before.value.is_some() && after.value.is_some() && !spans_gap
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
    let up = Axis::around(values.chain(bounds).flatten(), 6);
    Chart { across, up, columns: COLUMNS, rows: 8.0..HEIGHT - 26.0 }
}

pub fn figure(trace: &Trace, attempt: &Attempt) -> Markup {
    let (evidence, began) = (&attempt.evidence, attempt.began);
    let is_of_trace = |judgement: &&Judgement| {
        judgement.signal.as_ref() == Some(&trace.signal) && judgement.resource == trace.bus
    };
    let judgements = attempt.steps.iter().filter_map(|step| step.judgement.as_deref());
    let judgements: Vec<&Judgement> = judgements.filter(is_of_trace).collect();
    let chart = chart(trace, attempt, &judgements);
    let caption = caption(&trace.signal, &trace.unit);
    let has = |class| judgements.iter().any(|judgement| band(judgement) == class);
    let keys = [
        ("accepted", "expected", has("accepted")),
        ("forbidden", "must not happen", has("forbidden")),
        ("watched", "watched", has("watched")),
        ("fault", "fault", !evidence.faults.is_empty()),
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
                @for judgement in &judgements {
                    @let time = (Some(judgement.from - began), Some(end_of(judgement) - began));
                    @let values = (judgement.min, judgement.max);
                    (chart.area(band(judgement), time, values, &judgement.expected))
                }
                (chart.line(&runs(trace, attempt), Shape::Sloped))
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
