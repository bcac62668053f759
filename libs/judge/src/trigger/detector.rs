//! Judging a condition, event by event. It is told the time, and reads no clock.

use rigd_base::text::{printable, shortened};
use rigd_frames::{Body, Event, FrameFormat, MonoTime, Name, Origin, Seq, WallOffset};
use rigd_rigfile::condition::{Comparison, Condition};

use crate::quiet::Quiet;
use crate::search::Search;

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

pub enum Detector {
    Signal { comparison: Comparison, held: bool },
    Text { port: Name, search: Search, doubtful: Option<Firing> },
    ErrorFrame { bus: Option<Name> },
}

impl Detector {
    pub fn new(condition: Condition) -> Self {
        match condition {
            Condition::Signal(comparison) => Self::Signal { comparison, held: false },
            Condition::Text { port, pattern } => {
                Self::Text { port, search: Search::new(pattern), doubtful: None }
            }
            Condition::ErrorFrame { bus } => Self::ErrorFrame { bus },
        }
    }

    pub fn see(&mut self, event: &Event, firings: &mut Vec<Firing>) {
        firings.extend(self.advance(event.time));
        match (self, &event.body) {
            (Self::Signal { comparison, held }, Body::Can { .. })
                if event.resource == *comparison.bus() =>
            {
                let Some(pdu) = event.pdu() else { return };
                let Some(holds) = comparison.holds_in(pdu) else { return };
                if !std::mem::replace(held, holds) && holds {
                    firings.extend(comparison.describe(pdu).map(|on| Firing::at(event, &on)));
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
                let said = |text: Vec<u8>| {
                    Firing::at(event, &format!("{port} said {:?}", String::from_utf8_lossy(&text)))
                };
                let found = search.add(bytes);
                firings.extend(found.certain.map(said));
                *doubtful = found.doubtful.map(said);
            }
            // Bytes from the two sides of a gap do not make one match.
            (Self::Text { port, search, .. }, Body::Gap(_)) if event.concerns(port) => {
                search.use_up();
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
