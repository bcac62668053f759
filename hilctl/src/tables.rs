//! Rows of typed columns as CSV or Parquet.

pub mod csv;
pub mod parquet;

use std::io::{self, Write};
use std::path::Path;

use rigd_api::ops::TableFormat;
use rigd_base::Failure;
use serde_json::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A list or a map becomes its JSON.
    Text,
    Number,
    Count,
    Flag,
    /// From seconds since the Unix epoch.
    Time,
}

pub struct Column {
    pub name: &'static str,
    pub kind: Kind,
    /// Where a row has it, as a JSON pointer.
    pub place: &'static str,
}

impl Column {
    fn of<'a>(&self, row: &'a Value) -> Option<&'a Value> {
        row.pointer(self.place).filter(|value| !value.is_null())
    }
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn micros_of(value: &Value) -> Option<i64> {
    value.as_f64().map(|seconds| (seconds * 1e6).round() as i64)
}

pub trait Table: Send {
    fn add(&mut self, row: &Value) -> io::Result<()>;
    fn finish(self: Box<Self>) -> io::Result<()>;
}

pub fn create<'a>(
    format: TableFormat,
    columns: &'static [Column],
    out: impl Write + Send + 'a,
) -> io::Result<Box<dyn Table + 'a>> {
    Ok(match format {
        TableFormat::Csv => Box::new(csv::Rows::new(columns, out)?),
        TableFormat::Parquet => Box::new(parquet::Rows::new(columns, out)?),
    })
}

/// `option` is what names a format.
pub fn format_of(path: &Path, option: &str) -> Result<TableFormat, Failure> {
    match path.extension().map(|it| it.to_string_lossy().to_lowercase()).as_deref() {
        Some("csv") => Ok(TableFormat::Csv),
        Some("parquet" | "pq") => Ok(TableFormat::Parquet),
        _ => Err(Failure::invalid_argument(
            "the file's name does not say which format to write",
            format!("end it in .csv or .parquet, or give {option}"),
        )),
    }
}
