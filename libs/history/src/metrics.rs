//! Which runs the metrics count, and what is said of the others.

mod of_measurements;
mod of_runs;

use std::collections::HashMap;

use jiff::ToSpan;
use rigd_api::ops::{Metric, MetricTable, Metrics, Period, RunGroup};
use rigd_api::runs::{Run, RunId};
use rigd_base::text::counted;
use rigd_base::{Failure, limits};
use rigd_measure::Outcome;
use rusqlite::Connection;

use crate::columns::{DbResult, Json};
use crate::database::History;
use crate::{choice, clock};

const DEVELOPMENT: &str = "development";
const DEFAULT_TOP: usize = 10;
const DEFAULT_SAMPLES: u64 = 10;

/// A run that counts.
struct Counted {
    id: RunId,
    group: RunGroup,
    serial: Option<String>,
    started_at: f64,
    outcome: Outcome,
    duration: f64,
    /// Whether this is its unit's first run in its product, station and phase.
    is_first: bool,
    is_last: bool,
}

#[derive(Default)]
struct Selection {
    runs: Vec<Counted>,
    virtual_left_out: u64,
    development_left_out: u64,
}

impl History {
    pub fn metrics(&self, request: &Metrics) -> Result<MetricTable, Failure> {
        self.read(|db| {
            let Selection { runs, virtual_left_out, development_left_out } = select(db, request)?;
            let mut overall = None;
            let mut most = limits::METRIC_ROWS;
            let mut notes = Vec::new();
            let mut data = match request.action {
                Metric::Summary => {
                    let judged = of_measurements::judged(db, &runs)?;
                    overall = of_runs::overall(&runs, &judged);
                    notes.extend(overall.as_ref().and_then(of_runs::in_words));
                    of_runs::summary(&runs, &judged)
                }
                Metric::Trend => of_runs::trend(&runs),
                Metric::Retest => of_runs::retest(&runs),
                Metric::TimeLoss => of_runs::time_loss(&runs),
                Metric::Pareto => {
                    most = request.top_n.unwrap_or(DEFAULT_TOP);
                    of_measurements::pareto(db, &runs)?
                }
                Metric::Cpk | Metric::Ppk => {
                    let fewest = request.min_samples.unwrap_or(DEFAULT_SAMPLES);
                    let (rows, scarce) = of_measurements::capability(db, &runs, fewest)?;
                    notes.extend((scarce > 0).then(|| {
                        let scarce = counted(scarce, "measurement");
                        format!(
                            "{scarce} left out, with fewer than {fewest} values (`min_samples`)"
                        )
                    }));
                    rows
                }
            };
            let excess = data.len().saturating_sub(most);
            match request.action {
                Metric::Pareto | Metric::Cpk | Metric::Ppk => data.truncate(most),
                _ => drop(data.drain(..excess)),
            }
            let needs_serials = matches!(request.action, Metric::Summary | Metric::Retest);
            let unnamed = runs.iter().filter(|run| needs_serials && run.serial.is_none()).count();
            let remarks = [
                (excess as u64, "further row", "left out"),
                (unnamed as u64, "run", "with no serial number, and so in no unit's yield"),
                (virtual_left_out, "virtual run", "left out (`include_virtual` counts them)"),
                (development_left_out, "development run", "left out (`phase` \"all\" counts them)"),
            ];
            let remarks = remarks.into_iter().filter(|(count, ..)| *count > 0);
            notes.extend(
                remarks.map(|(count, noun, rest)| format!("{} {rest}", counted(count, noun))),
            );
            let rows = counted(data.len(), "row");
            notes.insert(0, format!("{rows} from {}", counted(runs.len(), "run")));
            Ok(MetricTable {
                summary: notes.join("; "),
                action: request.action,
                data,
                overall,
                runs_counted: runs.len() as u64,
                virtual_runs_left_out: virtual_left_out,
                development_runs_left_out: development_left_out,
                truncated: excess > 0,
            })
        })
    }
}

fn select(db: &Connection, request: &Metrics) -> DbResult<Selection> {
    let window = choice::window(request.runs())?;
    let filter = choice::filter(db, request.runs())?;
    let mut query = db.prepare(&format!(
        "SELECT body FROM runs WHERE status NOT IN ('queued', 'running') AND {filter} ORDER BY id"
    ))?;
    let mut rows = query.query(filter.values())?;
    let mut selection = Selection::default();
    let hides_development = request.phase.as_ref().is_none_or(|phase| phase.trim().is_empty());
    let mut latest_of_unit = HashMap::new();
    while let Some(row) = rows.next()? {
        let Json::<Run>(run) = row.get(0)?;
        let (Some(started_at), Some(outcome)) = (run.started_at, run.outcome) else { continue };
        let origin = run.origin;
        let is_within = u64::from(window.contains(&started_at));
        if origin.measures_virtually && !request.include_virtual {
            selection.virtual_left_out += is_within;
            continue;
        }
        if hides_development
            && origin.phase.as_ref().is_some_and(|phase| phase.eq_ignore_ascii_case(DEVELOPMENT))
        {
            selection.development_left_out += is_within;
            continue;
        }
        let (product, station, phase) = (origin.product, origin.rig_id, origin.phase);
        let earlier = origin.serial.clone().map(|serial| {
            let unit = (serial, product.clone(), station.clone(), phase.clone());
            latest_of_unit.insert(unit, selection.runs.len())
        });
        if let Some(Some(earlier)) = earlier {
            selection.runs[earlier].is_last = false;
        }
        let period = first_day(started_at, request.period);
        selection.runs.push(Counted {
            id: run.run_id,
            group: RunGroup { period, product, station, phase },
            serial: origin.serial,
            started_at,
            outcome,
            duration: run.duration_s.unwrap_or_default(),
            is_first: earlier == Some(None),
            is_last: earlier.is_some(),
        });
    }
    // The window applies only now, or a retest would be a first pass whenever `since` hid the failure before it.
    selection.runs.retain(|run| window.contains(&run.started_at));
    Ok(selection)
}

fn first_day(seconds: f64, period: Period) -> String {
    let day = clock::date_in_utc(seconds);
    match period {
        Period::Day => day,
        Period::Week => day.saturating_sub(i64::from(day.weekday().to_monday_zero_offset()).days()),
        Period::Month => day.first_of_month(),
    }
    .to_string()
}

fn ratio(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_period_is_named_by_its_first_day() {
        let sunday = "2027-01-03T23:59:59Z".parse::<jiff::Timestamp>().unwrap().as_second() as f64;
        let names =
            [Period::Day, Period::Week, Period::Month].map(|period| first_day(sunday, period));
        assert_eq!(names, ["2027-01-03", "2026-12-28", "2027-01-01"]);
    }
}
