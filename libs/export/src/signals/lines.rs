//! A line for each frame. Whatever is the same in every line of a message is made once.

use std::io::{self, Write};

use rigd_base::text::{inert_json, printable};
use rigd_frames::Pdu;
use rigd_logfiles::{Channel, Record, candump};
use rigd_signals::{Message, Signal, Value};

use super::{KnownMessage, SignalWriter};

/// The text before a message's signals, and before and after each one's value.
struct Template {
    opening: String,
    signals: Vec<(String, String)>,
}

fn templates(
    messages: &[&Message],
    opening: impl Fn(&Message) -> String,
    around: impl Fn(&Signal) -> (String, String),
) -> Vec<Template> {
    let template = |message: &Message| Template {
        opening: opening(message),
        signals: message.signals.iter().map(&around).collect(),
    };
    messages.iter().copied().map(template).collect()
}

/// JSON's form of a number is the shortest that reads back the same, and the fastest to write.
fn write_number(line: &mut Vec<u8>, value: Value) {
    let written = match value {
        Value::Signed(number) => serde_json::to_writer(line, &number),
        Value::Unsigned(number) => serde_json::to_writer(line, &number),
        Value::Float(number) => serde_json::to_writer(line, &number),
    };
    written.expect("a number always serializes into memory");
}

pub struct Text(Vec<Template>);

impl Text {
    pub fn new(messages: &[&Message]) -> Self {
        let templates = templates(
            messages,
            |message| format!(" :: {}(", printable(&message.name)),
            |signal| {
                let space = if signal.unit.is_empty() { "" } else { " " };
                let unit = format!("{space}{}", printable(&signal.unit));
                (format!("{}: ", printable(&signal.name)), unit)
            },
        );
        Self(templates)
    }
}

impl SignalWriter for Text {
    fn add(
        &mut self,
        record: &Record,
        message: Option<KnownMessage<'_>>,
        line: &mut Vec<u8>,
    ) -> io::Result<()> {
        candump::write_time(line, record.time);
        match &record.channel {
            // Formatting the name would take a twentieth of the time of the whole line.
            Channel::Name(name) => line.extend_from_slice(name.as_bytes()),
            Channel::Number(number) => write!(line, "{number}")?,
        }
        line.push(b' ');
        candump::write_frame(line, &record.frame);
        if let Some((index, message, Pdu { data, .. })) = message {
            let template = &self.0[index];
            line.extend_from_slice(template.opening.as_bytes());
            let mut separator: &[u8] = b"";
            message.decode(data, |signal, value| {
                let (name, unit) = &template.signals[signal];
                line.extend_from_slice(std::mem::replace(&mut separator, b", "));
                line.extend_from_slice(name.as_bytes());
                match value {
                    Value::Float(number) if !number.is_finite() => {
                        line.extend(number.to_string().bytes())
                    }
                    _ => write_number(line, value),
                }
                match message.signals[signal].label(data) {
                    Some(label) => line.extend(format!(" \"{}\"", printable(label)).bytes()),
                    None => line.extend_from_slice(unit.as_bytes()),
                }
            });
            line.push(b')');
            if data.len() != message.len {
                write!(line, " [{} bytes, the DBC says {}]", data.len(), message.len)?;
            }
        }
        line.push(b'\n');
        Ok(())
    }
}

pub struct Json(Vec<Template>);

impl Json {
    pub fn new(messages: &[&Message]) -> Self {
        let quoted = |text: &str| inert_json(&serde_json::Value::from(text).to_string());
        let templates = templates(
            messages,
            |message| format!(",\"message\":{},\"signals\":{{", quoted(&message.name)),
            |signal| (format!("{}:", quoted(&signal.name)), String::new()),
        );
        Self(templates)
    }
}

impl SignalWriter for Json {
    fn add(
        &mut self,
        record: &Record,
        message: Option<KnownMessage<'_>>,
        line: &mut Vec<u8>,
    ) -> io::Result<()> {
        line.push(b'{');
        record.write_json_fields(line);
        if let Some((index, message, Pdu { data, .. })) = message {
            let template = &self.0[index];
            line.extend_from_slice(template.opening.as_bytes());
            let mut separator: &[u8] = b"";
            message.decode(data, |signal, value| {
                line.extend_from_slice(std::mem::replace(&mut separator, b","));
                line.extend_from_slice(template.signals[signal].0.as_bytes());
                write_number(line, value);
            });
            line.push(b'}');
            if data.len() != message.len {
                write!(line, ",\"expected_length\":{}", message.len)?;
            }
        }
        line.extend_from_slice(b"}\n");
        Ok(())
    }
}
