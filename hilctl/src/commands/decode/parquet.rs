//! The rows of [`super::rows`] as Parquet.

use std::collections::HashMap;
use std::io::{self, Write};

use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::errors::Result;
use parquet::file::writer::SerializedFileWriter;
use rigd_logfiles::Record;
use rigd_signals::{Message, Value};

use super::Decoded;
use super::rows::{Row, rows_of};
use crate::tables::parquet::{file_writer, io_error, write_column};

const SCHEMA: &str = "message signals {
    required int64 timestamp (TIMESTAMP(MICROS, true));
    required binary channel (STRING);
    required binary message (STRING);
    required binary signal (STRING);
    required double value;
    required binary unit (STRING);
    optional binary label (STRING);
    optional binary exact (STRING);
}";
/// What is held in memory.
const GROUP_ROWS: usize = 1 << 17;
/// Above this a double does not hold every integer.
const LARGEST_EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// A column of text, in which equal values share their bytes.
#[derive(Default)]
struct Texts {
    known: HashMap<String, ByteArray>,
    values: Vec<ByteArray>,
    /// For each row, 1 if it has a value.
    present: Vec<i16>,
}

impl Texts {
    fn push(&mut self, text: Option<&str>) {
        self.present.push(text.is_some().into());
        let Some(text) = text else { return };
        let shared = self.known.get(text).cloned();
        self.values.push(
            shared.unwrap_or_else(|| {
                self.known.entry(text.to_owned()).or_insert(text.into()).clone()
            }),
        );
    }
}

#[derive(Default)]
struct Columns {
    timestamp: Vec<i64>,
    channel: Texts,
    message: Texts,
    signal: Texts,
    value: Vec<f64>,
    unit: Texts,
    label: Texts,
    exact: Texts,
}

pub struct Parquet<W: Write + Send> {
    writer: SerializedFileWriter<W>,
    columns: Columns,
}

impl<W: Write + Send> Parquet<W> {
    pub fn new(out: W) -> io::Result<Self> {
        Ok(Self { writer: file_writer(SCHEMA, out)?, columns: Columns::default() })
    }

    fn write_group(&mut self) -> Result<()> {
        let Columns { timestamp, channel, message, signal, value, unit, label, exact } =
            std::mem::take(&mut self.columns);
        let mut group = self.writer.next_row_group()?;
        write_column::<Int64Type, W>(&mut group, &timestamp, None)?;
        for texts in [channel, message, signal] {
            write_column::<ByteArrayType, W>(&mut group, &texts.values, None)?;
        }
        write_column::<DoubleType, W>(&mut group, &value, None)?;
        write_column::<ByteArrayType, W>(&mut group, &unit.values, None)?;
        for texts in [label, exact] {
            write_column::<ByteArrayType, W>(&mut group, &texts.values, Some(&texts.present))?;
        }
        group.close().map(drop)
    }
}

impl<W: Write + Send> Decoded for Parquet<W> {
    fn add(&mut self, record: &Record, message: Option<(usize, &Message)>) -> io::Result<()> {
        let Some((_, message)) = message else { return Ok(()) };
        let (columns, channel) = (&mut self.columns, record.channel.to_string());
        for Row { signal, value, label } in rows_of(record, message) {
            let is_rounded =
                !matches!(value, Value::Float(_)) && value.as_f64().abs() >= LARGEST_EXACT;
            columns.timestamp.push(record.time.as_micros());
            columns.channel.push(Some(&channel));
            columns.message.push(Some(&message.name));
            columns.signal.push(Some(&signal.name));
            columns.value.push(value.as_f64());
            columns.unit.push(Some(&signal.unit));
            columns.label.push(label);
            columns.exact.push(is_rounded.then(|| value.to_string()).as_deref());
        }
        if columns.value.len() >= GROUP_ROWS {
            self.write_group().map_err(io_error)?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        if !self.columns.value.is_empty() {
            self.write_group().map_err(io_error)?;
        }
        self.writer.into_inner().map_err(io_error)?.flush()
    }
}
