//! Each measurement against its limits, point by point in the order of its sweep.

use std::collections::BTreeSet;
use std::ops::Range;

use maud::{Markup, html};
use rigd_base::text::{counted, shortened};

use super::plot::{ACROSS, WIDTH, pixel};
use crate::chart;
use crate::series::{Point, Series, Subject};
use crate::words::{legible, number};

const UP: Range<f64> = 190.0..8.0;
const LINE_HEIGHT: f64 = 14.0;
/// Of the conditions under a point.
const LABEL_LINES: usize = 4;
/// Points that get their conditions written under them.
const LABELS: usize = 9;
/// Points that are drawn one by one, each with its title: of failures, and of the others.
const TITLED: usize = 100;
const PLOTS: usize = 100;
const LISTED_FAILURES: usize = 10;

pub fn section(series: &Series) -> Markup {
    let mut all = Vec::from_iter(&series.0);
    all.sort_by_key(|(_, points)| (!points.iter().any(Point::is_bad), points.len() == 1));
    html! {
        @if !all.is_empty() { h2 { "Measurements" } }
        @for (subject, points) in all.iter().take(PLOTS) { (figure(subject, points)) }
        @if all.len() > PLOTS {
            p.notice { "Not plotted: " (counted(all.len() - PLOTS, "further measurement")) "." }
        }
    }
}

fn in_words(point: &Point, unit: &str) -> String {
    let limit = match (point.low.map(number), point.high.map(number)) {
        (Some(low), Some(high)) => format!(", limits {low} to {high}"),
        (Some(low), None) => format!(", lower limit {low}"),
        (None, Some(high)) => format!(", upper limit {high}"),
        (None, None) => String::new(),
    };
    let value = point.value.map_or("no value".to_owned(), |it| format!("{} {unit}", number(it)));
    let colon = if point.conditions.is_empty() { "" } else { ": " };
    legible(&format!("{}{colon}{}{limit} ({})", point.conditions, value.trim_end(), point.outcome))
}

struct Frame {
    count: usize,
    values: Range<f64>,
}

impl Frame {
    /// Point `n` has the stretch from `n` to `n + 1`.
    fn x(&self, position: f64) -> f64 {
        pixel(position, &(0.0..self.count as f64), &ACROSS)
    }

    fn y(&self, value: f64) -> f64 {
        pixel(chart::drawable(value), &self.values, &UP)
    }

    /// A point with no value lies on the lower edge.
    fn place(&self, index: usize, point: &Point) -> (f64, f64) {
        (self.x(index as f64 + 0.5), point.value.map_or(UP.start, |value| self.y(value)))
    }

    /// What is accepted. Of points that share a pixel, the first speaks for all.
    fn band(&self, points: &[Point]) -> String {
        let mut stretches: Vec<(f64, Option<(f64, f64)>)> = Vec::new();
        for (index, point) in points.iter().enumerate() {
            let left = self.x(index as f64).round();
            let edges = point.low.or(point.high).map(|_| {
                let top = point.high.map_or(UP.end, |high| self.y(high));
                (top, point.low.map_or(UP.start, |low| self.y(low)).max(top + 1.0))
            });
            if stretches.last().is_none_or(|last| last.0 < left && last.1 != edges) {
                stretches.push((left, edges));
            }
        }
        let rights = stretches.iter().skip(1).map(|it| it.0).chain([ACROSS.end]);
        let outlines = stretches.iter().zip(rights).filter_map(|(&(left, edges), right)| {
            edges.map(|(top, bottom)| format!("M{left} {top}H{right}V{bottom}H{left}Z"))
        });
        outlines.collect()
    }

    /// One dot for all that fall within two pixels, so that a page stays small.
    fn dots<'a>(&self, points: impl Iterator<Item = (usize, &'a Point)>) -> String {
        let cell = |pixels: f64| (pixels / 2.0).round() as i32 * 2;
        let places = points.map(|(index, point)| self.place(index, point));
        let cells = BTreeSet::from_iter(places.map(|(x, y)| (cell(x), cell(y))));
        cells.into_iter().map(|(x, y)| format!("M{x} {y}h0")).collect()
    }
}

fn figure(subject: &Subject, points: &[Point]) -> Markup {
    let unit = subject.unit.as_deref().unwrap_or_default();
    let drawn = points.iter().flat_map(|point| [point.value, point.low, point.high]).flatten();
    let frame = Frame { count: points.len(), values: chart::range_of(drawn) };
    let (bad, good): (Vec<_>, Vec<_>) = points.iter().enumerate().partition(|it| it.1.is_bad());
    let (titled, plain) = good.split_at(if good.len() <= TITLED { good.len() } else { 0 });
    let labelled = points.iter().enumerate().step_by(points.len().div_ceil(LABELS));
    let label = |(index, point): (usize, &Point)| match &*point.conditions {
        "" => (index, vec![(index + 1).to_string()]),
        all => (
            index,
            all.split(", ").take(LABEL_LINES).map(|it| legible(&shortened(it, 12))).collect(),
        ),
    };
    let labels = Vec::from_iter(labelled.map(label));
    let lines = labels.iter().map(|(_, lines)| lines.len()).max().unwrap_or(1);
    let height = UP.start + LINE_HEIGHT * (lines as f64 + 1.0);
    let in_unit = if unit.is_empty() { String::new() } else { format!(" [{unit}]") };
    let caption = legible(&format!("{}{in_unit}", subject.name));
    let band = frame.band(points);
    html! {
        figure.sweep {
            figcaption {
                strong { (caption) } " "
                span.muted {
                    (legible(&format!("{}/{}", subject.suite_name, subject.step_name)))
                    ", " (counted(points.len(), "point"))
                }
                @if !bad.is_empty() { " " span.problem { (bad.len()) " did not pass" } }
                @if !band.is_empty() { span.key.accepted { "within limits" } }
            }
            svg viewBox={ "0 0 " (WIDTH) " " (height) } role="img" aria-label=(caption) {
                @for (value, label) in chart::ticks(&frame.values, 6) {
                    line.grid x1=(ACROSS.start) x2=(ACROSS.end) y1=(frame.y(value)) y2=(frame.y(value)) {}
                    text x=(ACROSS.start - 6.0) y=(frame.y(value) + 4.0) text-anchor="end" { (label) }
                }
                @for (index, lines) in &labels {
                    @let x = frame.x(*index as f64 + 0.5);
                    line.grid x1=(x) x2=(x) y1=(UP.start) y2=(UP.end) {}
                    @for (line, row) in lines.iter().zip(1_u8..) {
                        text x=(x) y=(UP.start + 4.0 + LINE_HEIGHT * f64::from(row)) text-anchor="middle" { (line) }
                    }
                }
                path.limits d=(band) {}
                path.dots d=(frame.dots(plain.iter().copied())) {}
                path.dots.missed d=(frame.dots(bad.iter().copied().skip(TITLED))) {}
                @for (index, point) in titled.iter().chain(bad.iter().take(TITLED)) {
                    @let (x, y) = frame.place(*index, point);
                    circle.sample.beyond[point.is_bad()] cx=(x) cy=(y) r=(if point.is_bad() { 5 } else { 3 }) {
                        title { (in_words(point, unit)) }
                    }
                }
            }
            @for (_, point) in bad.iter().take(LISTED_FAILURES) { div.problem { (in_words(point, unit)) } }
            @if bad.len() > LISTED_FAILURES { div.muted { "and " (bad.len() - LISTED_FAILURES) " more" } }
        }
    }
}
