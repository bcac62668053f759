//! CSV that a spreadsheet reads as data.

use std::borrow::Cow;
use std::io::{self, Write};

use rigd_base::text::printable;
use serde_json::Value;

use super::{Column, Kind, Table, micros_of, text_of};

/// A spreadsheet runs a cell that begins like a formula, and an apostrophe stops that.
pub fn as_text(text: &str) -> Cow<'_, str> {
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{}", printable(text)).into()
    } else if text.contains(char::is_control) {
        printable(text).into()
    } else {
        text.into()
    }
}

/// The crate's own conversion would hide a closed pipe.
pub fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

pub(super) struct Rows<W: Write> {
    columns: &'static [Column],
    writer: csv::Writer<W>,
}

impl<W: Write> Rows<W> {
    pub fn new(columns: &'static [Column], out: W) -> io::Result<Self> {
        let mut writer = csv::Writer::from_writer(out);
        writer.write_record(columns.iter().map(|column| column.name)).map_err(io_error)?;
        Ok(Self { columns, writer })
    }
}

fn cell(column: &Column, row: &Value) -> Option<String> {
    let value = column.of(row)?;
    Some(match column.kind {
        Kind::Text => as_text(&text_of(value)).into_owned(),
        Kind::Number | Kind::Count | Kind::Flag => value.to_string(),
        Kind::Time => format!("{:.6}", jiff::Timestamp::from_microsecond(micros_of(value)?).ok()?),
    })
}

impl<W: Write + Send> Table for Rows<W> {
    fn add(&mut self, row: &Value) -> io::Result<()> {
        let cells = self.columns.iter().map(|column| cell(column, row).unwrap_or_default());
        self.writer.write_record(cells).map_err(io_error)
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.writer.flush()
    }
}
