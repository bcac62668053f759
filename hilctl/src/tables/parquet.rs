//! Parquet, a group of rows at a time.

use std::io::{self, Write};
use std::sync::Arc;

use parquet::basic::{Compression, ZstdLevel};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;
use serde_json::Value;

use super::{Column, Kind, Table, micros_of, text_of};

/// What is held in memory.
const GROUP_ROWS: usize = 1 << 14;

pub fn file_writer<W: Write + Send>(schema: &str, out: W) -> io::Result<SerializedFileWriter<W>> {
    let schema = Arc::new(parse_message_type(schema).map_err(io_error)?);
    let properties =
        WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default()));
    SerializedFileWriter::new(out, schema, Arc::new(properties.build())).map_err(io_error)
}

pub fn write_column<T: DataType, W: Write + Send>(
    group: &mut SerializedRowGroupWriter<'_, W>,
    values: &[T::T],
    present: Option<&[i16]>,
) -> Result<()> {
    let mut column = group.next_column()?.expect("the schema has every column that is written");
    column.typed::<T>().write_batch(values, present, None)?;
    column.close()
}

/// Keeps the kind of an I/O error, so that a closed pipe can be told from a full disk.
pub fn io_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(inner) => {
            inner.downcast().map_or_else(io::Error::other, |error| *error)
        }
        other => io::Error::other(other),
    }
}

pub(super) struct Rows<W: Write + Send> {
    columns: &'static [Column],
    writer: SerializedFileWriter<W>,
    /// The values of each column.
    held: Vec<Vec<Option<Value>>>,
}

impl<W: Write + Send> Rows<W> {
    pub fn new(columns: &'static [Column], out: W) -> io::Result<Self> {
        let field = |Column { name, kind, .. }: &Column| match kind {
            Kind::Text => format!("optional binary {name} (STRING);"),
            Kind::Number => format!("optional double {name};"),
            Kind::Count => format!("optional int64 {name};"),
            Kind::Flag => format!("optional boolean {name};"),
            Kind::Time => format!("optional int64 {name} (TIMESTAMP(MICROS, true));"),
        };
        let schema = format!("message rows {{ {} }}", String::from_iter(columns.iter().map(field)));
        Ok(Self {
            columns,
            writer: file_writer(&schema, out)?,
            held: vec![Vec::new(); columns.len()],
        })
    }

    fn write_group(&mut self) -> Result<()> {
        let mut group = self.writer.next_row_group()?;
        let text = |value: &Value| Some(ByteArray::from(text_of(value).into_bytes()));
        for (column, held) in self.columns.iter().zip(&mut self.held) {
            let (group, held) = (&mut group, &std::mem::take(held)[..]);
            match column.kind {
                Kind::Text => write_optional::<ByteArrayType, W>(group, held, text),
                Kind::Number => write_optional::<DoubleType, W>(group, held, Value::as_f64),
                Kind::Count => write_optional::<Int64Type, W>(group, held, Value::as_i64),
                Kind::Flag => write_optional::<BoolType, W>(group, held, Value::as_bool),
                Kind::Time => write_optional::<Int64Type, W>(group, held, micros_of),
            }?;
        }
        group.close().map(drop)
    }
}

fn write_optional<T: DataType, W: Write + Send>(
    group: &mut SerializedRowGroupWriter<'_, W>,
    held: &[Option<Value>],
    typed: impl Fn(&Value) -> Option<T::T>,
) -> Result<()> {
    let values = Vec::from_iter(held.iter().map(|value| value.as_ref().and_then(&typed)));
    let present = Vec::from_iter(values.iter().map(|value| i16::from(value.is_some())));
    write_column::<T, W>(group, &Vec::from_iter(values.into_iter().flatten()), Some(&present))
}

impl<W: Write + Send> Table for Rows<W> {
    fn add(&mut self, row: &Value) -> io::Result<()> {
        for (column, held) in self.columns.iter().zip(&mut self.held) {
            held.push(column.of(row).cloned());
        }
        if self.held[0].len() == GROUP_ROWS { self.write_group().map_err(io_error) } else { Ok(()) }
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        if !self.held[0].is_empty() {
            self.write_group().map_err(io_error)?;
        }
        self.writer.into_inner().map_err(io_error)?.flush()
    }
}
