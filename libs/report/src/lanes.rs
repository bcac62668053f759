//! The timeline of `hilctl ui`: lanes under one ruler, each as an SVG of its own.

use std::ops::Range;

use maud::{Markup, html};
use rigd_api::runs::{FaultSpan, StepResult, Trace};
use rigd_api::view::GapView;
use rigd_base::Failure;
use serde::{Deserialize, Serialize};

use crate::chart::{Axis, Chart, LINE_HEIGHT, Point};
use crate::judged::{ANY_VALUE, Disturbances, Judged};
use crate::words::legible;

/// The seconds that a sheet can span.
const LENGTHS: Range<f64> = 1e-6..1e10;
const MOST_PIXELS: f64 = 16_384.0;
const PIXELS_PER_TICK: f64 = 120.0;
const RULER_HEIGHT: f64 = 24.0;
const PADDING: f64 = 8.0;
/// Marks that are fewer pixels apart look like one.
const TOUCHING: f64 = 4.0;
const CHARACTER_WIDTH: f64 = 7.0;
/// Marks are placed as far as this many widths beyond each edge, and then clipped. So a line to a
/// sample that is out of view keeps its slope.
const OVERHANG: f64 = 50.0;

#[derive(Deserialize)]
pub struct Sheet {
    /// The timestamp from which each `t` counts.
    began: f64,
    /// The `t` at the left and at the right edge.
    span: Range<f64>,
    /// What the viewer's clock showed at `began`. Without it, the ruler counts seconds.
    local_began: Option<i64>,
    /// The pixels of those edges. The labels of values are to their left.
    columns: Range<f64>,
    /// These are drawn across every lane.
    faults: Vec<FaultSpan>,
    /// The steps of a test, whose expectations are drawn around the signals that they judged.
    steps: Vec<StepResult>,
    lanes: Vec<Lane>,
}

#[derive(Deserialize)]
struct Lane {
    height: f64,
    trace: Option<Trace>,
    gaps: Vec<GapView>,
    marks: Vec<Mark>,
}

/// Something that happened, such as a line of a console.
#[derive(Deserialize)]
struct Mark {
    t: f64,
    until: f64,
    class: String,
    text: String,
}

#[derive(Serialize)]
pub struct Drawing {
    ruler: String,
    lanes: Vec<String>,
}

impl Sheet {
    pub fn draw(&self) -> Result<Drawing, Failure> {
        let Self { span, columns, .. } = self;
        let width = columns.end - columns.start;
        if !LENGTHS.contains(&(span.end - span.start)) || !(1.0..MOST_PIXELS).contains(&width) {
            let summary = "the span or the width is too small or too large to draw";
            return Err(Failure::invalid_argument(summary, "zoom, or resize the window"));
        }
        let most_ticks = (width / PIXELS_PER_TICK).max(2.0) as usize;
        let mut across = match self.local_began {
            Some(local) => Axis::over_clock(span.clone(), local, most_ticks),
            None => Axis::over_seconds(span.clone(), most_ticks),
        };
        let ruler = Chart {
            across: across.clone(),
            up: no_values(),
            columns: columns.clone(),
            rows: -3.0..-2.0,
        };
        let ruler = self.picture(RULER_HEIGHT, &ruler.grid());
        across.ticks.iter_mut().for_each(|tick| tick.label.clear());
        Ok(Drawing {
            ruler,
            lanes: self.lanes.iter().map(|lane| self.lane(lane, &across)).collect(),
        })
    }

    fn picture(&self, height: f64, content: &Markup) -> String {
        let svg = html! {
            svg xmlns="http://www.w3.org/2000/svg" width=(self.columns.end) height=(height) { (content) }
        };
        svg.into_string()
    }

    fn lane(&self, lane: &Lane, across: &Axis) -> String {
        let judged = lane.trace.as_ref().map(|trace| Judged::new(trace, &self.steps));
        let padding = if judged.is_some() { PADDING } else { 0.0 };
        let has_values = |it: &&Judged| !it.trace.samples.is_empty() || !self.steps.is_empty();
        let mut chart = Chart {
            across: across.clone(),
            up: judged.as_ref().filter(has_values).map_or_else(no_values, Judged::value_axis),
            columns: self.columns.clone(),
            rows: padding..lane.height - padding,
        };
        chart.drop_crowded_values();
        let grid = chart.grid();
        let chart = chart.widened();
        let disturbances =
            Disturbances { began: self.began, faults: &self.faults, gaps: &lane.gaps };
        let (left, width) = (self.columns.start, self.columns.end - self.columns.start);
        let content = html! {
            (grid)
            svg x=(left) width=(width) viewBox={ (left) " 0 " (width) " " (lane.height) } {
                g.marks {
                    (disturbances.draw(&chart))
                    (self.marks(&chart, &lane.marks))
                    @if let Some(judged) = &judged {
                        (judged.draw(&chart, &disturbances))
                        @for run in &judged.runs(&disturbances) { (self.names(&chart, judged.trace, run)) }
                    }
                }
            }
        };
        self.picture(lane.height, &content)
    }

    /// Draws each mark, with as much of its text as fits before the next. Of marks that touch, such
    /// as a line and the prompt after it, the longest text is written.
    fn marks(&self, chart: &Chart, marks: &[Mark]) -> Markup {
        let groups = Vec::from_iter(marks.chunk_by(|a, b| chart.x(b.t) - chart.x(a.t) < TOUCHING));
        let ends = groups.iter().skip(1).map(|next| next[0].t).chain([self.span.end]);
        html! {
            @for mark in marks {
                (chart.area(&mark.class, (Some(mark.t), Some(mark.until)), ANY_VALUE, &mark.text))
            }
            @for (group, end) in groups.iter().zip(ends) {
                @let text = group.iter().map(|mark| mark.text.as_str()).max_by_key(|text| text.len());
                @let start = group[group.len() - 1].t;
                (caption(chart, start..end, chart.rows.end / 2.0 + 4.0, text.unwrap_or_default()))
            }
        }
    }

    /// Writes the name of each value on its step.
    fn names(&self, chart: &Chart, trace: &Trace, run: &[Point]) -> Markup {
        let steps = Vec::from_iter(run.chunk_by(|a, b| a.1 == b.1).map(|step| step[0]));
        let ends = steps.iter().skip(1).chain(run.last()).map(|next| next.0);
        html! {
            @for (&(t, value), end) in steps.iter().zip(ends) {
                @if let Some(name) = trace.labels.iter().find(|name| name.value == value) {
                    @let y = chart.y(value);
                    @let y = if y < 2.0 * LINE_HEIGHT { y + LINE_HEIGHT } else { y - 5.0 };
                    (caption(chart, t.max(self.span.start)..end, y, &name.label))
                }
            }
        }
    }
}

impl Chart {
    fn drop_crowded_values(&mut self) {
        for tick in std::mem::take(&mut self.up.ticks) {
            let is_apart = |at| (self.y(at) - self.y(tick.at)).abs() >= LINE_HEIGHT - 2.0;
            if self.up.ticks.iter().all(|other| is_apart(other.at)) {
                self.up.ticks.push(tick);
            }
        }
    }

    fn widened(mut self) -> Self {
        for range in [&mut self.across.range, &mut self.columns] {
            let beyond = (range.end - range.start) * OVERHANG;
            *range = range.start - beyond..range.end + beyond;
        }
        self
    }
}

fn no_values() -> Axis {
    Axis { range: 0.0..1.0, ticks: Vec::new() }
}

/// Writes as much of `text` as fits within `time`, and nothing if that is only a few letters.
fn caption(chart: &Chart, time: Range<f64>, y: f64, text: &str) -> Markup {
    let left = chart.x(time.start) + 6.0;
    let room = ((chart.x(time.end) - left) / CHARACTER_WIDTH) as usize;
    let mut letters = Vec::from_iter(legible(text).chars());
    let is_worthwhile = room >= letters.len().min(8);
    if letters.len() > room {
        letters.truncate(room.saturating_sub(1));
        letters.push('…');
    }
    html! { @if is_worthwhile { text.caption x=(left) y=(y) { (String::from_iter(letters)) } } }
}
