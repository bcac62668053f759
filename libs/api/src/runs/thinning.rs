//! Fewer points of a trace, which still show its shape.

use rigd_frames::{Seq, WallTime};
use rigd_signals::Value;
use rigd_signals::thinning::{Sample, Thinner};

use super::results::TracePoint;

/// At most `limit` of the points. From 4 up, the first, the last and the extremes are among them.
pub fn thinned(points: &[TracePoint], limit: usize) -> Vec<TracePoint> {
    if points.len() <= limit {
        return points.to_vec();
    }
    // The ends of a level stretch say all about it, so a step keeps its exact time.
    let is_needed = |&(index, point): &(usize, &TracePoint)| {
        let is_level = |other: usize| {
            points.get(other).is_some_and(|neighbour| neighbour.value == point.value)
        };
        !(is_level(index.wrapping_sub(1)) && is_level(index + 1))
    };
    let mut thinner = Thinner::new(limit.max(4));
    for (index, point) in points.iter().enumerate().filter(is_needed) {
        let (seq, value) = (Seq(index as u64), Value::Float(point.value.unwrap_or(f64::NAN)));
        thinner.push(Sample { seq, time: WallTime::from_micros(0), value });
    }
    let kept = thinner.finish();
    let last = kept[kept.len().saturating_sub(limit)..].iter();
    last.map(|sample| points[sample.seq.0 as usize]).collect()
}
