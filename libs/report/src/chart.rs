//! The arithmetic of axes, for reports and for `hilctl plot`.

use std::ops::Range;

use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;

/// A double from a bus can be so large that the length of its axis would overflow.
const FARTHEST: f64 = 1e150;

/// Where a value is drawn.
pub const fn drawable(value: f64) -> f64 {
    value.clamp(-FARTHEST, FARTHEST)
}

/// An axis that holds these values, with some room around them.
pub fn range_of(values: impl Iterator<Item = f64>) -> Range<f64> {
    let bounds = values.map(|value| (drawable(value), drawable(value)));
    let (least, most) = bounds.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
    let margin = if least == most { 1.0 } else { (most - least) * 0.06 };
    // Ticks must differ in the digits that a double has.
    let margin = margin.max(least.abs().max(most.abs()) * 1e-8).max(1e-12);
    least - margin..most + margin
}

/// At most `most` round numbers in `range`, with their labels.
pub fn ticks(range: &Range<f64>, most: usize) -> impl Iterator<Item = (f64, String)> + use<> {
    let ticks = RangedCoordf64::from(range.clone()).key_points(most);
    let decimals = (2.0 - (range.end - range.start).log10().floor()).max(0.0) as usize;
    ticks.into_iter().map(move |tick| {
        // Sums of steps are not exact.
        let text =
            if tick.abs() < 1e15 { format!("{tick:.decimals$}") } else { format!("{tick:.10e}") };
        let rounded = text.parse().unwrap_or(tick) + 0.0;
        (tick, if tick.abs() < 1e15 { rounded.to_string() } else { format!("{rounded:e}") })
    })
}
