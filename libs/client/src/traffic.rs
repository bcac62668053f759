//! What is known of each id on the buses, for the live tables of the terminal and the page.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::time::Duration;

use rigd_api::view::GapView;
use rigd_frames::{Body, CanFrame, CanId, Event, FrameFormat, Gap, MonoTime, Name};
use rigd_signals::catalog::Catalog;
use rigd_signals::{Message, Value};

/// Frames of further ids are only counted.
pub const MOST_IDS: usize = 4096;
/// The cycle time is the median of this many intervals, so that one pause does not change it.
const INTERVALS: usize = 9;
/// An id is stale once it has missed this many cycles,
const STALE_CYCLES: u32 = 3;
/// and has been silent for longer than frames take to get here.
const STALE_AT_LEAST: Duration = Duration::from_millis(500);
/// This is how long a byte stays marked after a change.
const FRESH: Duration = Duration::from_secs(1);

/// Each key has a row. Error frames, whose id is a class, share the first of their bus.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Errors,
    Id { id: CanId, remote: bool },
}

impl Key {
    pub fn of(frame: &CanFrame) -> Self {
        match frame.format() {
            FrameFormat::Error => Self::Errors,
            format => Self::Id { id: frame.id(), remote: format == FrameFormat::Remote },
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Errors => f.write_str("error"),
            Self::Id { id, .. } => id.fmt(f),
        }
    }
}

/// Says whether each of `words`, which are in lower case, is in the bus, the id or a name.
pub fn matches(words: &str, (bus, key): &(Name, Key), message: Option<&Message>) -> bool {
    let names = message.iter().flat_map(|message| {
        message.signals.iter().map(|signal| &signal.name).chain([&message.name])
    });
    words.split_whitespace().all(|word| {
        let has_word = |text: &String| text.to_lowercase().contains(word);
        has_word(&format!("{bus} 0x{key}")) || names.clone().any(has_word)
    })
}

#[derive(Clone)]
pub struct Row<'a> {
    pub frame: CanFrame,
    pub count: u64,
    pub time: MonoTime,
    pub message: Option<&'a Message>,
    /// This is the latest of each signal, with its label. A multiplexed one may be from an earlier
    /// frame.
    pub values: Vec<Option<(Value, Option<&'a str>)>>,
    /// This counts how often each bit has changed, at eight times its byte plus its bit.
    pub flips: Vec<u64>,
    intervals: VecDeque<Duration>,
    changed: [MonoTime; CanFrame::MAX_LEN],
}

impl<'a> Row<'a> {
    fn new(frame: &CanFrame, message: Option<&'a Message>) -> Self {
        Self {
            frame: *frame,
            count: 0,
            time: MonoTime::MIN,
            message,
            values: vec![None; message.map_or(0, |message| message.signals.len())],
            flips: Vec::new(),
            intervals: VecDeque::new(),
            changed: [MonoTime::MIN; CanFrame::MAX_LEN],
        }
    }

    fn add(&mut self, time: MonoTime, frame: &CanFrame) {
        if self.count > 0 {
            self.intervals.truncate(INTERVALS - 1);
            self.intervals.push_front(time.since(self.time));
        }
        let data = frame.data();
        self.flips.resize(self.flips.len().max(8 * data.len()), 0);
        for (index, byte) in data.iter().enumerate() {
            let before = self.frame.data().get(index);
            if before != Some(byte) {
                self.changed[index] = time;
                let flipped = before.map_or(0, |before| before ^ byte);
                (0..8).for_each(|bit| self.flips[8 * index + bit] += u64::from(flipped >> bit & 1));
            }
        }
        if let Some(message) = self.message {
            // A value that a short frame has cut off is not kept as if it were current.
            if data.len() < self.frame.data().len() {
                self.values.fill(None);
            }
            message.decode(data, |index, value| {
                self.values[index] = Some((value, message.signals[index].label(data)));
            });
        }
        (self.frame, self.time, self.count) = (*frame, time, self.count + 1);
    }

    pub fn cycle_time(&self) -> Option<Duration> {
        let mut intervals = Vec::from(self.intervals.clone());
        intervals.sort();
        intervals.get(intervals.len() / 2).copied()
    }

    pub fn is_stale(&self, now: MonoTime) -> bool {
        // Two frames in a row make no cycle.
        let measured = self.cycle_time().filter(|_| self.intervals.len() > 2);
        let cycle = measured.or(self.message.and_then(|message| message.cycle_time));
        let limit = cycle.map(|cycle| cycle.saturating_mul(STALE_CYCLES).max(STALE_AT_LEAST));
        limit.is_some_and(|limit| now.since(self.time) > limit)
    }

    pub fn is_changing(&self, byte: usize, now: MonoTime) -> bool {
        now.since(self.changed[byte]) < FRESH
    }
}

#[derive(Clone)]
pub struct Traffic<'a> {
    catalog: &'a Catalog,
    /// This is the present on the bench's clock.
    pub now: MonoTime,
    pub rows: BTreeMap<(Name, Key), Row<'a>>,
    pub frames: u64,
    pub error_frames: u64,
    /// This counts the frames of ids past [`MOST_IDS`].
    pub unlisted: u64,
    pub gaps: u64,
    pub last_gap: Option<GapView>,
    /// These are the gaps that still last, by resource.
    pub outages: BTreeMap<Name, GapView>,
}

impl<'a> Traffic<'a> {
    pub const fn new(catalog: &'a Catalog) -> Self {
        Self {
            catalog,
            now: MonoTime::from_micros(0),
            rows: BTreeMap::new(),
            frames: 0,
            error_frames: 0,
            unlisted: 0,
            gaps: 0,
            last_gap: None,
            outages: BTreeMap::new(),
        }
    }

    /// Forgets all but the gaps.
    pub fn clear(&mut self) {
        self.rows.clear();
        (self.frames, self.error_frames, self.unlisted) = (0, 0, 0);
    }

    pub fn add(&mut self, event: &Event) {
        match &event.body {
            Body::Can { frame, .. } => self.add_frame(event, frame),
            Body::Gap(gap) => self.add_gap(event, gap),
            _ => {}
        }
    }

    fn add_frame(&mut self, event: &Event, frame: &CanFrame) {
        let key = Key::of(frame);
        self.frames += 1;
        self.error_frames += u64::from(key == Key::Errors);
        let has_room = self.rows.len() < MOST_IDS || key == Key::Errors;
        let key = (event.resource.clone(), key);
        if !has_room && !self.rows.contains_key(&key) {
            self.unlisted += 1;
            return;
        }
        let message = || self.catalog.of(&event.resource)?.message_of(event.pdu()?);
        self.rows.entry(key).or_insert_with(|| Row::new(frame, message())).add(event.time, frame);
    }

    fn add_gap(&mut self, event: &Event, gap: &Gap) {
        let view = GapView::new(event, gap);
        let was_known = match gap.to {
            None => self.outages.insert(event.resource.clone(), view.clone()).is_some(),
            Some(_) => gap.cause.is_outage() && self.outages.remove(&event.resource).is_some(),
        };
        self.gaps += u64::from(!was_known);
        self.last_gap = Some(view);
    }
}
