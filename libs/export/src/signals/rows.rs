//! A row for each value, which keeps memory flat however many signals there are.

use std::io;

use rigd_api::ops::TableFormat;
use rigd_logfiles::Record;
use rigd_signals::Value;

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

pub struct Rows(Box<dyn TableWriter>);

impl Rows {
    pub fn new(format: TableFormat) -> Self {
        let columns = match format {
            TableFormat::Parquet => &COLUMNS[..],
            // CSV has every digit in `value` already.
            TableFormat::Csv => &COLUMNS[..COLUMNS.len() - 1],
        };
        Self(table::writer(format, "signals", columns).expect("the columns are valid"))
    }
}

impl SignalWriter for Rows {
    fn add(
        &mut self,
        record: &Record,
        message: Option<KnownMessage<'_>>,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        let Some((_, message)) = message else { return Ok(()) };
        let channel = record.channel.to_string();
        let data = record.frame.data();
        let mut values = Vec::with_capacity(message.signals.len());
        message.decode(data, |index, value| values.push((&message.signals[index], value)));
        for (signal, value) in values {
            let is_integer = !matches!(value, Value::Float(_));
            let is_rounded = is_integer && value.as_f64().abs() >= LARGEST_EXACT;
            let exact = is_rounded.then(|| value.to_string());
            self.0.add(&[
                Cell::Timestamp(record.time),
                Cell::Text(&channel),
                Cell::Text(&message.name),
                Cell::Text(&signal.name),
                Cell::Signal(value),
                Cell::Text(&signal.unit),
                signal.label(data).map_or(Cell::Empty, Cell::Text),
                exact.as_deref().map_or(Cell::Empty, Cell::Text),
            ])?;
        }
        self.0.drain(out)
    }

    fn finish(self: Box<Self>, out: &mut Vec<u8>) -> io::Result<()> {
        self.0.finish(out)
    }
}
