//! Taking some resources' events out of a stretch of the timeline, and keeping all the rest.
//!
//! A thinned block still stands for an unbroken range of positions. Each resource that was taken
//! out has a *marker*, a `not_kept` gap of its own, at the first position that it had. A marker also
//! fills the block's last position if that would be empty. So a hole inside a block is explained by
//! that block alone, and a hole between blocks means, as ever, that anything may be missing.

use std::collections::{BTreeMap, BTreeSet};

use rigd_frames::{Body, Event, Gap, GapCause, MonoTime, Name, Seq};

/// Blocks are joined up to this size, since little may be left of each.
const JOINED_EVENTS: usize = 8192;
const JOINED_BYTES: u64 = 512 << 10;

/// The resource with whose traffic `event` is taken out. The audit trail, steps of the clock and
/// outages have none, and always stay.
pub(crate) fn owner(event: &Event) -> Option<&Name> {
    let is_traffic = match &event.body {
        Body::Can { .. } | Body::Uart { .. } | Body::Doip { .. } | Body::Channel(_) => true,
        Body::Gap(gap) => gap.to.is_some() && !gap.cause.is_outage() && !event.resource.is_rig(),
        Body::Action(_) | Body::ClockStep { .. } | Body::Target(_) => false,
    };
    is_traffic.then_some(&event.resource)
}

pub(crate) fn is_marker(event: &Event) -> bool {
    matches!(&event.body, Body::Gap(gap) if gap.cause == GapCause::NotKept)
        && !event.resource.is_rig()
}

/// The time of which an event speaks.
fn span_of(event: &Event) -> (MonoTime, MonoTime) {
    match &event.body {
        Body::Gap(gap) => (gap.from, gap.to.unwrap_or(event.time)),
        _ => (event.time, event.time),
    }
}

fn marker(event: &Event, seq: Seq, (from, to): (MonoTime, MonoTime)) -> Event {
    let gap = Gap { cause: GapCause::NotKept, from, to: Some(to), lost: None };
    Event { seq, resource: event.resource.clone(), body: Body::Gap(gap), ..*event }
}

/// Turns blocks into fewer blocks that lack the traffic of some resources.
#[derive(Default)]
pub(crate) struct Thinner {
    dropped: BTreeSet<Name>,
    open: Vec<Event>,
    open_bytes: u64,
    /// Where each resource's marker is in `open`.
    markers: BTreeMap<Name, usize>,
    /// Up to when a resource is missing, so that its next marker can go on from there.
    missing_until: BTreeMap<Name, MonoTime>,
    /// The last event that was added, if it was taken out.
    dropped_last: Option<Event>,
    end: Seq,
}

impl Thinner {
    pub fn without(dropped: BTreeSet<Name>) -> Self {
        Self { dropped, ..Self::default() }
    }

    fn drops(&self, event: &Event) -> bool {
        is_marker(event) || owner(event).is_some_and(|name| self.dropped.contains(name))
    }

    /// Takes in a whole block, and returns an earlier one if that is now complete.
    pub fn add(&mut self, mut block: Vec<Event>) -> Option<Vec<Event>> {
        // A crash while segments are joined leaves some events in two of them.
        block.retain(|event| event.seq >= self.end);
        let start = block.first()?.seq;
        let kept = || block.iter().filter(|event| !self.drops(event));
        let (events, bytes) = (kept().count(), kept().map(bytes_of).sum::<u64>());
        let joins = start == self.end
            && self.open.len() + events <= JOINED_EVENTS
            && self.open_bytes + bytes <= JOINED_BYTES;
        let complete = if joins { None } else { self.finish() };
        self.open_bytes += bytes;
        for event in block {
            self.end = event.end();
            if self.drops(&event) {
                self.mark(&event);
                self.dropped_last = Some(event);
            } else {
                owner(&event).and_then(|name| self.missing_until.remove(name));
                self.dropped_last = None;
                self.open.push(event);
            }
        }
        complete
    }

    fn mark(&mut self, event: &Event) {
        let (from, to) = span_of(event);
        if let Some(&index) = self.markers.get(&event.resource) {
            if let Body::Gap(gap) = &mut self.open[index].body {
                (gap.from, gap.to) = (gap.from.min(from), gap.to.max(Some(to)));
            }
            return;
        }
        let from = self.missing_until.get(&event.resource).map_or(from, |&until| until.min(from));
        self.markers.insert(event.resource.clone(), self.open.len());
        self.open.push(marker(event, event.seq, (from, to)));
    }

    /// Returns the block that is being built, if there is one.
    pub fn finish(&mut self) -> Option<Vec<Event>> {
        for (name, index) in std::mem::take(&mut self.markers) {
            self.missing_until.insert(name, span_of(&self.open[index]).1);
        }
        if let Some(last) = self.dropped_last.take()
            && self.open.last().is_some_and(|kept| kept.end() < self.end)
        {
            self.open.push(marker(&last, Seq(self.end.0 - 1), span_of(&last)));
        }
        self.open_bytes = 0;
        self.open.shrink_to_fit();
        Some(std::mem::take(&mut self.open)).filter(|block| !block.is_empty())
    }
}

pub(crate) fn bytes_of(event: &Event) -> u64 {
    match &event.body {
        Body::Action(action) => action.arguments.len() as u64,
        body => body.positions(),
    }
}

/// Prepares a block for a reader that joins it at `cursor`, by repeating the markers that lie before
/// it in the first hole that the reader comes to. Returns `None` if the block will do as it is.
pub(crate) fn entered_at(block: &[Event], cursor: Seq) -> Option<Vec<Event>> {
    let first = block.partition_point(|event| event.end() <= cursor);
    let passed_until = block[..first].last()?.time;
    let still_missing = |event: &&Event| is_marker(event) && span_of(event).1 >= passed_until;
    let markers = Vec::from_iter(block[..first].iter().filter(still_missing));
    markers.first()?;
    let hole_before = |index: usize| block[index - 1].end().max(cursor)..block[index].seq;
    let index = (first..block.len()).find(|&index| !hole_before(index).is_empty())?;
    let (hole, time) = (hole_before(index), block[index - 1].time);
    // If the hole is too small for them all, the last ones share a position.
    let repeated = markers.into_iter().zip(hole.start.0..).map(|(marker, seq)| Event {
        seq: Seq(seq.min(hole.end.0 - 1)),
        time,
        ..marker.clone()
    });
    let (before, after) = block.split_at(index);
    Some(before.iter().cloned().chain(repeated).chain(after.iter().cloned()).collect())
}

#[cfg(test)]
mod tests {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

    use rigd_frames::{Origin, WallOffset};

    use super::*;

    fn names(names: &[&str]) -> BTreeSet<Name> {
        names.iter().map(|name| name.parse().unwrap()).collect()
    }

    /// Forty events of three ports, of up to three positions each.
    fn traffic(seed: u64) -> Vec<Event> {
        let mut seq = Seq::FIRST;
        let event = |index: i64| {
            let random = BuildHasherDefault::<DefaultHasher>::default().hash_one((seed, index));
            let bytes = vec![0; 1 + (random >> 8) as usize % 3];
            let event = Event {
                seq,
                time: MonoTime::from_micros(index),
                wall_offset: WallOffset::from_micros(0),
                resource: ["a", "b", "c"][random as usize % 3].parse().unwrap(),
                body: Body::Uart { bytes, origin: Origin::Device },
            };
            seq = event.end();
            event
        };
        (0..40).map(event).collect()
    }

    fn thinned(events: &[Event], block_events: usize, dropped: &str) -> Vec<Event> {
        let mut thinner = Thinner::without(names(&[dropped]));
        for block in events.chunks(block_events) {
            assert_eq!(thinner.add(block.to_vec()), None);
        }
        thinner.finish().unwrap()
    }

    #[test]
    fn from_any_cursor_a_gap_comes_no_later_than_the_hole_of_each_missing_event() {
        for seed in 0..200 {
            let whole = traffic(seed);
            let block = thinned(&thinned(&whole, 7, "a"), usize::MAX, "b");
            let end = whole[whole.len() - 1].end();
            assert_eq!((block[0].seq, block[block.len() - 1].end()), (Seq::FIRST, end));
            for cursor in (0..end.0).map(Seq) {
                let mut read = entered_at(&block, cursor).unwrap_or_else(|| block.clone());
                read.retain(|event| event.end() > cursor);
                let mut due = whole.iter().filter(|event| event.end() > cursor);
                let kept = read.iter().filter(|event| !is_marker(event));
                assert!(kept.clone().eq(due.clone().filter(|event| &*event.resource == "c")));
                let is_told = |lost: &Event| {
                    let next_kept = kept.clone().find(|event| event.seq > lost.seq);
                    read.iter().filter(|gap| gap.resource == lost.resource).any(|gap| {
                        let (from, to) = span_of(gap);
                        (from..=to).contains(&lost.time)
                            && next_kept.is_none_or(|kept| gap.seq < kept.seq)
                    })
                };
                assert!(due.all(|event| &*event.resource == "c" || is_told(event)), "{seed}");
            }
        }
    }

    #[test]
    fn a_hole_between_blocks_stays_between_blocks_and_repeats_are_left_out() {
        let whole = traffic(0);
        let mut thinner = Thinner::without(names(&["a"]));
        assert_eq!(thinner.add(whole[..10].to_vec()), None);
        assert_eq!(thinner.add(whole[5..10].to_vec()), None);
        let before = thinner.add(whole[20..].to_vec()).unwrap();
        assert_eq!(before, thinned(&whole[..10], 10, "a"));
        assert_eq!(thinner.finish().unwrap()[0].seq, whole[20].seq);
    }
}
