//! CSV that a spreadsheet reads as data.

use std::borrow::Cow;
use std::cell::RefCell;
use std::fmt::Write as _;
use std::io::{self, Write};

use rigd_base::text::printable;

use super::{Cell, Column, TableWriter};

/// A spreadsheet runs a cell that begins like a formula, and an apostrophe stops that.
fn as_text(text: &str) -> Cow<'_, str> {
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{}", printable(text)).into()
    } else if text.contains(char::is_control) {
        printable(text).into()
    } else {
        text.into()
    }
}

/// The crate's writer owns its output, and lends it out only by a shared reference.
#[derive(Default)]
struct Written(RefCell<Vec<u8>>);

impl Write for Written {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.get_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct CsvWriter {
    writer: csv::Writer<Written>,
    width: usize,
    /// Numbers are formatted here, so that a cell allocates nothing.
    scratch: String,
}

impl CsvWriter {
    pub fn new(columns: &[Column]) -> io::Result<Self> {
        let mut writer = csv::Writer::from_writer(Written::default());
        writer.write_record(columns.iter().map(|column| column.name))?;
        Ok(Self { writer, width: columns.len(), scratch: String::new() })
    }

    fn add_cell(&mut self, cell: Cell<'_>) -> csv::Result<()> {
        let text = &mut self.scratch;
        text.clear();
        // Writing to a `String` cannot fail.
        let _ = match cell {
            Cell::Text(text) => return self.writer.write_field(&*as_text(text)),
            Cell::Empty => Ok(()),
            Cell::Number(number) => write!(text, "{}", serde_json::Value::from(number)),
            Cell::Signal(value) if value.as_f64().is_finite() => write!(text, "{value}"),
            // A spreadsheet has no infinity, and would take -inf for a formula.
            Cell::Signal(value) => text.write_str(&as_text(&value.to_string())),
            Cell::Count(count) => write!(text, "{count}"),
            Cell::Flag(flag) => write!(text, "{flag}"),
            Cell::Date(time) => jiff::Timestamp::from_microsecond(time.as_micros())
                .map_or(Ok(()), |date| write!(text, "{date:.6}")),
            Cell::Timestamp(time) => write!(text, "{time}"),
        };
        self.writer.write_field(text)
    }
}

impl TableWriter for CsvWriter {
    fn add(&mut self, row: &[Cell<'_>]) -> io::Result<()> {
        for &cell in &row[..self.width] {
            self.add_cell(cell)?;
        }
        Ok(self.writer.write_record(None::<&[u8]>)?)
    }

    fn drain(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        self.writer.flush()?;
        out.append(&mut self.writer.get_ref().0.borrow_mut());
        Ok(())
    }

    fn finish(mut self: Box<Self>, out: &mut Vec<u8>) -> io::Result<()> {
        self.drain(out)
    }
}
