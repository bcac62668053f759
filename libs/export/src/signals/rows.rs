//! A row for each value, which keeps memory flat however many signals there are.

use std::io;

use rigd_api::ops::TableFormat;
use rigd_logfiles::Record;
use rigd_signals::{Message, Value};

use super::{KnownMessage, SignalWriter};
use crate::table::{self, Cell, Column, Kind, TableWriter};

const COLUMNS: [Column; 8] = [
    Column { name: "timestamp", kind: Kind::Time, optional: false },
    Column { name: "channel", kind: Kind::Text, optional: false },
    Column { name: "message", kind: Kind::Text, optional: false },
    Column { name: "signal", kind: Kind::Text, optional: false },
    Column { name: "value", kind: Kind::Number, optional: false },
    Column { name: "unit", kind: Kind::Text, optional: false },
    Column { name: "label", kind: Kind::Text, optional: true },
    Column { name: "exact", kind: Kind::Text, optional: true },
];
/// Above this a double does not hold every integer.
const LARGEST_EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// The sender's address, which tells apart the nodes that send one J1939 message.
const SOURCE: Column = Column { name: "source", kind: Kind::Text, optional: true };

pub struct Rows {
    writer: Box<dyn TableWriter>,
    has_exact: bool,
    column_count: usize,
}

impl Rows {
    pub fn new(format: TableFormat, messages: &[&Message]) -> Self {
        // CSV has every digit in `value` already.
        let has_exact = format == TableFormat::Parquet;
        let has_source = messages.iter().any(|message| message.j1939);
        let mut columns = Vec::from(COLUMNS);
        columns.truncate(COLUMNS.len() - usize::from(!has_exact));
        columns.extend(has_source.then_some(SOURCE));
        let writer = table::writer(format, "signals", &columns).expect("the columns are valid");
        Self { writer, has_exact, column_count: columns.len() }
    }
}

impl SignalWriter for Rows {
    fn add(
        &mut self,
        record: &Record,
        message: Option<KnownMessage<'_>>,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        let Some((_, message, pdu)) = message else { return Ok(()) };
        let channel = record.channel.to_string();
        let data = pdu.data;
        let source = message.source_of(pdu.id).map(|source| format!("{source:#04x}"));
        let mut values = Vec::with_capacity(message.signals.len());
        message.decode(data, |index, value| values.push((&message.signals[index], value)));
        for (signal, value) in values {
            let is_integer = !matches!(value, Value::Float(_));
            let is_rounded = is_integer && value.as_f64().abs() >= LARGEST_EXACT;
            let exact = is_rounded.then(|| value.to_string());
            let source = source.as_deref().map_or(Cell::Empty, Cell::Text);
            let exact = exact.as_deref().map_or(Cell::Empty, Cell::Text);
            let [eighth, ninth] =
                if self.has_exact { [exact, source] } else { [source, Cell::Empty] };
            let cells = [
                Cell::Timestamp(record.time),
                Cell::Text(&channel),
                Cell::Text(&message.name),
                Cell::Text(&signal.name),
                Cell::Signal(value),
                Cell::Text(&signal.unit),
                signal.label(data).map_or(Cell::Empty, Cell::Text),
                eighth,
                ninth,
            ];
            self.writer.add(&cells[..self.column_count])?;
        }
        self.writer.drain(out)
    }

    fn finish(self: Box<Self>, out: &mut Vec<u8>) -> io::Result<()> {
        self.writer.finish(out)
    }
}
