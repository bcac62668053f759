//! Each measurement against its limits, point by point in the order of its sweep.

use std::collections::BTreeSet;
use std::ops::Range;

use maud::{Markup, html};
use rigd_base::text::{counted, shortened};

use super::{COLUMNS, WIDTH, caption};
use crate::chart::{Axis, Chart, LINE_HEIGHT, Tick};
use crate::series::{Point, Series, Subject};
use crate::words::{legible, number};

const ROWS: Range<f64> = 8.0..190.0;
/// So many of a point's conditions are written under it.
const LABEL_LINES: usize = 4;
/// So many points get their conditions written under them.
const LABELS: usize = 9;
/// So many failures, and so many other points, are drawn one by one with a title.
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
    let value =
        point.value.map_or("no value".to_owned(), |value| format!("{} {unit}", number(value)));
    let colon = if point.conditions.is_empty() { "" } else { ": " };
    legible(&format!("{}{colon}{}{limit} ({})", point.conditions, value.trim_end(), point.outcome))
}

/// Point `n` has the stretch from `n` to `n + 1`.
fn chart(points: &[Point]) -> Chart {
    let tick = |(index, point): (usize, &Point)| {
        let conditions = point.conditions.split(", ").take(LABEL_LINES);
        let lines = conditions.map(|condition| legible(&shortened(condition, 12)));
        let label = match &*point.conditions {
            "" => (index + 1).to_string(),
            _ => Vec::from_iter(lines).join("\n"),
        };
        Tick { at: index as f64 + 0.5, label }
    };
    let labelled = points.iter().enumerate().step_by(points.len().div_ceil(LABELS));
    let across = Axis { range: 0.0..points.len() as f64, ticks: labelled.map(tick).collect() };
    let values = points.iter().flat_map(|point| [point.value, point.low, point.high]).flatten();
    Chart { across, up: Axis::around(values, 6), columns: COLUMNS, rows: ROWS }
}

/// A point with no value lies on the lower edge.
fn place(chart: &Chart, index: usize, point: &Point) -> (f64, f64) {
    (chart.x(index as f64 + 0.5), point.value.map_or(ROWS.end, |value| chart.y(value)))
}

/// The outline of what is accepted. Of points that share a pixel, the first speaks for all.
fn band(chart: &Chart, points: &[Point]) -> String {
    let mut stretches: Vec<(f64, Option<Range<f64>>)> = Vec::new();
    for (index, point) in points.iter().enumerate() {
        let left = chart.x(index as f64).round();
        let has_limit = point.low.or(point.high).is_some();
        let rows = has_limit.then(|| chart.rows_between((point.low, point.high)));
        if stretches.last().is_none_or(|(last_left, last)| *last_left < left && *last != rows) {
            stretches.push((left, rows));
        }
    }
    let rights = stretches.iter().skip(1).map(|&(left, _)| left).chain([COLUMNS.end]);
    let outlines = stretches.iter().zip(rights).filter_map(|((left, rows), right)| {
        let &Range { start: top, end: bottom } = rows.as_ref()?;
        Some(format!("M{left} {top}H{right}V{}H{left}Z", bottom.max(top + 1.0)))
    });
    outlines.collect()
}

/// Draws one dot for all points within two pixels, so that a page stays small.
fn dots(chart: &Chart, points: &[(usize, &Point)]) -> String {
    let cell = |pixels: f64| (pixels / 2.0).round() as i32 * 2;
    let places = points.iter().map(|&(index, point)| place(chart, index, point));
    let cells = BTreeSet::from_iter(places.map(|(x, y)| (cell(x), cell(y))));
    cells.into_iter().map(|(x, y)| format!("M{x} {y}h0")).collect()
}

fn figure(subject: &Subject, points: &[Point]) -> Markup {
    let unit = subject.unit.as_deref().unwrap_or_default();
    let chart = chart(points);
    let (bad, good): (Vec<_>, Vec<_>) =
        points.iter().enumerate().partition(|(_, point)| point.is_bad());
    let (titled_good, plain_good) =
        good.split_at(if good.len() <= TITLED { good.len() } else { 0 });
    let (titled_bad, plain_bad) = bad.split_at(bad.len().min(TITLED));
    let label_lines = chart.across.ticks.iter().map(|tick| tick.label.lines().count()).max();
    let height = ROWS.end + LINE_HEIGHT * (label_lines.unwrap_or(1) as f64 + 1.0);
    let caption = caption(&subject.name, unit);
    let band = band(&chart, points);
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
                (chart.grid())
                path.limits d=(band) {}
                path.dots d=(dots(&chart, plain_good)) {}
                path.dots.missed d=(dots(&chart, plain_bad)) {}
                @for (index, point) in titled_good.iter().chain(titled_bad) {
                    @let (x, y) = place(&chart, *index, point);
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
