//! A signal during one attempt, against what was expected of it. The page's style colours it.

use std::ops::Range;

use maud::{Markup, html};
use rigd_api::ops::{ExpectKind, Judgement, Verdict};
use rigd_api::runs::{Attempt, Trace};

use crate::chart;
use crate::words::legible;

pub(super) const WIDTH: f64 = 960.0;
const HEIGHT: f64 = 200.0;
/// The pixels within the axes. Values grow upwards.
pub(super) const ACROSS: Range<f64> = 76.0..WIDTH - 24.0;
const UP: Range<f64> = HEIGHT - 26.0..8.0;
/// However short a span or narrow a band, it is seen.
const THINNEST: f64 = 3.0;
/// A line with no more points than this shows each of them.
const FEW_POINTS: usize = 100;

struct Frame {
    time: Range<f64>,
    values: Range<f64>,
}

pub(super) fn pixel(value: f64, range: &Range<f64>, pixels: &Range<f64>) -> f64 {
    let share = ((value - range.start) / (range.end - range.start)).clamp(0.0, 1.0);
    tenths(pixels.start + share * (pixels.end - pixels.start))
}

fn tenths(pixels: f64) -> f64 {
    (pixels * 10.0).round() / 10.0
}

impl Frame {
    fn x(&self, t: f64) -> f64 {
        pixel(t, &self.time, &ACROSS)
    }

    fn y(&self, value: f64) -> f64 {
        pixel(value, &self.values, &UP)
    }

    /// A bound that is missing lies at the edge.
    fn area(&self, class: &str, time: (f64, Option<f64>), bounds: Bounds, title: &str) -> Markup {
        let (left, right) = (self.x(time.0), time.1.map_or(ACROSS.end, |t| self.x(t)));
        let top = bounds.1.map_or(UP.end, |max| self.y(max));
        let bottom = bounds.0.map_or(UP.start, |min| self.y(min));
        let height = tenths(bottom - top).max(THINNEST);
        html! {
            rect class=(class) x=(left) y=(tenths((top + bottom - height) / 2.0))
                width=(tenths(right - left).max(THINNEST)) height=(height) {
                title { (legible(title)) }
            }
        }
    }

    fn axes(&self) -> Markup {
        html! {
            @for (value, label) in chart::ticks(&self.values, 6) {
                line.grid x1=(ACROSS.start) x2=(ACROSS.end) y1=(self.y(value)) y2=(self.y(value)) {}
                text x=(ACROSS.start - 6.0) y=(self.y(value) + 4.0) text-anchor="end" { (label) }
            }
            @for (t, label) in chart::ticks(&self.time, 12) {
                line.grid x1=(self.x(t)) x2=(self.x(t)) y1=(UP.start) y2=(UP.end) {}
                text x=(self.x(t)) y=(HEIGHT - 8.0) text-anchor="middle" { (label) " s" }
            }
        }
    }

    /// The line breaks where a value is not a number, and across a gap.
    fn line(&self, trace: &Trace, attempt: &Attempt) -> String {
        let (mut path, mut previous) = (String::new(), None);
        for sample in &trace.samples {
            let spans_gap = |from: f64| {
                let mut gaps = attempt.evidence.gaps.iter().filter(|it| it.resource == trace.bus);
                gaps.any(|gap| (from..sample.t).contains(&(gap.from - attempt.began)))
            };
            if let Some(value) = sample.value {
                let pen = if previous.is_none_or(spans_gap) { 'M' } else { 'L' };
                path += &format!("{pen}{} {}", self.x(sample.t), self.y(value));
            }
            previous = sample.value.map(|_| sample.t);
        }
        path
    }
}

type Bounds = (Option<f64>, Option<f64>);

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

pub fn figure(trace: &Trace, attempt: &Attempt) -> Markup {
    let (evidence, began) = (&attempt.evidence, attempt.began);
    let judgements = attempt.steps.iter().filter_map(|step| step.judgement.as_deref());
    let judgements: Vec<&Judgement> = judgements
        .filter(|it| it.signal.as_ref() == Some(&trace.signal) && it.resource == trace.bus)
        .collect();
    let points = || trace.samples.iter().filter_map(|sample| Some((sample.t, sample.value?)));
    let bounds = judgements.iter().flat_map(|it| [it.min, it.max, it.value]).flatten();
    let times = || trace.samples.iter().map(|sample| sample.t);
    let frame = Frame {
        time: times().fold(0.0, f64::min)
            ..times().fold(attempt.duration.max(0.001), f64::max) * 1.02,
        values: chart::range_of(points().map(|(_, value)| value).chain(bounds)),
    };
    let unit = if trace.unit.is_empty() { String::new() } else { format!(" [{}]", trace.unit) };
    let caption = legible(&format!("{}{unit}", trace.signal));
    let has = |class| judgements.iter().any(|it| band(it) == class);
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
                (frame.axes())
                @for fault in &evidence.faults {
                    (frame.area("fault", (fault.t, fault.until), (None, None), &fault.what))
                }
                @for gap in &evidence.gaps {
                    @let time = (gap.from - began, gap.to.map(|to| to - began));
                    (frame.area("gap", time, (None, None), &gap.to_string()))
                }
                @for it in &judgements {
                    @let time = (it.from - began, Some(end_of(it) - began));
                    (frame.area(band(it), time, (it.min, it.max), &it.expected))
                }
                path.trace d=(frame.line(trace, attempt)) {}
                @for (t, value) in points().filter(|_| trace.samples.len() <= FEW_POINTS) {
                    circle.sample cx=(frame.x(t)) cy=(frame.y(value)) r="2" {}
                }
                @for it in &judgements {
                    @if let Some(value) = it.value {
                        @let t = it.elapsed.map_or(it.until, |elapsed| it.from + elapsed) - began;
                        circle.decided.missed[it.verdict != Verdict::Pass]
                            cx=(frame.x(t)) cy=(frame.y(value)) r="6" {
                            title { (legible(&it.summary)) }
                        }
                    }
                }
            }
        }
    }
}
