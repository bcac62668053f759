//! A row for each value, which keeps memory flat however many signals there are, and CSV of them.

use std::io::{self, Write};

use rigd_logfiles::Record;
use rigd_signals::{Message, Signal, Value};

use super::Decoded;
use crate::tables::csv::{as_text, io_error};

pub struct Row<'a> {
    pub signal: &'a Signal,
    pub value: Value,
    pub label: Option<&'a str>,
}

pub fn rows_of<'a>(record: &Record, message: &'a Message) -> Vec<Row<'a>> {
    let (mut rows, data) = (Vec::with_capacity(message.signals.len()), record.frame.data());
    message.decode(data, |index, value| {
        let signal = &message.signals[index];
        rows.push(Row { signal, value, label: signal.label(data) });
    });
    rows
}

pub struct Csv<W: Write>(csv::Writer<W>);

impl<W: Write> Csv<W> {
    pub fn new(out: W) -> io::Result<Self> {
        let mut writer = csv::Writer::from_writer(out);
        writer.write_record([
            "timestamp",
            "channel",
            "message",
            "signal",
            "value",
            "unit",
            "label",
        ])?;
        Ok(Self(writer))
    }
}

impl<W: Write> Decoded for Csv<W> {
    fn add(&mut self, record: &Record, message: Option<(usize, &Message)>) -> io::Result<()> {
        let Some((_, message)) = message else { return Ok(()) };
        let (time, channel) = (record.time.to_string(), record.channel.to_string());
        let (channel, name) = (as_text(&channel), as_text(&message.name));
        for Row { signal, value, label } in rows_of(record, message) {
            // A spreadsheet has no infinity, and would take -inf for a formula.
            let value = if value.as_f64().is_finite() {
                value.to_string()
            } else {
                as_text(&value.to_string()).into()
            };
            let [signal, unit, label] =
                [&signal.name, &signal.unit, label.unwrap_or_default()].map(as_text);
            self.0
                .write_record([&*time, &channel, &name, &signal, &value, &unit, &label])
                .map_err(io_error)?;
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.0.flush()
    }
}
