//! Rows of typed columns as CSV or Parquet.

mod csv;
mod parquet;

use std::io;

use rigd_api::ops::TableFormat;
use rigd_frames::WallTime;
use rigd_signals::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Text,
    Number,
    Count,
    Flag,
    Time,
}

#[derive(Clone, Copy)]
pub struct Column {
    pub name: &'static str,
    pub kind: Kind,
    /// This says whether a row may have [`Cell::Empty`] here.
    pub optional: bool,
}

/// A cell has the kind of its column, or is empty.
#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Empty,
    Text(&'a str),
    Number(f64),
    /// A number that CSV keeps exact, even where a double would not.
    Signal(Value),
    Count(i64),
    Flag(bool),
    /// A time that CSV gives as a date.
    Date(WallTime),
    /// A time that CSV gives in seconds, as a log does.
    Timestamp(WallTime),
}

pub trait TableWriter: Send {
    /// Takes a cell for each column, and ignores any further ones.
    fn add(&mut self, row: &[Cell<'_>]) -> io::Result<()>;

    /// Appends the bytes that are ready.
    fn drain(&mut self, out: &mut Vec<u8>) -> io::Result<()>;

    fn finish(self: Box<Self>, out: &mut Vec<u8>) -> io::Result<()>;
}

/// `name` is what a Parquet file calls its schema.
pub fn writer(
    format: TableFormat,
    name: &str,
    columns: &[Column],
) -> io::Result<Box<dyn TableWriter>> {
    Ok(match format {
        TableFormat::Csv => Box::new(csv::CsvWriter::new(columns)?),
        TableFormat::Parquet => Box::new(parquet::ParquetWriter::new(name, columns)?),
    })
}
