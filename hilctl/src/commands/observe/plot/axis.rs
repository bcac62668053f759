//! Axes whose ticks may be the names of a value table.

use std::ops::Range;

use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint, Ranged};
use plotters::coord::types::RangedCoordf64;
use rigd_base::text::shortened;
use rigd_report::chart;
use rigd_signals::Value;

use super::traces::Line;

/// Ticks that are closer than this part of the axis would overlap.
const CLOSEST_TICKS: f64 = 0.075;
const LABEL_CHARACTERS: usize = 20;

#[derive(Clone)]
pub struct Axis {
    range: Range<f64>,
    ticks: Vec<(f64, String)>,
}

pub fn position(value: Value) -> f64 {
    chart::drawable(value.as_f64())
}

impl Axis {
    pub fn of_time(range: Range<f64>) -> Self {
        Self { ticks: chart::ticks(&range, 14).collect(), range }
    }

    pub fn of_values(lines: &[&Line<'_>]) -> Self {
        let extremes = lines.iter().filter_map(|line| line.extremes);
        let range = chart::range_of(
            extremes.flat_map(|it| [it.least.value, it.greatest.value]).map(position),
        );

        let signal = lines[0].signal;
        let one_table = lines.iter().map(|line| line.signal).all(|other| {
            (&other.choices, other.factor, other.offset)
                == (&signal.choices, signal.factor, signal.offset)
        });
        let names = signal.choices.iter().filter(|_| one_table).map(|(raw, label)| {
            (*raw as f64 * signal.factor + signal.offset, shortened(label, LABEL_CHARACTERS))
        });
        let only_names = one_table && lines.iter().all(|line| line.all_labelled);
        let only_whole = lines.iter().all(|line| line.signal.is_integer());
        let can_occur = |tick: f64| !only_whole || (tick - tick.round()).abs() < 1e-6;
        let numbers = chart::ticks(&range, 8).filter(|&(tick, _)| !only_names && can_occur(tick));

        // Where not all names fit, those of values that occur come first.
        let mut names: Vec<_> = names.filter(|(at, _)| range.contains(at)).collect();
        let mut seen: Vec<f64> =
            lines.iter().flat_map(|line| &line.points).map(|it| position(it.value)).collect();
        seen.sort_by(f64::total_cmp);
        names.sort_by_key(|(at, _)| seen.binary_search_by(|seen| seen.total_cmp(at)).is_err());
        let room = (range.end - range.start) * CLOSEST_TICKS;
        let mut ticks: Vec<(f64, String)> = Vec::new();
        for (at, text) in names.into_iter().chain(numbers) {
            if ticks.iter().all(|(other, _)| (at - other).abs() >= room) {
                ticks.push((at, text));
            }
        }
        Self { range, ticks }
    }

    pub fn label(&self, tick: f64) -> &str {
        self.ticks.iter().find(|(at, _)| *at == tick).map_or("", |(_, text)| text)
    }

    pub fn widest_label(&self) -> usize {
        self.ticks.iter().map(|(_, text)| text.chars().count()).max().unwrap_or(0)
    }
}

impl Ranged for Axis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, limit: (i32, i32)) -> i32 {
        RangedCoordf64::from(self.range()).map(value, limit)
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let wanted = !hint.weight().allow_light_points();
        self.ticks.iter().filter(|_| wanted).map(|(at, _)| *at).collect()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}
