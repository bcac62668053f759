//! A bench's measurements or runs as a table.

use std::borrow::Cow;

use rigd_api::ops::{ListRuns, QueryMeasurements, TableFormat};
use rigd_export::table::{self, Cell, Column, Kind, TableWriter};
use rigd_frames::WallTime;
use serde::Serialize;

use crate::destination::Destination;
use crate::prelude::*;

/// A column, and the JSON pointer to its value in a row.
type Field = (Column, &'static str);

macro_rules! columns {
    ($($kind:ident $name:literal $(at $pointer:literal)?),* $(,)?) => {
        &[$((
            Column { name: $name, kind: Kind::$kind, optional: true },
            [$($pointer,)? concat!("/", $name)][0],
        )),*]
    };
}

const OF_MEASUREMENTS: &[Field] = columns![
    Text "run_id", Text "project", Text "station", Text "product" at "/run_product", Text "serial",
    Text "phase", Text "operator", Flag "virtual", Text "run_outcome", Time "run_started_at",
    Number "run_duration_s", Text "suite_name", Text "test_id", Text "step_name", Text "step_path",
    Count "iteration", Time "timestamp", Text "name", Number "value", Text "unit",
    Number "limit_low", Number "limit_high", Number "limit_nominal", Text "limit_comparator",
    Text "outcome", Text "conditions", Text "specification" at "/product",
    Text "characteristic_id", Text "spec_ref", Text "dut_pin", Text "source",
    Text "instrument_name" at "/instrument/name",
    Text "instrument_identity" at "/instrument/identity",
    Text "instrument_calibrated" at "/instrument/calibrated",
    Flag "instrument_virtual" at "/instrument/virtual", Flag "own",
];

const OF_RUNS: &[Field] = columns![
    Text "run_id", Text "project", Text "station" at "/rig_id", Text "product", Text "serial",
    Text "phase", Text "operator", Flag "virtual", Text "run_outcome" at "/outcome",
    Time "run_started_at" at "/started_at", Number "run_duration_s" at "/duration_s",
    Text "suite_name", Text "status", Text "firmware", Text "git_revision", Count "total",
    Count "passed", Count "failed", Count "blocked", Count "errored", Count "skipped",
];

/// Gives the format that the extension of `path` names.
pub fn format_of(path: &Path) -> Result<TableFormat, Failure> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    match extension.to_str() {
        Some("csv") => Ok(TableFormat::Csv),
        Some("parquet" | "pq") => Ok(TableFormat::Parquet),
        _ => Err(Failure::invalid_argument(
            "the file's name does not say which format to write",
            "end it in .csv or .parquet, or give `format`",
        )),
    }
}

/// Returns how many it wrote.
pub async fn write_measurements(
    connection: &mut Connection,
    mut request: QueryMeasurements,
    format: TableFormat,
    destination: Destination,
) -> Result<u64> {
    request.limit = Some(limits::RESULT_ITEMS);
    let mut table = Table::new(format, OF_MEASUREMENTS, destination)?;
    loop {
        let page = connection.call(&request).await?;
        table.add(&page.measurements)?;
        let Some(last) = page.measurements.last().filter(|_| page.truncated) else {
            return table.finish();
        };
        // Another run may become the latest meanwhile.
        request.run_id = request.run_id.map(|_| last.run_id.into());
        request.cursor = page.cursor;
    }
}

/// Returns how many it wrote.
pub async fn write_runs(
    connection: &mut Connection,
    mut request: ListRuns,
    format: TableFormat,
    destination: Destination,
) -> Result<u64> {
    request.limit = Some(limits::LISTED);
    let mut table = Table::new(format, OF_RUNS, destination)?;
    loop {
        let page = connection.call(&request).await?;
        table.add(&page.runs)?;
        if !page.truncated {
            return table.finish();
        }
        request.cursor = page.cursor;
    }
}

/// It writes nothing before its first rows, so a request that is refused leaves no heading behind.
struct Table {
    fields: &'static [Field],
    writer: Box<dyn TableWriter>,
    destination: Destination,
    rows: u64,
}

impl Table {
    fn new(
        format: TableFormat,
        fields: &'static [Field],
        destination: Destination,
    ) -> Result<Self> {
        let columns: Vec<Column> = fields.iter().map(|&(column, _)| column).collect();
        let writer = table::writer(format, "rows", &columns).map_err(failed)?;
        Ok(Self { fields, writer, destination, rows: 0 })
    }

    fn add(&mut self, rows: &[impl Serialize]) -> Result<()> {
        for row in rows {
            self.add_row(&json!(row))?;
        }
        let mut bytes = Vec::new();
        self.writer.drain(&mut bytes).map_err(failed)?;
        self.destination.write(&bytes)
    }

    fn add_row(&mut self, row: &Value) -> Result<()> {
        let value_of = |(column, pointer): &Field| {
            let value = row.pointer(pointer).unwrap_or(&Value::Null);
            // In a column of text, a number, a list or a map becomes its JSON.
            if column.kind == Kind::Text && !value.is_string() && !value.is_null() {
                return (column.kind, Cow::Owned(value.to_string().into()));
            }
            (column.kind, Cow::Borrowed(value))
        };
        let values: Vec<_> = self.fields.iter().map(value_of).collect();
        let cells: Vec<_> = values.iter().map(|(kind, value)| cell(*kind, value)).collect();
        self.rows += 1;
        self.writer.add(&cells).map_err(failed)
    }

    fn finish(mut self) -> Result<u64> {
        let mut bytes = Vec::new();
        self.writer.finish(&mut bytes).map_err(failed)?;
        self.destination.write(&bytes)?;
        self.destination.finish(None)?;
        Ok(self.rows)
    }
}

fn cell(kind: Kind, value: &Value) -> Cell<'_> {
    let date = |seconds: f64| Cell::Date(WallTime::from_micros((seconds * 1e6).round() as i64));
    let cell = match kind {
        Kind::Text => value.as_str().map(Cell::Text),
        Kind::Number => value.as_f64().map(Cell::Number),
        Kind::Count => value.as_i64().map(Cell::Count),
        Kind::Flag => value.as_bool().map(Cell::Flag),
        Kind::Time => value.as_f64().map(date),
    };
    cell.unwrap_or(Cell::Empty)
}

fn failed(cause: std::io::Error) -> Error {
    Error::io("cannot write the table", cause)
}
