//! The rows of the trace that a page has in view.

use std::time::Duration;

use rigd_api::view::GapView;
use rigd_base::text::shortened;
use rigd_base::{Failure, limits};
use rigd_client::traffic::{Key, Row};
use rigd_frames::{Body, CanFrame, Event, FrameFormat, Name, Origin};
use rigd_signals::{Message, Signal, Value};
use serde::{Deserialize, Serialize};

use super::seen::Seen;

const MOST_ROWS: usize = 200;
/// No more signals fit on one line. The selected message has all of its own.
const SIGNALS_IN_A_ROW: usize = 8;

#[derive(Deserialize)]
pub struct Window {
    pub filter: String,
    /// While this holds, the page sees things as they were. Counting goes on behind it.
    pub paused: bool,
    /// Forget all, and load the DBCs again.
    pub restart: bool,
    ids: Rows,
    frames: Rows,
    /// The `key` of the row whose bits are wanted.
    selected: Option<String>,
}

#[derive(Deserialize)]
struct Rows {
    /// Without it, the last rows are meant.
    first: Option<usize>,
    count: usize,
}

#[derive(Serialize)]
pub struct Sight<'a> {
    frame_count: u64,
    error_frames: u64,
    unlisted: u64,
    gap_count: u64,
    /// These are the gaps that still last, and the latest that has ended.
    gaps: Vec<&'a GapView>,
    ids: Part<IdRow<'a>>,
    frames: Part<EventRow<'a>>,
    selected: Option<Bits<'a>>,
}

#[derive(Serialize)]
struct Part<T> {
    total: usize,
    first: usize,
    rows: Vec<T>,
}

#[derive(Serialize)]
struct Frame<'a> {
    key: String,
    bus: &'a Name,
    id: String,
    format: &'static str,
    data: String,
    message: Option<&'a str>,
    /// The address of its sender, if it is a J1939 message.
    source: Option<u8>,
    /// The length that the DBC gives, if the frame has another.
    expected_length: Option<usize>,
    signals: Vec<Reading<'a>>,
}

#[derive(Serialize)]
struct Reading<'a> {
    name: &'a str,
    /// This is text, since a script's numbers cannot hold every integer of 64 bits.
    value: String,
    label: Option<&'a str>,
    unit: &'a str,
    factor: f64,
}

#[derive(Serialize)]
struct IdRow<'a> {
    frame: Frame<'a>,
    count: u64,
    period: Option<f64>,
    age: f64,
    stale: bool,
    /// This says for each byte whether it has just changed.
    changing: Vec<bool>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum EventRow<'a> {
    Frame { timestamp: f64, origin: Origin, frame: Frame<'a> },
    Gap { gap: GapView },
}

#[derive(Serialize)]
struct Bits<'a> {
    row: IdRow<'a>,
    flips: &'a [u64],
    /// The bits of each signal that the latest frame holds.
    owners: Vec<(&'a str, Vec<u32>)>,
}

impl Window {
    pub fn check(&self) -> Result<(), Failure> {
        if self.filter.len() <= limits::SEARCH_BYTES {
            return Ok(());
        }
        let (filter, limit) = (shortened(&self.filter, 20), limits::SEARCH_BYTES);
        let summary = format!("the filter {filter:?} is longer than {limit} bytes");
        Err(Failure::invalid_argument(summary, "shorten it"))
    }

    pub fn onto<'a>(&self, seen: &'a Seen<'a>) -> Sight<'a> {
        let traffic = &seen.traffic;
        let passing = traffic.rows.iter().filter(|(key, row)| seen.passes(key, row.message));
        let ids = Vec::from_iter(passing);
        let is_selected = |(bus, key): &(Name, Key)| self.selected == Some(name_of(bus, *key));
        let selected = traffic.rows.iter().find(|(key, _)| is_selected(key));
        let ended = traffic.last_gap.iter().filter(|gap| gap.to.is_some());
        Sight {
            frame_count: traffic.frames,
            error_frames: traffic.error_frames,
            unlisted: traffic.unlisted,
            gap_count: traffic.gaps,
            gaps: traffic.outages.values().chain(ended).collect(),
            ids: self.ids.of(ids.len(), |index| {
                let ((bus, _), row) = ids[index];
                Some(IdRow::new(seen, bus, row, SIGNALS_IN_A_ROW))
            }),
            frames: self
                .frames
                .of(seen.listed.len(), |index| EventRow::new(seen, &seen.listed[index])),
            selected: selected.map(|((bus, _), row)| Bits::new(seen, bus, row)),
        }
    }
}

impl Rows {
    fn of<T>(&self, total: usize, row: impl Fn(usize) -> Option<T>) -> Part<T> {
        let count = self.count.min(MOST_ROWS).min(total);
        let first = self.first.unwrap_or(total).min(total - count);
        Part { total, first, rows: (first..first + count).filter_map(row).collect() }
    }
}

fn name_of(bus: &Name, key: Key) -> String {
    format!("{bus} {key}{}", if matches!(key, Key::Id { remote: true, .. }) { " R" } else { "" })
}

impl<'a> Frame<'a> {
    fn new(bus: &'a Name, frame: &CanFrame, message: Option<&'a Message>) -> Self {
        let (key, length) = (Key::of(frame), frame.data().len());
        let misfit =
            message.filter(|message| ![message.len, message.frame_len()].contains(&length));
        Self {
            key: name_of(bus, key),
            bus,
            id: frame.id().to_string(),
            format: match frame.format() {
                FrameFormat::Classic => "classic",
                FrameFormat::Remote => "remote",
                FrameFormat::Error => "error",
                FrameFormat::Fd { .. } => "fd",
            },
            data: hex::encode_upper(frame.data()),
            message: message.map(|message| message.name.as_str()),
            source: message.and_then(|message| message.source_of(frame.id())),
            expected_length: misfit.map(|message| message.len),
            signals: Vec::new(),
        }
    }

    /// Keeps the first signals, after bringing those to the front that the filter names.
    fn keep_signals(&mut self, most: usize, filter: &str) {
        if self.signals.len() > most {
            let words = || filter.split([' ', ',']).filter(|word| !word.is_empty());
            let is_named = |name: &str| words().any(|word| name.to_lowercase().contains(word));
            self.signals.sort_by_cached_key(|reading| !is_named(reading.name));
            self.signals.truncate(most);
        }
    }
}

impl<'a> Reading<'a> {
    fn new(signal: &'a Signal, value: Value, label: Option<&'a str>) -> Self {
        let Signal { name, unit, factor, .. } = signal;
        Self { name, value: value.to_string(), label, unit, factor: *factor }
    }
}

impl<'a> IdRow<'a> {
    fn new(seen: &Seen<'_>, bus: &'a Name, row: &Row<'a>, most_signals: usize) -> Self {
        let now = seen.traffic.now;
        let mut frame = Frame::new(bus, &row.frame, row.message);
        let signals = row.message.into_iter().flat_map(|message| &message.signals);
        for (signal, latest) in signals.zip(&row.values) {
            frame.signals.extend(latest.map(|(value, label)| Reading::new(signal, value, label)));
        }
        frame.keep_signals(most_signals, &seen.filter);
        Self {
            frame,
            count: row.count,
            period: row.cycle_time().as_ref().map(Duration::as_secs_f64),
            age: now.since(row.time).as_secs_f64(),
            stale: Key::of(&row.frame) != Key::Errors && row.is_stale(now),
            changing: (0..row.frame.data().len()).map(|byte| row.is_changing(byte, now)).collect(),
        }
    }
}

impl<'a> EventRow<'a> {
    fn new(seen: &Seen<'a>, event: &'a Event) -> Option<Self> {
        let (can, origin) = match &event.body {
            Body::Can { frame, origin } => (frame, *origin),
            Body::Gap(gap) => return Some(Self::Gap { gap: GapView::new(event, gap) }),
            _ => return None,
        };
        let message = seen.message_of(event);
        let mut frame = Frame::new(&event.resource, can, message);
        if let Some(message) = message {
            message.decode(can.data(), |index, value| {
                let signal = &message.signals[index];
                frame.signals.push(Reading::new(signal, value, signal.label(can.data())));
            });
        }
        frame.keep_signals(SIGNALS_IN_A_ROW, &seen.filter);
        Some(Self::Frame { timestamp: event.wall_time().as_secs_f64(), origin, frame })
    }
}

impl<'a> Bits<'a> {
    fn new(seen: &Seen<'_>, bus: &'a Name, row: &'a Row<'a>) -> Self {
        let mut owners = Vec::new();
        if let Some(message) = row.message {
            message.decode(row.frame.data(), |index, _| {
                let signal = &message.signals[index];
                owners.push((signal.name.as_str(), bits_of(signal).collect()));
            });
        }
        Self { row: IdRow::new(seen, bus, row, usize::MAX), flips: &row.flips, owners }
    }
}

/// Gives the bits as a DBC counts them. A big-endian signal goes down through each byte, and on at
/// the top of the next.
fn bits_of(signal: &Signal) -> impl Iterator<Item = u32> {
    let mirror = if signal.big_endian { 7 } else { 0 };
    let first = signal.start_bit ^ mirror;
    (first..first + signal.bit_length()).map(move |bit| bit ^ mirror)
}
