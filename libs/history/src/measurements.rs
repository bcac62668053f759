//! The table of measurements, which outlasts the details of their results.

use rigd_api::ops::{ChannelPoint, MeasurementList, QueryMeasurements, StoredMeasurement};
use rigd_api::runs::{Clock, Run, RunId, RunRef, TestResult};
use rigd_base::Failure;
use rigd_measure::Measurement;
use rusqlite::{Connection, Row, params};

use crate::choice;
use crate::columns::{DbResult, Json, Word, signed};
use crate::database::History;
use crate::filter::Filter;
use crate::page::Page;
use crate::tables::runs;

const DEFAULT_MEASUREMENTS: usize = 100;

/// Adds the measurements of a result, whose row has the id `row`.
pub fn insert(db: &Connection, run: &Run, row: i64, result: &TestResult) -> DbResult<()> {
    for measurement in result.measurements() {
        // A simulated clock says nothing of when it was.
        let is_simulated = run.origin.clock == Clock::Simulated;
        let insert = "INSERT INTO measurements VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        db.prepare_cached(insert)?.execute(params![
            row,
            run.run_id.0,
            result.step_name(),
            measurement.name,
            measurement.source,
            Word(measurement.outcome),
            measurement.value,
            measurement.unit,
            measurement.limit_low,
            measurement.limit_high,
            if is_simulated { result.completed_at } else { measurement.timestamp },
            Json(measurement)
        ])?;
    }
    Ok(())
}

impl History {
    pub fn query_measurements(
        &self,
        request: &QueryMeasurements,
    ) -> Result<MeasurementList, Failure> {
        let window = choice::window(request.runs())?;
        self.read(|db| {
            let only = request.run_id.map(|run| runs::load(db, run)).transpose()?;
            let since = request.since.as_ref().map(|_| window.start());
            let until = request.until.as_ref().map(|_| window.end());
            let filter = choice::filter(db, request.runs())?
                .and("runs.body ->> 'started_at' >= ?", since)
                .and("runs.body ->> 'started_at' <= ?", until)
                .and("runs.body ->> 'measures_virtually' = ?", request.is_virtual)
                .and("measurements.run = ?", only.as_ref().map(|run| run.run_id.0))
                .and("measurements.id > ?", request.cursor.map(signed))
                .and("name = ?", request.name.as_ref())
                .and("? IN (step_name, test_id)", request.test_id.as_ref())
                .and("outcome = ?", request.outcome.map(Word));
            let mut query = db.prepare(&format!(
                "SELECT measurements.id, runs.id, tests.suite_name, test_id, step_name,
                     results.body ->> 'iteration', measurements.body
                 FROM measurements CROSS JOIN runs ON runs.id = measurements.run
                 CROSS JOIN results ON results.id = result CROSS JOIN tests ON tests.id = test
                 WHERE {filter} ORDER BY measurements.id"
            ))?;
            let page = Page::of(request.limit.unwrap_or(DEFAULT_MEASUREMENTS));
            let mut current = only.clone();
            let (page, cursor) = page.read(query.query(filter.values())?, |row| {
                let id = RunId(row.get(1)?);
                let known = current.take().filter(|run| run.run_id == id);
                let run = current.insert(known.map_or_else(|| runs::load(db, id.into()), Ok)?);
                Ok((row.get::<_, i64>(0)?.unsigned_abs(), stored(run, row)?))
            })?;
            let (summary, truncated) = (page.summary("measurement"), page.truncated);
            Ok(MeasurementList { summary, truncated, cursor, measurements: page.items })
        })
    }

    /// The latest `most` measurements of a channel, the oldest first.
    pub fn measured_on(
        &self,
        channel: &str,
        run: Option<RunRef>,
        (since, until): (Option<f64>, Option<f64>),
        most: usize,
    ) -> Result<Vec<ChannelPoint>, Failure> {
        self.read(|db| {
            let run = run.map(|run| runs::load(db, run)).transpose()?;
            let filter = Filter::default()
                .and("source = ?", Some(channel))
                .and("run = ?", run.map(|run| run.run_id.0))
                .and("taken_at >= ?", since)
                .and("taken_at < ?", until);
            let mut query = db.prepare_cached(&format!(
                "SELECT taken_at, value, unit, run, outcome FROM measurements
                 WHERE {filter} ORDER BY id DESC"
            ))?;
            let points = query.query_map(filter.values(), |row| {
                let (timestamp, value, unit, run, Word(outcome)) = row.try_into()?;
                let (run_id, outcome) = (Some(RunId(run)), Some(outcome));
                Ok(ChannelPoint { timestamp, value, unit, run_id, outcome })
            })?;
            let mut points: Vec<_> = points.take(most).collect::<Result<_, _>>()?;
            points.reverse();
            Ok(points)
        })
    }
}

fn stored(run: &Run, row: &Row<'_>) -> DbResult<StoredMeasurement> {
    let (suite_name, test_id): (String, String) = (row.get(2)?, row.get(3)?);
    let Json::<Measurement>(measurement) = row.get(6)?;
    let origin = &run.origin;
    Ok(StoredMeasurement {
        run_id: run.run_id,
        project: origin.project.clone(),
        station: origin.rig_id.clone(),
        serial: origin.serial.clone(),
        run_product: origin.product.clone(),
        phase: origin.phase.clone(),
        operator: origin.operator.clone(),
        is_virtual: run.origin.measures_virtually,
        run_outcome: run.outcome,
        run_started_at: run.started_at,
        run_duration_s: run.duration_s,
        step_path: format!("{suite_name}/{test_id}"),
        suite_name,
        test_id,
        step_name: row.get(4)?,
        iteration: row.get(5)?,
        measurement,
    })
}
