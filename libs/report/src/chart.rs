//! The drawing of axes, lines and shaded areas as SVG, for reports and for plots of signals.
//!
//! Elements carry a class, and whoever holds the chart gives them their colours.

mod axis;

use std::fmt::Write;
use std::ops::Range;

use maud::{Markup, html};

pub use self::axis::{Axis, Tick};
use crate::words::legible;

/// The distance between the lines of a label.
pub const LINE_HEIGHT: f64 = 14.0;
/// However short a span or narrow a band, it gets this many pixels.
const THINNEST: f64 = 3.0;
/// A line with no more points than this shows each of them.
const FEW_POINTS: usize = 100;

/// Two axes, and the pixels that they span.
pub struct Chart {
    pub across: Axis,
    pub up: Axis,
    /// From the left edge to the right.
    pub columns: Range<f64>,
    /// From the top edge to the bottom.
    pub rows: Range<f64>,
}

/// A value at a position across, such as a time.
pub type Point = (f64, f64);

/// Where something begins and ends along an axis. An end that is missing lies at the chart's edge.
pub type Bounds = (Option<f64>, Option<f64>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// A measurement moves towards its next value.
    Sloped,
    /// A state holds until its next value.
    Stepped,
}

impl Chart {
    pub fn x(&self, position: f64) -> f64 {
        let Range { start: left, end: right } = self.columns;
        tenths(left + self.across.share(position) * (right - left))
    }

    pub fn y(&self, value: f64) -> f64 {
        let Range { start: top, end: bottom } = self.rows;
        tenths(bottom - self.up.share(value) * (bottom - top))
    }

    /// The top and the bottom of the band between a least and a greatest value.
    pub fn rows_between(&self, (least, greatest): Bounds) -> Range<f64> {
        let top = greatest.map_or(self.rows.start, |value| self.y(value));
        top..least.map_or(self.rows.end, |value| self.y(value))
    }

    /// Draws a line and a label for each tick.
    pub fn grid(&self) -> Markup {
        let (columns, rows) = (&self.columns, &self.rows);
        html! {
            @for tick in &self.up.ticks {
                @let y = self.y(tick.at);
                line.grid x1=(columns.start) x2=(columns.end) y1=(y) y2=(y) {}
                text x=(columns.start - 6.0) y=(tenths(y + 4.0)) text-anchor="end" { (legible(&tick.label)) }
            }
            @for tick in &self.across.ticks {
                @let x = self.x(tick.at);
                line.grid x1=(x) x2=(x) y1=(rows.start) y2=(rows.end) {}
                @for (line, number) in tick.label.lines().zip(1_u8..) {
                    @let y = rows.end + 4.0 + LINE_HEIGHT * f64::from(number);
                    text x=(x) y=(y) text-anchor="middle" { (legible(line)) }
                }
            }
        }
    }

    /// Shades an area, such as a gap or the values that were expected. `title` shows on hovering.
    pub fn area(&self, class: &str, (from, to): Bounds, values: Bounds, title: &str) -> Markup {
        let left = from.map_or(self.columns.start, |position| self.x(position));
        let right = to.map_or(self.columns.end, |position| self.x(position));
        let width = tenths(right - left).max(THINNEST);
        let Range { start: top, end: bottom } = self.rows_between(values);
        let height = tenths(bottom - top).max(THINNEST);
        html! {
            rect class=(class) x=(left.min(self.columns.end - THINNEST))
                y=(tenths((top + bottom - height) / 2.0)) width=(width) height=(height) {
                title { (legible(title)) }
            }
        }
    }

    /// Joins the points of each run. Nothing is drawn between runs, so a caller ends one at a gap.
    pub fn line(&self, runs: &[Vec<Point>], shape: Shape) -> Markup {
        let has_few = runs.iter().map(Vec::len).sum::<usize>() <= FEW_POINTS;
        html! {
            @for run in runs {
                polyline.trace fill="none" points=(self.corners(run, shape)) {}
                @if has_few || run.len() == 1 {
                    @for &(position, value) in run {
                        circle.sample cx=(self.x(position)) cy=(self.y(value)) r="2" {}
                    }
                }
            }
        }
    }

    fn corners(&self, run: &[Point], shape: Shape) -> String {
        let mut corners = String::new();
        let mut previous = None;
        for &(position, value) in run {
            let held = previous.filter(|&held| shape == Shape::Stepped && held != value);
            for value in held.into_iter().chain([value]) {
                let _ = write!(corners, "{},{} ", self.x(position), self.y(value));
            }
            previous = Some(value);
        }
        corners.pop();
        corners
    }
}

fn tenths(pixels: f64) -> f64 {
    (pixels * 10.0).round() / 10.0
}
