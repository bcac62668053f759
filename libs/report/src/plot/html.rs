//! The drawing, with tables of its extremes and its gaps.

use maud::{Markup, html};
use rigd_signals::thinning::Sample;

use super::gaps::{BEGINNING, END};
use super::svg;
use super::traces::{Line, Plot, gaps_of};
use crate::page::page;
use crate::words::legible;

const STYLE: &str = "
body { font: 14px sans-serif; margin: 1em; color: black; background: white }
svg { width: 100%; max-width: 1600px; height: auto }
table { border-collapse: collapse; margin: 1em 0 }
caption, th, td { text-align: left; padding: 0.2em 1.5em 0.2em 0 }
th { border-bottom: 1px solid }
";

pub fn render(plot: &Plot<'_>) -> String {
    let moment = |time| match time {
        BEGINNING => "the beginning".to_owned(),
        END => "the end".to_owned(),
        time => format!("{:.6} s", plot.seconds(time)),
    };
    let extreme = |sample: Sample| format!("{} at {}", sample.value, moment(sample.time));
    let figures = |line: &Line<'_>| {
        vec![
            line.name.clone(),
            line.signal.unit.clone(),
            line.count.to_string(),
            line.points.len().to_string(),
            line.extremes.map(|extremes| extreme(extremes.least)).unwrap_or_default(),
            line.extremes.map(|extremes| extreme(extremes.greatest)).unwrap_or_default(),
        ]
    };
    let signals = Vec::from_iter(plot.lines.iter().map(figures));
    let gaps = gaps_of(&plot.lines);
    let gaps = Vec::from_iter(gaps.iter().map(|gap| vec![moment(gap.from), moment(gap.to)]));
    let body = html! {
        (svg::drawing(plot))
        (table("Signals", &["Signal", "Unit", "Values", "Drawn", "Least", "Greatest"], &signals))
        @if !gaps.is_empty() {
            (table("Gaps, in which values may be missing", &["From", "To"], &gaps))
        }
    };
    page(&plot.source, STYLE, &body)
}

fn table(caption: &str, heads: &[&str], rows: &[Vec<String>]) -> Markup {
    html! {
        table {
            caption { (caption) }
            tr { @for head in heads { th { (head) } } }
            @for cells in rows {
                tr { @for cell in cells { td { (legible(cell)) } } }
            }
        }
    }
}
