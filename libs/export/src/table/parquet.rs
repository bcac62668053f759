//! Parquet, a group of rows at a time.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use parquet::basic::{Compression, ZstdLevel};
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::errors::Result;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::{Cell, Column, Kind, TableWriter};

/// A group of rows is held in memory until it has this many cells.
const GROUP_CELLS: usize = 1 << 20;

/// The values of one column in the present group. Only the list of the column's kind is used.
#[derive(Default)]
struct Values {
    /// Each row has 1 here if it has a value, and else 0.
    present: Vec<i16>,
    texts: Vec<ByteArray>,
    /// Equal texts share their bytes.
    known_texts: HashMap<String, ByteArray>,
    doubles: Vec<f64>,
    integers: Vec<i64>,
    flags: Vec<bool>,
}

impl Values {
    fn push(&mut self, cell: Cell<'_>) {
        self.present.push(i16::from(!matches!(cell, Cell::Empty)));
        match cell {
            Cell::Empty => {}
            Cell::Text(text) => self.push_text(text),
            Cell::Number(number) => self.doubles.push(number),
            Cell::Signal(value) => self.doubles.push(value.as_f64()),
            Cell::Count(count) => self.integers.push(count),
            Cell::Flag(flag) => self.flags.push(flag),
            Cell::Date(time) | Cell::Timestamp(time) => self.integers.push(time.as_micros()),
        }
    }

    fn push_text(&mut self, text: &str) {
        let shared = match self.known_texts.get(text) {
            Some(known) => known.clone(),
            None => self.known_texts.entry(text.to_owned()).or_insert(text.into()).clone(),
        };
        self.texts.push(shared);
    }

    fn write(&self, writer: &mut ColumnWriter<'_>, optional: bool) -> Result<usize> {
        let present = optional.then_some(&self.present[..]);
        match writer {
            ColumnWriter::ByteArrayColumnWriter(to) => to.write_batch(&self.texts, present, None),
            ColumnWriter::DoubleColumnWriter(to) => to.write_batch(&self.doubles, present, None),
            ColumnWriter::Int64ColumnWriter(to) => to.write_batch(&self.integers, present, None),
            ColumnWriter::BoolColumnWriter(to) => to.write_batch(&self.flags, present, None),
            _ => unreachable!("the schema has no other type"),
        }
    }
}

fn field_of(&Column { name, kind, optional }: &Column) -> String {
    let repetition = if optional { "optional" } else { "required" };
    match kind {
        Kind::Text => format!("{repetition} binary {name} (STRING);"),
        Kind::Number => format!("{repetition} double {name};"),
        Kind::Count => format!("{repetition} int64 {name};"),
        Kind::Flag => format!("{repetition} boolean {name};"),
        Kind::Time => format!("{repetition} int64 {name} (TIMESTAMP(MICROS, true));"),
    }
}

pub struct ParquetWriter {
    writer: SerializedFileWriter<Vec<u8>>,
    columns: Vec<(Column, Values)>,
    held_rows: usize,
}

impl ParquetWriter {
    pub fn new(name: &str, columns: &[Column]) -> Result<Self> {
        let fields: String = columns.iter().map(field_of).collect();
        let schema = parse_message_type(&format!("message {name} {{ {fields} }}"))?;
        let compression = Compression::ZSTD(ZstdLevel::default());
        let properties = WriterProperties::builder().set_compression(compression).build();
        Ok(Self {
            writer: SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties))?,
            columns: columns.iter().map(|&column| (column, Values::default())).collect(),
            held_rows: 0,
        })
    }

    fn write_group(&mut self) -> Result<()> {
        let mut group = self.writer.next_row_group()?;
        for (column, values) in &mut self.columns {
            let mut writer = group.next_column()?.expect("the schema has every column");
            std::mem::take(values).write(writer.untyped(), column.optional)?;
            writer.close()?;
        }
        self.held_rows = 0;
        group.close().map(drop)
    }
}

impl TableWriter for ParquetWriter {
    fn add(&mut self, row: &[Cell<'_>]) -> io::Result<()> {
        for ((_, values), &cell) in self.columns.iter_mut().zip(row) {
            values.push(cell);
        }
        self.held_rows += 1;
        if self.held_rows * self.columns.len() >= GROUP_CELLS {
            self.write_group()?;
        }
        Ok(())
    }

    fn drain(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        // The writer counts the file's offsets itself, so its output may be taken away.
        out.append(self.writer.inner_mut());
        Ok(())
    }

    fn finish(mut self: Box<Self>, out: &mut Vec<u8>) -> io::Result<()> {
        if self.held_rows > 0 {
            self.write_group()?;
        }
        out.append(&mut self.writer.into_inner()?);
        Ok(())
    }
}
