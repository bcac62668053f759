//! The drawing: a panel for each unit, on one time axis.

use std::time::{Duration, SystemTime};

use plotters::coord::Shift;
use plotters::prelude::*;
use rigd_base::text::shortened;
use rigd_project::{Error, Result};
use rigd_report::words::legible;

use super::axis::{Axis, position};
use super::gaps;
use super::traces::{Line, Plot, gaps_of};

const WIDTH: u32 = 1200;
const TITLE_HEIGHT: u32 = 36;
const CHART_HEIGHT: u32 = 220;
const LEGEND_HEIGHT: u32 = 18;
const FOOT_HEIGHT: u32 = 28;
const MARGIN: u32 = 24;
const FONT: (&str, u32) = ("sans-serif", 16);
/// A generous mean, since only the viewer knows its fonts.
const CHARACTER_WIDTH: u32 = 8;
/// A line with no more points than this shows each of them.
const FEW_POINTS: usize = 100;
/// Okabe and Ito's, which the colour-blind can tell apart, less the yellow.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(213, 94, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];
const GAP: RGBColor = RGBColor(255, 190, 190);
const GRID: RGBColor = RGBColor(225, 225, 225);
/// 2000-01-01. A log with earlier times counts from its own start.
const EARLIEST_DATE: Duration = Duration::from_secs(946_684_800);
/// 10000-01-01, which has no ISO form.
const LATEST_DATE: Duration = Duration::from_secs(253_402_300_800);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = std::result::Result<(), DrawingAreaErrorKind<std::io::Error>>;

struct Panel<'a> {
    lines: Vec<&'a Line<'a>>,
    values: Axis,
}

/// Signals with no unit have nothing in common, so each has its own.
fn panels<'a>(plot: &'a Plot<'a>) -> Vec<Panel<'a>> {
    let mut groups: Vec<Vec<&Line<'_>>> = Vec::new();
    for line in &plot.lines {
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
    groups.into_iter().map(|lines| Panel { values: Axis::of_values(&lines), lines }).collect()
}

/// The time axis counts from here.
fn origin(plot: &Plot<'_>) -> String {
    let since_epoch = Duration::from_micros(plot.time.from.as_micros().try_into().unwrap_or(0));
    if (EARLIEST_DATE..LATEST_DATE).contains(&since_epoch) {
        humantime::format_rfc3339_micros(SystemTime::UNIX_EPOCH + since_epoch).to_string()
    } else {
        format!("{} s", plot.time.from)
    }
}

pub fn render(plot: &Plot<'_>) -> Result<String> {
    let mut svg = String::new();
    draw(plot, &mut svg).map_err(|cause| Error::Local(format!("cannot draw: {cause}")))?;
    Ok(svg)
}

fn draw(plot: &Plot<'_>, svg: &mut String) -> Drawn {
    let (panels, gaps) = (panels(plot), gaps_of(&plot.lines));
    let length = plot.seconds(plot.time.to).max(0.001);
    // A gap before the first frame or after the last must show too.
    let beyond = |is_so: bool| if is_so { length * 0.03 } else { 0.0 };
    let before = beyond(gaps.first().is_some_and(|gap| gap.from < plot.time.from));
    let after = beyond(gaps.last().is_some_and(|gap| gap.to > plot.time.to));
    let time = Axis::of_time(-before..length + after);
    let widest = panels.iter().map(|panel| panel.values.widest_label()).max().unwrap_or(0);
    let left = MARGIN + CHARACTER_WIDTH * widest.max(4) as u32;

    let height = TITLE_HEIGHT + panels.iter().map(Panel::height).sum::<u32>() + FOOT_HEIGHT;
    let root = SVGBackend::with_string(svg, (WIDTH, height)).into_drawing_area();
    root.fill(&WHITE)?;
    let title = legible(&shortened(&plot.source, 80));
    root.draw(&Text::new(title, (left as i32, 10), (FONT.0, 20)))?;
    let (_, mut rest) = root.split_vertically(TITLE_HEIGHT);
    for panel in &panels {
        let area;
        (area, rest) = rest.split_vertically(panel.height());
        panel.draw(&area, plot, &time, left)?;
    }
    rest.draw(&Text::new(format!("Seconds after {}", origin(plot)), (left as i32, 4), FONT))?;
    if !gaps.is_empty() {
        let x = (WIDTH - 260) as i32;
        rest.draw(&Rectangle::new([(x, 2), (x + 16, 16)], GAP.filled()))?;
        rest.draw(&Text::new("Gap: values may be missing", (x + 22, 4), FONT))?;
    }
    root.present()
}

impl Panel<'_> {
    fn legend_height(&self) -> u32 {
        LEGEND_HEIGHT * self.lines.len() as u32
    }

    fn height(&self) -> u32 {
        self.legend_height() + CHART_HEIGHT
    }

    fn draw(&self, area: &Area<'_>, plot: &Plot<'_>, time: &Axis, left: u32) -> Drawn {
        let (legend, area) = area.split_vertically(self.legend_height());
        let mut chart = ChartBuilder::on(&area)
            .margin_right(MARGIN)
            .x_label_area_size(36)
            .y_label_area_size(left)
            .build_cartesian_2d(time.clone(), self.values.clone())?;
        chart
            .configure_mesh()
            .bold_line_style(GRID)
            .label_style(FONT)
            .x_label_formatter(&|&tick| time.label(tick).to_owned())
            .y_label_formatter(&|&tick| legible(self.values.label(tick)))
            .draw()?;
        let (across, up) = (time.range(), self.values.range());
        let pixel = (across.end - across.start) / f64::from(WIDTH - left - MARGIN);
        let mut gaps = gaps_of(self.lines.iter().copied());
        gaps::join(&mut gaps, (pixel * 1e6) as i64);
        chart.draw_series(gaps.iter().map(|gap| {
            // However short it was, it is seen.
            let from = plot.seconds(gap.from).clamp(across.start, across.end - 2.0 * pixel);
            let to = plot.seconds(gap.to).min(across.end).max(from + 2.0 * pixel);
            Rectangle::new([(from, up.end), (to, up.start)], GAP.filled())
        }))?;

        for ((line, colour), row) in self.lines.iter().zip(COLOURS).zip(0..) {
            let (x, y) = (left as i32, row * LEGEND_HEIGHT as i32);
            legend.draw(&Rectangle::new([(x, y + 5), (x + 16, y + 9)], colour.filled()))?;
            legend.draw(&Text::new(caption(line), (x + 22, y + 2), FONT))?;
            for run in line.runs() {
                let points = run.iter().map(|it| (plot.seconds(it.time), position(it.value)));
                if run.len() == 1 || line.points.len() <= FEW_POINTS {
                    let dot = |point| Circle::new(point, 2, colour.filled());
                    chart.draw_series(points.clone().map(dot))?;
                }
                chart.draw_series(LineSeries::new(path(line, points), colour))?;
            }
        }
        Ok(())
    }
}

/// A state holds until the next, where a measurement moves towards it.
fn path(line: &Line<'_>, points: impl Iterator<Item = (f64, f64)>) -> Vec<(f64, f64)> {
    let is_state = !line.signal.choices.is_empty() || line.signal.bit_length() == 1;
    let mut path: Vec<(f64, f64)> = Vec::new();
    for (time, value) in points {
        let held = path.last().map(|&(_, held)| held).filter(|&held| is_state && held != value);
        path.extend(held.map(|held| (time, held)));
        path.push((time, value));
    }
    path
}

fn caption(line: &Line<'_>) -> String {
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
