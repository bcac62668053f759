//! The range of an axis, and its ticks: round numbers, or the names of values.

use std::ops::Range;

use jiff::Timestamp;

/// A double from a bus can be so large that the length of its axis would overflow.
const FARTHEST: f64 = 1e150;
/// The labels of ticks that are closer than this part of the axis would overlap.
const CLOSEST_TICKS: f64 = 0.075;
const DAY: f64 = 86_400.0;
/// These seconds divide a day as a clock does.
const CLOCK_STEPS: [f64; 14] = [
    5.0, 10.0, 15.0, 30.0, 60.0, 120.0, 300.0, 600.0, 900.0, 1800.0, 3600.0, 7200.0, 10_800.0,
    21_600.0,
];

#[derive(Clone)]
pub struct Axis {
    pub range: Range<f64>,
    pub ticks: Vec<Tick>,
}

#[derive(Clone)]
pub struct Tick {
    pub at: f64,
    /// Under a horizontal axis, a label may have several lines.
    pub label: String,
}

impl Axis {
    /// An axis with at most `most_ticks` round numbers.
    pub fn over(range: Range<f64>, most_ticks: usize) -> Self {
        let length = range.end - range.start;
        let power = 10_f64.powf((length / most_ticks as f64).log10().floor());
        let multiples =
            |step: f64| (range.start / step).ceil() as i64..=(range.end / step).floor() as i64;
        let mut steps = [1.0, 2.0, 5.0, 10.0].into_iter().map(|digit| digit * power);
        let step = steps.find(|&step| multiples(step).nth(most_ticks).is_none());
        let step = step.unwrap_or(20.0 * power);
        let decimals = (-power.log10()).round().max(0.0) as usize;
        let tick = |multiple: i64| {
            let at = multiple as f64 * step;
            Tick { at, label: label_of(at, decimals) }
        };
        let ticks = multiples(step).take(most_ticks).map(tick).collect();
        Self { range, ticks }
    }

    pub fn over_seconds(range: Range<f64>, most_ticks: usize) -> Self {
        let mut axis = Self::over(range, most_ticks);
        axis.ticks.iter_mut().for_each(|tick| tick.label += " s");
        axis
    }

    /// An axis of seconds with times of day as its labels. At its zero the clock shows
    /// `local_zero`, in seconds since the midnight that began 1970.
    pub fn over_clock(range: Range<f64>, local_zero: i64, most_ticks: usize) -> Self {
        let least_step = (range.end - range.start) / most_ticks as f64;
        let since_midnight = local_zero.rem_euclid(DAY as i64) as f64;
        let moments: Vec<f64> = if least_step < 2.0 {
            let shifted = range.start + since_midnight..range.end + since_midnight;
            Self::over(shifted, most_ticks).ticks.iter().map(|tick| tick.at).collect()
        } else {
            let step = CLOCK_STEPS.into_iter().find(|&step| step >= least_step);
            let step = step.unwrap_or_else(|| (least_step / DAY).ceil() * DAY);
            let first = ((range.start + since_midnight) / step).ceil() as i64;
            let last = ((range.end + since_midnight) / step).floor() as i64;
            (first..=last).map(|multiple| multiple as f64 * step).collect()
        };
        let step = moments.get(1).map_or(least_step, |second| second - moments[0]);
        let decimals = (-step.log10() - 1e-3).ceil().clamp(0.0, 6.0) as usize;
        let tick = |moment: f64| {
            let at = moment - since_midnight;
            let micros =
                local_zero.saturating_mul(1_000_000).saturating_add((at * 1e6).round() as i64);
            let time = Timestamp::from_microsecond(micros).unwrap_or_default();
            let label = if step < 59.0 {
                format!("{time:.decimals$}").rsplit('T').next().unwrap_or_default().replace('Z', "")
            } else {
                time.strftime(if moment % DAY == 0.0 { "%b %-d" } else { "%H:%M" }).to_string()
            };
            Tick { at, label }
        };
        Self { ticks: moments.into_iter().map(tick).collect(), range }
    }

    /// An axis that holds these values, with some room around them.
    pub fn around(values: impl Iterator<Item = f64>, most_ticks: usize) -> Self {
        let bounds =
            values.map(|value| value.clamp(-FARTHEST, FARTHEST)).map(|value| (value, value));
        let (least, most) = bounds.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
        let margin = if least == most { 1.0 } else { (most - least) * 0.06 };
        // Ticks must differ in the digits that a double has.
        let margin = margin.max(least.abs().max(most.abs()) * 1e-8).max(1e-12);
        Self::over(least - margin..most + margin, most_ticks)
    }

    /// Labels values by name. Where not all fit, earlier names win, and numbers come last.
    pub fn name_values(&mut self, names: Vec<Tick>) {
        let room = (self.range.end - self.range.start) * CLOSEST_TICKS;
        let numbers = std::mem::take(&mut self.ticks);
        for tick in names.into_iter().chain(numbers) {
            let has_room = self.ticks.iter().all(|other| (tick.at - other.at).abs() >= room);
            if has_room && (self.range.start..=self.range.end).contains(&tick.at) {
                self.ticks.push(tick);
            }
        }
    }

    /// How far along the axis a value lies, from 0 to 1. A value beyond an end lies at that end.
    pub fn share(&self, value: f64) -> f64 {
        let value = value.clamp(-FARTHEST, FARTHEST);
        ((value - self.range.start) / (self.range.end - self.range.start)).clamp(0.0, 1.0)
    }
}

/// Multiples of a step are not exact, so the label is rounded to the digits that the step has.
fn label_of(tick: f64, decimals: usize) -> String {
    if tick.abs() < 1e15 {
        format!("{tick:.decimals$}").parse().unwrap_or(tick).to_string()
    } else {
        format!("{:e}", format!("{tick:.10e}").parse().unwrap_or(tick))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: &Axis) -> Vec<&str> {
        axis.ticks.iter().map(|tick| tick.label.as_str()).collect()
    }

    #[test]
    fn ticks_are_round_and_distinct_at_any_scale() {
        assert_eq!(labels(&Axis::over(-0.11..0.31, 6)), ["-0.1", "0", "0.1", "0.2", "0.3"]);
        assert_eq!(labels(&Axis::over(0.0..100.0, 4)), ["0", "50", "100"]);
        for values in [[f64::MIN, f64::MAX], [0.0, 5e-324], [1e20, 1e20_f64.next_up()], [7.0; 2]] {
            let axis = Axis::around(values.into_iter(), 6);
            let mut distinct = labels(&axis);
            distinct.dedup();
            assert!((2..=6).contains(&distinct.len()), "{distinct:?}");
            assert_eq!(distinct.len(), axis.ticks.len(), "{distinct:?}");
        }
    }

    #[test]
    fn a_clock_has_round_times_from_days_down_to_microseconds() {
        // This is 23:59:58 on the first of January.
        let over = |range| Axis::over_clock(range, 86_398, 4);
        assert_eq!(labels(&over(0.0..200_000.0)), ["Jan 2", "Jan 3", "Jan 4"]);
        assert_eq!(labels(&over(0.0..3000.0)), ["Jan 2", "00:15", "00:30", "00:45"]);
        assert_eq!(labels(&over(0.5..3.5)), ["23:59:59", "00:00:00", "00:00:01"]);
        let finest = over(0.000_015..0.000_045);
        assert_eq!(labels(&finest), ["23:59:58.00002", "23:59:58.00003", "23:59:58.00004"]);
    }

    #[test]
    fn names_displace_the_numbers_near_them() {
        let mut axis = Axis::over(0.0..100.0, 4);
        let name = |at, label: &str| Tick { at, label: label.into() };
        axis.name_values(vec![name(48.0, "half"), name(49.0, "crowded"), name(200.0, "beyond")]);
        assert_eq!(labels(&axis), ["half", "0", "100"]);
    }
}
