//! Counting a stretch of traffic: its ids and their bits, its signals, and its load.

mod compare;
mod id;
mod load;

use std::collections::BTreeMap;

use rigd_api::ops::{BusStats, IdStats, SignalStats};
use rigd_base::limits;
use rigd_frames::j1939::{self, Reassembler};
use rigd_frames::{Body, CanFrame, CanId, Event, FrameFormat, Name};
use rigd_judge::stretch::{Blind, Stretch};
use rigd_rigfile::RigFile;

pub use self::compare::differences;
use self::id::IdTally;
pub use self::load::Bitrates;
use self::load::Load;

/// All that was counted, with no list cut short.
#[derive(Default)]
pub struct Counted {
    pub buses: Vec<BusStats>,
    /// Each id, with its signals.
    pub ids: Vec<(IdStats, Vec<SignalStats>)>,
    /// How many frames had an id for which there was no more room. They count in the load.
    pub uncounted: u64,
}

struct BusTally<'a> {
    name: Name,
    blind: Blind,
    load: Load,
    ids: BTreeMap<CanId, IdTally<'a>>,
}

pub struct Counter<'a> {
    rig: &'a RigFile,
    stretch: Stretch,
    buses: Vec<BusTally<'a>>,
    transfers: Reassembler,
    ids: usize,
    uncounted: u64,
}

impl<'a> Counter<'a> {
    pub fn new(
        rig: &'a RigFile,
        buses: impl IntoIterator<Item = (Name, Option<Bitrates>)>,
        stretch: Stretch,
    ) -> Self {
        let tally = |(name, bitrates)| {
            let (blind, ids) = Default::default();
            BusTally { name, blind, load: Load::new(stretch, bitrates), ids }
        };
        let buses = buses.into_iter().map(tally).collect();
        Self { rig, stretch, buses, transfers: Reassembler::default(), ids: 0, uncounted: 0 }
    }

    /// A gap must be noted before the frames that came after it are shown.
    pub fn note_gap(&mut self, event: &Event) {
        let Body::Gap(gap) = &event.body else { return };
        for bus in self.buses.iter_mut().filter(|bus| event.concerns(&bus.name)) {
            bus.blind.note(gap);
        }
    }

    /// A long J1939 message counts under its own id, besides the frames that have carried it.
    pub fn see(&mut self, event: &Event, is_asked: &dyn Fn(&CanFrame) -> bool) {
        let whole = self.transfers.see(event).and_then(Result::ok);
        let Body::Can { frame, .. } = &event.body else { return };
        let is_within = (self.stretch.from.seq..self.stretch.to.seq).contains(&event.seq);
        let bus = self.buses.iter_mut().find(|bus| is_within && bus.name == event.resource);
        let Some(BusTally { name, blind, load, ids }) = bus else { return };
        let mut count = |id: CanId, data: Option<&[u8]>| {
            if let Some(tally) = ids.get_mut(&id) {
                tally.add(event, data, blind);
            } else if self.ids < limits::AUDIT_IDS {
                self.ids += 1;
                ids.entry(id).or_insert(IdTally::new(self.rig, name, id)).add(event, data, blind);
            } else {
                self.uncounted += 1;
            }
        };
        if let Some(whole) = whole.filter(|whole| is_asked(&frame.with_id(whole.id))) {
            count(whole.id, Some(whole.data));
        }
        if j1939::is_transport(frame.id()) && !is_asked(frame) {
            return;
        }
        load.add(event.time, frame);
        if frame.format() != FrameFormat::Error {
            count(frame.id(), event.pdu().map(|pdu| pdu.data));
        }
    }

    pub fn finish(self) -> Counted {
        let mut counted = Counted { uncounted: self.uncounted, ..Counted::default() };
        for BusTally { name, blind, load, ids } in self.buses {
            counted.ids.extend(ids.into_iter().map(|(id, tally)| tally.finish(&name, id)));
            counted.buses.push(load.finish(name, &blind));
        }
        counted
    }
}
