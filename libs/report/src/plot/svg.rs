//! The drawing: a panel for each unit, on one time axis.

use jiff::Timestamp;
use maud::{Markup, html};
use rigd_base::text::shortened;
use rigd_signals::thinning::Sample;

use super::gaps;
use super::traces::{Line, Plot, gaps_of};
use crate::chart::{Axis, Chart, Point, Shape, Tick};
use crate::words::legible;

const WIDTH: f64 = 1200.0;
const TITLE_HEIGHT: f64 = 36.0;
const LEGEND_HEIGHT: f64 = 18.0;
const CHART_HEIGHT: f64 = 184.0;
const TIME_LABELS_HEIGHT: f64 = 36.0;
const FOOT_HEIGHT: f64 = 28.0;
const MARGIN: f64 = 24.0;
/// This is a generous mean, since only the viewer knows its fonts.
const CHARACTER_WIDTH: f64 = 8.0;
const LABEL_CHARACTERS: usize = 20;
/// These are Okabe and Ito's colours, which the colour-blind can tell apart, less the yellow.
const COLOURS: [&str; 7] =
    ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000"];
const STYLE: &str = "text { font-family: sans-serif; font-size: 13px } .title { font-size: 16px } \
                     .grid { stroke: #E1E1E1 } .gap { fill: #FFBEBE }";
const GAP_LEGEND: &str = "Gap: values may be missing";
/// This is 2000-01-01 in seconds. A log with earlier times counts from its own start.
const EARLIEST_DATE: i64 = 946_684_800;

pub fn render(plot: &Plot<'_>) -> String {
    drawing(plot).into_string() + "\n"
}

pub(super) fn drawing(plot: &Plot<'_>) -> Markup {
    let panels = panels(plot);
    let foot = panels.last().map_or(TITLE_HEIGHT, |last| last.chart.rows.end + TIME_LABELS_HEIGHT);
    let left = panels.first().map_or(MARGIN, |first| first.chart.columns.start);
    let height = foot + FOOT_HEIGHT;
    html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(WIDTH) height=(height)
            viewBox={ "0 0 " (WIDTH) " " (height) } {
            style { (STYLE) }
            rect width=(WIDTH) height=(height) fill="white" {}
            text.title x=(left) y="24" { (legible(&shortened(&plot.source, 80))) }
            @for panel in &panels { (panel.draw(plot)) }
            text x=(left) y=(foot + 14.0) { "Seconds after " (origin(plot)) }
            @if plot.lines.iter().any(|line| !line.gaps.is_empty()) {
                rect.gap x=(WIDTH - 260.0) y=(foot + 2.0) width="16" height="14" {}
                text x=(WIDTH - 238.0) y=(foot + 14.0) { (GAP_LEGEND) }
            }
        }
    }
}

/// The moment from which the time axis counts.
fn origin(plot: &Plot<'_>) -> String {
    match Timestamp::from_microsecond(plot.time.from.as_micros()) {
        Ok(date) if date.as_second() >= EARLIEST_DATE => format!("{date:.6}"),
        _ => format!("{} s", plot.time.from),
    }
}

/// The lines that share an axis of values, under their legend.
struct Panel<'a> {
    lines: Vec<&'a Line<'a>>,
    chart: Chart,
}

fn panels<'a>(plot: &'a Plot<'a>) -> Vec<Panel<'a>> {
    let groups = by_unit(&plot.lines);
    let value_axes = Vec::from_iter(groups.iter().map(|lines| value_axis(lines)));
    let ticks = value_axes.iter().flat_map(|axis| &axis.ticks);
    let widest_label = ticks.map(|tick| tick.label.chars().count()).fold(4, usize::max);
    let columns = MARGIN + CHARACTER_WIDTH * widest_label as f64..WIDTH - MARGIN;
    let time = time_axis(plot);
    let mut panels = Vec::new();
    let mut top = TITLE_HEIGHT;
    for (lines, up) in groups.into_iter().zip(value_axes) {
        top += LEGEND_HEIGHT * lines.len() as f64;
        let rows = top..top + CHART_HEIGHT;
        top = rows.end + TIME_LABELS_HEIGHT;
        let chart = Chart { across: time.clone(), up, columns: columns.clone(), rows };
        panels.push(Panel { lines, chart });
    }
    panels
}

/// Signals with no unit have nothing in common, so each has a group of its own.
fn by_unit<'a>(lines: &'a [Line<'a>]) -> Vec<Vec<&'a Line<'a>>> {
    let mut groups: Vec<Vec<&Line<'_>>> = Vec::new();
    for line in lines {
        let unit = line.signal.unit.trim();
        let fits = |group: &&mut Vec<&Line<'_>>| {
            let other = group[0].signal;
            let alike = !matches!(unit, "" | "-") && unit == other.unit.trim();
            group.len() < COLOURS.len() && (alike || std::ptr::eq(other, line.signal))
        };
        match groups.iter_mut().find(fits) {
            Some(group) => group.push(line),
            None => groups.push(vec![line]),
        }
    }
    groups
}

fn time_axis(plot: &Plot<'_>) -> Axis {
    let gaps = gaps_of(&plot.lines);
    let length = plot.seconds(plot.time.to).max(0.001);
    // A gap before the first frame or after the last must show too.
    let room_if = |has_gap: bool| if has_gap { length * 0.03 } else { 0.0 };
    let before = room_if(gaps.first().is_some_and(|gap| gap.from < plot.time.from));
    let after = room_if(gaps.last().is_some_and(|gap| gap.to > plot.time.to));
    Axis::over(-before..length + after, 14)
}

/// Lines that share a value table have its names on their axis.
fn value_axis(lines: &[&Line<'_>]) -> Axis {
    let extremes = lines.iter().filter_map(|line| line.extremes);
    let extremes = extremes.flat_map(|extremes| [extremes.least, extremes.greatest]);
    let mut axis = Axis::around(extremes.map(|sample| sample.value.as_f64()), 8);
    if lines.iter().all(|line| line.signal.is_integer()) {
        axis.ticks.retain(|tick| (tick.at - tick.at.round()).abs() < 1e-6);
    }
    let signal = lines[0].signal;
    let has_one_table = lines.iter().map(|line| line.signal).all(|other| {
        (&other.choices, other.factor, other.offset)
            == (&signal.choices, signal.factor, signal.offset)
    });
    if !has_one_table {
        return axis;
    }
    if lines.iter().all(|line| line.all_labelled) {
        axis.ticks.clear();
    }
    let mut names = Vec::from_iter(signal.choices.iter().map(|(raw, label)| Tick {
        at: *raw as f64 * signal.factor + signal.offset,
        label: shortened(label, LABEL_CHARACTERS),
    }));
    // Where not all names fit, those of values that occur come first.
    let samples = lines.iter().flat_map(|line| &line.points);
    let mut seen = Vec::from_iter(samples.map(|sample| sample.value.as_f64()));
    seen.sort_by(f64::total_cmp);
    names.sort_by_key(|name| seen.binary_search_by(|value| value.total_cmp(&name.at)).is_err());
    axis.name_values(names);
    axis
}

impl Panel<'_> {
    fn draw(&self, plot: &Plot<'_>) -> Markup {
        let Self { lines, chart } = self;
        let (left, seconds) = (chart.columns.start, &chart.across.range);
        let seconds_per_pixel = (seconds.end - seconds.start) / (chart.columns.end - left);
        let mut gaps = gaps_of(lines.iter().copied());
        gaps::join(&mut gaps, (seconds_per_pixel * 1e6) as i64);
        let legend_top = chart.rows.start - LEGEND_HEIGHT * lines.len() as f64;
        html! {
            (chart.grid())
            path d={ "M" (left) " " (chart.rows.start) "V" (chart.rows.end) "H" (chart.columns.end) }
                fill="none" stroke="black" {}
            @for gap in &gaps {
                @let time = (Some(plot.seconds(gap.from)), Some(plot.seconds(gap.to)));
                (chart.area("gap", time, (None, None), GAP_LEGEND))
            }
            @for ((line, colour), row) in lines.iter().zip(COLOURS).zip(0_u8..) {
                @let y = legend_top + LEGEND_HEIGHT * f64::from(row);
                rect x=(left) y=(y + 5.0) width="16" height="4" fill=(colour) {}
                text x=(left + 22.0) y=(y + 12.0) { (legend(line)) }
                g fill=(colour) stroke=(colour) { (chart.line(&runs(plot, line), shape(line))) }
            }
        }
    }
}

fn runs(plot: &Plot<'_>, line: &Line<'_>) -> Vec<Vec<Point>> {
    let point = |sample: &Sample| (plot.seconds(sample.time), sample.value.as_f64());
    line.runs().map(|run| run.iter().map(point).collect()).collect()
}

fn shape(line: &Line<'_>) -> Shape {
    let is_state = !line.signal.choices.is_empty() || line.signal.bit_length() == 1;
    if is_state { Shape::Stepped } else { Shape::Sloped }
}

fn legend(line: &Line<'_>) -> String {
    let mut text = shortened(&line.name, 100);
    if !line.signal.unit.is_empty() {
        text += &format!(" [{}]", shortened(&line.signal.unit, 24));
    }
    if line.not_finite > 0 {
        text += &format!(" ({} not finite, and left out)", line.not_finite);
    } else if line.count == 0 {
        text += " (no values)";
    }
    legible(&text)
}
