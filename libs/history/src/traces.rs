//! The traces of signals that are kept with results.

use std::ops::ControlFlow;

use rigd_api::runs::{RunId, TestResult, TracePoint};
use rigd_base::Failure;
use rigd_frames::{Seq, WallTime};
use rigd_signals::Value;
use rigd_signals::thinning::{Sample, Thinner};

use crate::database::History;
use crate::filter::Filter;
use crate::tables::results::{self, suites_with_test};

impl History {
    /// Shows `visit` the results of a run that were attempted, the latest first and in full.
    pub fn each_attempted(
        &self,
        run: RunId,
        test: Option<&str>,
        mut visit: impl FnMut(TestResult) -> ControlFlow<()>,
    ) -> Result<(), Failure> {
        self.read(|db| {
            test.map(|test| suites_with_test(db, run, test)).transpose()?;
            let filter = Filter::default()
                .and("attempts > 0 AND run = ?", Some(run.0))
                .and("test IN (SELECT id FROM tests WHERE test_id = ?)", test);

            let mut query = db.prepare_cached(&format!(
                "SELECT id, number, body FROM results WHERE {filter} ORDER BY number DESC"
            ))?;
            let mut rows = query.query(filter.values())?;
            while let Some(row) = rows.next()?
                && visit(results::in_full(db, row)?.result).is_continue()
            {}
            Ok(())
        })
    }
}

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
