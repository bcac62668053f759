//! The table, as lines of text. An id takes more lines for FD data and for signals.

use std::time::Duration;

use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use rigd_base::text::{printable, shortened};
use rigd_frames::{MonoTime, Name};
use rigd_signals::Value;

use super::traffic::{Key, Row};

const BYTES_PER_LINE: usize = 8;
const INDENT: &str = "    ";
/// Signals begin at multiples of this, so that they stay in place while their digits change.
const SIGNAL_COLUMN: usize = 25;
/// The room that a signal has for its value, at least.
const VALUE_WIDTH: usize = 8;
const LABEL_WIDTH: usize = 24;
/// A younger frame counts as just come.
const SHOWN_AGE: Duration = Duration::from_millis(500);
const CHANGING: Style = Style::new().yellow().bold().underlined();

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

fn id_of(key: Key) -> String {
    match key {
        Key::Errors => "error".to_owned(),
        Key::Id { id, .. } => id.to_string(),
    }
}

/// Without the digits that scaling in binary adds.
fn number(value: Value) -> String {
    match value {
        Value::Float(exact) => {
            Value::Float(format!("{exact:.9e}").parse().unwrap_or(exact)).to_string()
        }
        whole => whole.to_string(),
    }
}

/// Whether each of `words`, which are in lower case, is in the bus, the id or a name.
pub fn matches(words: &str, (bus, key): &(Name, Key), row: &Row<'_>) -> bool {
    let names = row.message.iter().flat_map(|message| {
        message.signals.iter().map(|signal| &signal.name).chain([&message.name])
    });
    words.split_whitespace().all(|word| {
        let place = format!("{bus} 0x{}", id_of(*key));
        let has_word = |text: &String| text.to_lowercase().contains(word);
        has_word(&place) || names.clone().any(has_word)
    })
}

impl Layout {
    fn columns(&self, [bus, id, count, cycle, age]: [&str; 5]) -> String {
        format!("{bus:<0$} {id:>8} {count:>8} {cycle:>7} {age:>7}  ", self.bus_width)
    }

    pub fn head(&self) -> Line<'static> {
        let columns = self.columns(["BUS", "ID", "COUNT", "CYCLE", "AGE"]);
        Line::from(format!("{columns}{:<1$} MESSAGE", "DATA", 3 * BYTES_PER_LINE)).reversed()
    }

    pub fn rows(
        &self,
        (bus, key): &(Name, Key),
        row: &Row<'_>,
        now: MonoTime,
    ) -> Vec<Line<'static>> {
        let age = Some(now.since(row.time)).filter(|&age| age >= SHOWN_AGE);
        let [cycle, age] = [row.cycle_time(), age].map(|it| it.map(time).unwrap_or_default());
        let (id, count) = (id_of(*key), row.count.to_string());
        let mut lines = vec![Line::from(self.columns([bus, &id, &count, &cycle, &age]))];
        let data = row.frame.data();
        for (index, byte) in data.iter().enumerate() {
            if index > 0 && index % BYTES_PER_LINE == 0 {
                lines.push(self.columns([""; 5]).into());
            }
            let style = if row.is_changing(index, now) { CHANGING } else { Style::new() };
            let byte = Span::styled(format!("{byte:02X}"), style);
            lines[index / BYTES_PER_LINE].extend([byte, " ".into()]);
        }
        let is_stale = *key != Key::Errors && row.is_stale(now);
        lines[0].push_span(" ".repeat(3 * BYTES_PER_LINE.saturating_sub(data.len()) + 1));
        lines[0].extend(is_stale.then(|| "stale ".red()));
        lines[0].push_span(description(*key, row).bold());
        if self.signals {
            lines.extend(self.signal_lines(row));
        }
        let style = match key {
            Key::Errors => Style::new().red(),
            _ if is_stale => Style::new().dim(),
            _ => Style::new(),
        };
        lines.into_iter().map(|line| line.style(style)).collect()
    }

    fn signal_lines(&self, row: &Row<'_>) -> Vec<Line<'static>> {
        let mut lines: Vec<Line<'_>> = Vec::new();
        let signals = row.message.iter().flat_map(|message| &message.signals);
        for (signal, latest) in signals.zip(&row.values) {
            let Some((value, label)) = *latest else { continue };
            let name = format!("{} ", inert(&signal.name, self.width / 2)).cyan();
            let value = Span::from(number(value));
            let unit = Span::from(format!(" {}", inert(&signal.unit, 16)));
            // Room for whichever label may come, lest the rows below jump.
            let labels = signal.choices.iter().map(|(_, label)| label.len().min(LABEL_WIDTH) + 4);
            let widest = name.width() + VALUE_WIDTH + labels.fold(unit.width(), usize::max);
            let suffix =
                label.map_or(unit, |label| format!(" \"{}\"", inert(label, LABEL_WIDTH)).into());
            let used = name.width() + value.width() + suffix.width();
            let needed = used.max(widest);
            let padding = (needed + 1).next_multiple_of(SIGNAL_COLUMN) - used;
            let spans = [name, value, suffix, " ".repeat(padding).into()];
            match lines.last_mut().filter(|line| line.width() + needed <= self.width) {
                Some(line) => line.extend(spans),
                None => lines.push([INDENT.into()].into_iter().chain(spans).collect()),
            }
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
