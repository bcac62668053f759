//! Judging a condition, event by event. It is told the time, and reads no clock.

use std::collections::BTreeSet;

use rigd_base::pattern::{Match, Search};
use rigd_base::text::{printable, shortened};
use rigd_frames::{Body, Event, FrameFormat, MonoTime, Name, Origin, Seq, WallOffset};
use rigd_rigfile::condition::{Comparison, Condition};
use rigd_signals::Value;
use rigd_signals::reader::{MessageReader, Received, Sample};

use crate::quiet::Quiet;

const SHOWN_CHARACTERS: usize = 200;

/// The event at which a condition became true.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Firing {
    pub seq: Seq,
    pub time: MonoTime,
    pub wall_offset: WallOffset,
    /// What met the condition, safe to print.
    pub on: String,
}

impl Firing {
    fn at(event: &Event, on: &str) -> Self {
        let on = printable(&shortened(on, SHOWN_CHARACTERS));
        Self { seq: event.seq, time: event.time, wall_offset: event.wall_offset, on }
    }
}

/// Whether it is the rig, and its J1939 address.
type Sender = (bool, Option<u8>);

/// Says what the signal was, as in `BrakeStatus.Pressure was 75.4 bar on can0`.
fn describe(reader: &MessageReader, value: Value, (is_own, source): Sender) -> Option<String> {
    let (message, signal) = (&reader.message().name, reader.signal()?);
    let mut amount = format!("{} {}", signal.as_meant(value), signal.unit).trim_end().to_owned();
    amount.extend(signal.label_of(value).map(|label| format!(" ({label})")));
    let mut words = format!("{message}.{} was {amount} on {}", signal.name, reader.bus());
    words.extend(source.map(|source| format!(", from {source:#04x}")));
    words.extend(is_own.then_some(", in a frame that the rig itself sent"));
    Some(words)
}

pub enum Detector {
    /// `held` has the senders in whose latest valid frame the comparison was true.
    Signal {
        comparison: Box<Comparison>,
        held: BTreeSet<Sender>,
    },
    Text {
        port: Name,
        search: Box<Search>,
        doubtful: Option<Firing>,
    },
    ErrorFrame {
        bus: Option<Name>,
    },
}

impl Detector {
    pub fn new(condition: Condition) -> Self {
        match condition {
            Condition::Signal(comparison) => Self::Signal { comparison, held: BTreeSet::new() },
            Condition::Text { port, pattern } => {
                Self::Text { port, search: Box::new(Search::new(pattern)), doubtful: None }
            }
            Condition::ErrorFrame { bus } => Self::ErrorFrame { bus },
        }
    }

    pub fn see(&mut self, event: &Event, firings: &mut Vec<Firing>) {
        firings.extend(self.advance(event.time));
        match (self, &event.body) {
            (Self::Signal { comparison, held }, _) => {
                let Some(Received::Sample(sample)) = comparison.reader.read(event) else { return };
                let Sample { value: Some(value), flaw: None, id, is_own, .. } = sample else {
                    return;
                };
                let sender = (is_own, comparison.reader.message().source_of(id));
                if !comparison.holds_for(value) {
                    held.remove(&sender);
                } else if held.insert(sender) {
                    let on = describe(&comparison.reader, value, sender);
                    firings.extend(on.map(|on| Firing::at(event, &on)));
                }
            }
            (Self::ErrorFrame { bus }, Body::Can { frame, .. })
                if frame.format() == FrameFormat::Error
                    && bus.as_ref().is_none_or(|bus| *bus == event.resource) =>
            {
                let class = frame.id().number();
                let on = format!("an error frame of class {class:#x} on {}", event.resource);
                firings.push(Firing::at(event, &on));
            }
            (Self::Text { port, search, doubtful }, Body::Uart { bytes, origin })
                if event.resource == *port && *origin == Origin::Device =>
            {
                let said = |Match { text, .. }| {
                    Firing::at(event, &format!("{port} said {:?}", String::from_utf8_lossy(&text)))
                };
                // One read fires once, however many matches it has.
                let (mut found, mut first) = (search.add(bytes), None);
                while let Some(certain) = found.take_if(|found| !found.is_doubtful) {
                    first.get_or_insert(certain);
                    found = search.next_match();
                }
                firings.extend(first.map(said));
                *doubtful = found.map(said);
            }
            // Bytes from the two sides of a gap do not make one match.
            (Self::Text { port, search, .. }, Body::Gap(_)) if event.concerns(port) => {
                search.note_gap();
            }
            _ => {}
        }
    }

    /// Tells that every event before `now` has been seen.
    pub fn advance(&mut self, now: MonoTime) -> Option<Firing> {
        let Self::Text { search, doubtful, .. } = self else { return None };
        doubtful
            .take_if(|firing| Quiet::after(firing.time).due() <= now)
            .inspect(|_| search.use_up())
    }
}
