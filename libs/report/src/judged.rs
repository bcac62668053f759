//! A signal against what was expected of it, for the figures of a report and the lanes of the page.

use maud::{Markup, html};
use rigd_api::ops::{ExpectKind, Judgement, Verdict};
use rigd_api::runs::{FaultSpan, StepResult, Trace, TracePoint};
use rigd_api::view::GapView;
use rigd_base::text::shortened;
use rigd_base::values::Span;
use serde::Deserialize;

use crate::chart::{Axis, Bounds, Chart, Point, Shape, Tick};
use crate::words::legible;

pub const ANY_VALUE: Bounds = (None, None);
/// No more of a label fits beside the axis.
const LABEL_CHARACTERS: usize = 20;

/// The faults and gaps during a trace.
pub struct Disturbances<'a> {
    /// The timestamp from which each `t` counts.
    pub began: f64,
    pub faults: &'a [FaultSpan],
    pub gaps: &'a [GapView],
}

impl Disturbances<'_> {
    pub fn draw(&self, chart: &Chart) -> Markup {
        html! {
            @for fault in self.faults {
                (chart.area("fault", (Some(fault.t), fault.until), ANY_VALUE, &fault.what))
            }
            @for gap in self.gaps {
                @let time = (Some(gap.from - self.began), gap.to.map(|to| to - self.began));
                (chart.area("gap", time, ANY_VALUE, &gap.to_string()))
            }
        }
    }
}

pub struct Judged<'a> {
    pub trace: &'a Trace,
    /// Each has the moment before which the value was not to come, if there is one.
    pub judgements: Vec<(&'a Judgement, Option<f64>)>,
}

impl<'a> Judged<'a> {
    pub fn new(trace: &'a Trace, steps: &'a [StepResult]) -> Self {
        let is_of_trace = |judgement: &&Judgement| {
            judgement.signal.as_ref() == Some(&trace.signal) && judgement.resource == trace.bus
        };
        let judgements = steps.iter().filter_map(|step| {
            let judgement = step.judgement.as_deref().filter(is_of_trace)?;
            Some((judgement, earliest(step, judgement)))
        });
        Self { trace, judgements: judgements.collect() }
    }

    /// An axis that holds the samples and the bounds, with the signal's labels in place of numbers.
    pub fn value_axis(&self) -> Axis {
        let trace = self.trace;
        let judgements = self.judgements.iter();
        let bounds = judgements.flat_map(|(judged, _)| [judged.min, judged.max, judged.value]);
        let values = trace.samples.iter().map(|sample| sample.value);
        let values = Vec::from_iter(values.chain(bounds).flatten());
        let mut axis = Axis::around(values.iter().copied(), 6);
        if trace.is_state {
            let has_label = |value: &f64| trace.labels.iter().any(|label| label.value == *value);
            let is_all_labelled = !values.is_empty() && values.iter().all(has_label);
            axis.ticks.retain(|tick| !is_all_labelled && (tick.at - tick.at.round()).abs() < 1e-6);
        }
        let names = trace.labels.iter();
        let mut names =
            Vec::from_iter(names.map(|name| Tick {
                at: name.value,
                label: shortened(&name.label, LABEL_CHARACTERS),
            }));
        // Where not all names fit, those of values that occur come first.
        names.sort_by_key(|name| !values.contains(&name.at));
        if !names.is_empty() {
            axis.name_values(names);
        }
        axis
    }

    pub fn draw(&self, chart: &Chart, disturbances: &Disturbances<'_>) -> Markup {
        let began = disturbances.began;
        let shape = if self.trace.is_state { Shape::Stepped } else { Shape::Sloped };
        html! {
            @for hole in &self.trace.holes {
                (chart.area("hole", (Some(hole.t), hole.until), ANY_VALUE, "nothing came"))
            }
            @for (judgement, earliest) in &self.judgements {
                @let from = earliest.unwrap_or(judgement.from);
                @let time = (Some(from - began), Some(end_of(judgement).max(from) - began));
                @let values = (judgement.min, judgement.max);
                @if earliest.is_some() {
                    @let early = (Some(judgement.from - began), Some(from - began));
                    (chart.area("early", early, values, "too early, by `not_before`"))
                }
                (chart.area(band(judgement), time, values, &judgement.expected))
            }
            (chart.line(&self.runs(disturbances), shape))
            @for (judgement, _) in &self.judgements {
                @if let Some(value) = judgement.value {
                    circle.decided.missed[judgement.verdict != Verdict::Pass]
                        cx=(chart.x(decided_at(judgement) - began)) cy=(chart.y(value)) r="6" {
                        title { (legible(&judgement.summary)) }
                    }
                }
            }
        }
    }

    /// The line breaks where a value is not a number, and across a gap or a hole.
    pub fn runs(&self, disturbances: &Disturbances<'_>) -> Vec<Vec<Point>> {
        let Trace { bus, holes, samples, .. } = self.trace;
        let gaps = disturbances.gaps.iter();
        let gaps = Vec::from_iter(gaps.filter(|gap| gap.resource == *bus || gap.resource.is_rig()));
        let is_joined = |before: &TracePoint, after: &TracePoint| {
            let between = before.t..after.t;
            let spans_gap =
                gaps.iter().any(|gap| between.contains(&(gap.from - disturbances.began)));
            let spans_hole = holes.iter().any(|hole| {
                between.contains(&hole.t) && hole.until.is_none_or(|until| until <= after.t)
            });
            before.value.is_some() && after.value.is_some() && !spans_gap && !spans_hole
        };
        let points =
            |run: &[TracePoint]| run.iter().map(|sample| Some((sample.t, sample.value?))).collect();
        samples.chunk_by(is_joined).filter_map(points).collect()
    }
}

/// The class of the area that shows a judgement.
pub fn band(judgement: &Judgement) -> &'static str {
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
