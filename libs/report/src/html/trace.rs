//! A signal during one attempt, as a figure with its key.

use maud::{Markup, html};
use rigd_api::runs::{Attempt, Trace};

use super::{COLUMNS, WIDTH, caption};
use crate::chart::{Axis, Chart};
use crate::judged::{Disturbances, Judged, band};

const HEIGHT: f64 = 200.0;
/// This is a generous mean, since only the viewer knows its fonts.
const CHARACTER_WIDTH: f64 = 7.5;

fn chart(judged: &Judged<'_>, duration: f64) -> Chart {
    let times = || judged.trace.samples.iter().map(|sample| sample.t);
    let first = times().fold(0.0, f64::min);
    let last = times().fold(duration.max(0.001), f64::max);
    let across = Axis::over_seconds(first..last * 1.02, 12);
    let up = judged.value_axis();
    let widest = up.ticks.iter().map(|tick| tick.label.chars().count()).max().unwrap_or(0);
    let left = COLUMNS.start.max(CHARACTER_WIDTH * widest as f64 + 12.0);
    Chart { across, up, columns: left..COLUMNS.end, rows: 8.0..HEIGHT - 26.0 }
}

pub fn figure(trace: &Trace, attempt: &Attempt) -> Markup {
    let evidence = &attempt.evidence;
    let disturbances =
        Disturbances { began: attempt.began, faults: &evidence.faults, gaps: &evidence.gaps };
    let judged = Judged::new(trace, &attempt.steps);
    let chart = chart(&judged, attempt.duration);
    let caption = caption(&trace.signal, &trace.unit);
    let has = |class| judged.judgements.iter().any(|(judgement, _)| band(judgement) == class);
    let keys = [
        ("accepted", "expected", has("accepted")),
        ("forbidden", "must not happen", has("forbidden")),
        ("early", "too early", judged.judgements.iter().any(|(_, earliest)| earliest.is_some())),
        ("watched", "watched", has("watched")),
        ("fault", "fault", !evidence.faults.is_empty()),
        ("hole", "nothing came", !trace.holes.is_empty()),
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
                (disturbances.draw(&chart))
                (judged.draw(&chart, &disturbances))
            }
        }
    }
}
