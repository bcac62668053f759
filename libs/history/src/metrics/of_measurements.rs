//! The Pareto of failures, and capability.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use rigd_api::ops::MetricRow;
use rigd_api::runs::RunId;
use rusqlite::{Connection, Row};

use super::{Counted, percent};
use crate::columns::DbResult;

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub total: u64,
    pub failed: u64,
}

/// The measurements of each run that passed or failed.
pub type Judged = HashMap<RunId, Tally>;

/// `query` takes the id of a run.
fn each_row<'a>(
    db: &Connection,
    runs: &'a [Counted],
    query: &str,
    mut visit: impl FnMut(&'a Counted, &Row<'_>) -> rusqlite::Result<()>,
) -> DbResult<()> {
    let mut query = db.prepare(query)?;
    for run in runs {
        let mut rows = query.query([run.id.0])?;
        while let Some(row) = rows.next()? {
            visit(run, row)?;
        }
    }
    Ok(())
}

impl Tally {
    fn add(&mut self, has_failed: bool) {
        self.total += 1;
        self.failed += u64::from(has_failed);
    }
}

pub fn judged(db: &Connection, runs: &[Counted]) -> DbResult<Judged> {
    let mut judged = Judged::new();
    let query = "SELECT outcome = 'failed' FROM measurements
                 WHERE run = ? AND outcome IN ('passed', 'failed')";
    each_row(db, runs, query, |run, row| {
        judged.entry(run.id).or_default().add(row.get(0)?);
        Ok(())
    })?;
    Ok(judged)
}

/// What has failed, the most frequent first.
pub fn pareto(db: &Connection, runs: &[Counted]) -> DbResult<Vec<MetricRow>> {
    let mut tallies = BTreeMap::<(_, _, String, String), Tally>::new();
    let query = "SELECT step_name, name, outcome = 'failed' FROM measurements WHERE run = ?";
    each_row(db, runs, query, |run, row| {
        let key = (&run.group.product, &run.group.station, row.get(0)?, row.get(1)?);
        tallies.entry(key).or_default().add(row.get(2)?);
        Ok(())
    })?;
    let mut failing = Vec::from_iter(tallies.into_iter().filter(|(_, tally)| tally.failed > 0));
    failing.sort_by_key(|(_, tally)| Reverse(tally.failed));
    let rows =
        failing.into_iter().map(|((product, station, step_name, measurement_name), tally)| {
            MetricRow::Pareto {
                product: product.clone(),
                station: station.clone(),
                step_name,
                measurement_name,
                total_count: tally.total,
                fail_count: tally.failed,
                fail_rate: percent(tally.failed, tally.total),
            }
        });
    Ok(rows.collect())
}

type Limits = (Option<f64>, Option<f64>);

/// The mean and the deviation by Welford's method, which stays exact for a small spread around a large mean.
#[derive(Default)]
struct Spread {
    n: u64,
    mean: f64,
    squares: f64,
    widest: Limits,
    limits_vary: bool,
}

impl Spread {
    fn add(&mut self, value: f64, (low, high): Limits) {
        self.limits_vary |= self.n > 0 && self.widest != (low, high);
        self.widest = (
            self.widest.0.into_iter().chain(low).reduce(f64::min),
            self.widest.1.into_iter().chain(high).reduce(f64::max),
        );
        self.n += 1;
        let step = value - self.mean;
        self.mean += step / self.n as f64;
        self.squares += step * (value - self.mean);
    }

    fn sigma(&self) -> Option<f64> {
        (self.n > 1).then(|| (self.squares / (self.n - 1) as f64).sqrt())
    }

    /// The mean's distance to the nearer limit, which is negative beyond it.
    fn margin(&self) -> Option<f64> {
        let (low, high) = self.widest;
        let margins = [low.map(|low| self.mean - low), high.map(|high| high - self.mean)];
        margins.into_iter().flatten().reduce(f64::min)
    }

    fn in_sigmas(&self, distance: Option<f64>, sigmas: f64) -> Option<f64> {
        Some(distance? / (sigmas * self.sigma()?)).filter(|index| index.is_finite())
    }

    /// Ranks by Cpk, but a value that is stuck beyond its limit is the worst and not the last.
    fn rank(&self) -> f64 {
        let is_beyond = self.margin().is_some_and(|margin| margin < 0.0);
        self.in_sigmas(self.margin(), 3.0).unwrap_or(if is_beyond { f64::MIN } else { f64::MAX })
    }
}

/// The capability of each measurement, the worst first, and how many had fewer than `fewest` values.
pub fn capability(
    db: &Connection,
    runs: &[Counted],
    fewest: u64,
) -> DbResult<(Vec<MetricRow>, usize)> {
    let mut spreads = BTreeMap::<(_, _, String, Option<String>), Spread>::new();
    // A measurement with an error may be in another unit than its limit.
    let query = "SELECT name, unit, value, low, high FROM measurements
                 WHERE run = ? AND value IS NOT NULL AND outcome != 'errored'";
    each_row(db, runs, query, |run, row| {
        let key = (&run.group.product, &run.group.station, row.get(0)?, row.get(1)?);
        spreads.entry(key).or_default().add(row.get(2)?, (row.get(3)?, row.get(4)?));
        Ok(())
    })?;
    let (mut enough, scarce): (Vec<_>, Vec<_>) =
        spreads.into_iter().partition(|(_, spread)| spread.n >= fewest);
    enough.sort_by(|a, b| a.1.rank().total_cmp(&b.1.rank()));
    let rows = enough.into_iter().map(|((product, station, measurement_name, unit), spread)| {
        let (lsl, usl) = spread.widest;
        let cp = spread.in_sigmas(lsl.zip(usl).map(|(low, high)| high - low), 6.0);
        let cpk = spread.in_sigmas(spread.margin(), 3.0);
        MetricRow::Capability {
            product: product.clone(),
            station: station.clone(),
            measurement_name,
            unit,
            n: spread.n,
            mean: spread.mean,
            sigma: spread.sigma(),
            lsl,
            usl,
            cp,
            cpk,
            pp: cp,
            ppk: cpk,
            limits_vary: spread.limits_vary,
        }
    });
    Ok((rows.collect(), scarce.len()))
}
