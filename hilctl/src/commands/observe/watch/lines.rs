//! The table, as lines of text. An id takes more lines for FD data and for signals.

use std::time::Duration;

use anstyle::{AnsiColor, Style};
use rigd_base::text::{printable, shortened};
use rigd_client::traffic::{Key, Row};
use rigd_frames::{MonoTime, Name};
use rigd_signals::Value;
use unicode_width::UnicodeWidthStr;

use super::text::{DIM, Line, PLAIN, RED, REVERSED};
use crate::output::BOLD;

const BYTES_PER_LINE: usize = 8;
const INDENT: &str = "    ";
/// Signals begin at multiples of this, so that they stay in place while their digits change.
const SIGNAL_COLUMN: usize = 25;
/// This is the room that a signal has for its value, at least.
const VALUE_WIDTH: usize = 8;
const LABEL_WIDTH: usize = 24;
/// A younger frame counts as just come.
const SHOWN_AGE: Duration = Duration::from_millis(500);
const CHANGING: Style = AnsiColor::Yellow.on_default().bold().underline();
const SIGNAL_NAME: Style = AnsiColor::Cyan.on_default();

pub struct Layout {
    pub width: usize,
    pub bus_width: usize,
    pub signals: bool,
}

fn inert(text: &str, limit: usize) -> String {
    shortened(&printable(text).replace('\t', " "), limit)
}

fn time(span: Duration) -> String {
    match span.as_secs_f64() {
        seconds @ ..0.9995 => format!("{:.1}ms", seconds * 1e3),
        seconds @ ..100.0 => format!("{seconds:.2}s"),
        seconds => format!("{seconds:.0}s"),
    }
}

/// Leaves out the digits that scaling in binary adds.
fn number(value: Value) -> String {
    match value {
        Value::Float(exact) => {
            Value::Float(format!("{exact:.9e}").parse().unwrap_or(exact)).to_string()
        }
        whole => whole.to_string(),
    }
}

impl Layout {
    fn columns(&self, [bus, id, count, cycle, age]: [&str; 5]) -> String {
        format!("{bus:<0$} {id:>8} {count:>8} {cycle:>7} {age:>7}  ", self.bus_width)
    }

    pub fn head(&self) -> Line {
        let columns = self.columns(["BUS", "ID", "COUNT", "CYCLE", "AGE"]);
        let headings = format!("{columns}{:<1$} MESSAGE", "DATA", 3 * BYTES_PER_LINE);
        Line::new(format!("{headings:<0$}", self.width), REVERSED)
    }

    pub fn rows(&self, (bus, key): &(Name, Key), row: &Row<'_>, now: MonoTime) -> Vec<Line> {
        let age = Some(now.since(row.time)).filter(|&age| age >= SHOWN_AGE);
        let [cycle, age] = [row.cycle_time(), age].map(|span| span.map(time).unwrap_or_default());
        let id = key.to_string();
        let count = row.count.to_string();
        let mut lines = vec![Line::new(self.columns([bus, &id, &count, &cycle, &age]), PLAIN)];
        let data = row.frame.data();
        for (index, byte) in data.iter().enumerate() {
            if index > 0 && index % BYTES_PER_LINE == 0 {
                lines.push(Line::new(self.columns([""; 5]), PLAIN));
            }
            let style = if row.is_changing(index, now) { CHANGING } else { PLAIN };
            lines[index / BYTES_PER_LINE].push(format!("{byte:02X}"), style);
            lines[index / BYTES_PER_LINE].push(" ", PLAIN);
        }
        let is_stale = *key != Key::Errors && row.is_stale(now);
        lines[0].push(" ".repeat(3 * BYTES_PER_LINE.saturating_sub(data.len()) + 1), PLAIN);
        if is_stale {
            lines[0].push("stale ", RED);
        }
        lines[0].push(description(*key, row), BOLD);
        if self.signals {
            lines.extend(self.signal_lines(row));
        }
        let style = match (key, is_stale) {
            (Key::Errors, _) => RED,
            (_, true) => DIM,
            (_, false) => PLAIN,
        };
        lines.iter_mut().for_each(|line| line.tint(style));
        lines
    }

    fn signal_lines(&self, row: &Row<'_>) -> Vec<Line> {
        let mut lines: Vec<Line> = Vec::new();
        let signals = row.message.iter().flat_map(|message| &message.signals);
        for (signal, latest) in signals.zip(&row.values) {
            let Some((value, label)) = *latest else { continue };
            let name = format!("{} ", inert(&signal.name, self.width / 2));
            let value = number(value);
            let unit = format!(" {}", inert(&signal.unit, 16));
            // Room for whichever label may come, lest the rows below jump.
            let labels = signal.choices.iter().map(|(_, label)| label.len().min(LABEL_WIDTH) + 4);
            let widest = name.width() + VALUE_WIDTH + labels.fold(unit.width(), usize::max);
            let suffix = label.map_or(unit, |label| format!(" \"{}\"", inert(label, LABEL_WIDTH)));
            let used = name.width() + value.width() + suffix.width();
            let needed = used.max(widest);
            let padding = (needed + 1).next_multiple_of(SIGNAL_COLUMN) - used;
            if lines.last().is_none_or(|line| line.width() + needed > self.width) {
                lines.push(Line::new(INDENT, PLAIN));
            }
            let line = lines.last_mut().expect("one was just added");
            line.push(name, SIGNAL_NAME);
            line.push(format!("{value}{suffix}{:padding$}", ""), PLAIN);
        }
        lines
    }
}

fn description(key: Key, row: &Row<'_>) -> String {
    match (key, row.message) {
        (Key::Errors, _) => format!("class {:#x}", row.frame.id().number()),
        (Key::Id { remote: true, .. }, _) => format!("remote, DLC {}", row.frame.dlc()),
        (_, Some(message)) if message.len != row.frame.data().len() => {
            format!("{} [the DBC says {} bytes]", inert(&message.name, 64), message.len)
        }
        (_, Some(message)) => inert(&message.name, 64),
        (_, None) => String::new(),
    }
}
