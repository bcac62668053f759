//! The events of a simulation.

use rigd_bench::lens::Lens;
use rigd_frames::{Body, Event, Gap, GapCause, MonoTime, Name, Origin, Seq, WallOffset};

#[derive(Default)]
pub struct Timeline {
    pub events: Vec<Event>,
    pub end: Seq,
    /// The gap that stands for the events that have been taken.
    not_kept: Option<Event>,
    /// This is nobody's recording, so a mutation can apply as events are added.
    lens: Option<Lens>,
    /// The rig's own frames from this position on have not been through the lens yet.
    unmutated_from: Option<Seq>,
}

const fn is_own_frame(event: &Event) -> bool {
    matches!(event.body, Body::Can { origin: Origin::Rig, .. })
}

impl Timeline {
    pub fn new(lens: Option<Lens>) -> Self {
        Self { lens, ..Self::default() }
    }

    pub fn add(&mut self, time: MonoTime, resource: &Name, body: Body) {
        let (wall_offset, resource) = (WallOffset::default(), resource.clone());
        let mut event = Event { seq: self.end, time, wall_offset, resource, body };
        let is_spared = self.unmutated_from.is_some() && is_own_frame(&event);
        if is_spared || self.lens.as_mut().is_none_or(|lens| lens.see(&mut event)) {
            self.end = event.end();
            self.events.push(event);
        }
    }

    /// A call that sends waits for its own frames, so the lens must leave those alone meanwhile.
    pub const fn spare_own_frames(&mut self) {
        self.unmutated_from = Some(self.end);
    }

    pub fn mutate_spared_frames(&mut self) {
        if let (Some(cursor), Some(lens)) = (self.unmutated_from.take(), &mut self.lens) {
            let first = self.events.partition_point(|event| event.seq < cursor);
            let is_hidden = |event: &mut Event| is_own_frame(event) && !lens.see(event);
            self.events.extract_if(first.., is_hidden).for_each(drop);
        }
    }

    /// The first of these events may begin before `cursor`.
    pub fn events_from(&self, cursor: Seq) -> &[Event] {
        // Each event takes at least one position, and most readers are close to the end.
        let most = self.end.0.saturating_sub(cursor.0).min(self.events.len() as u64) as usize;
        let latest = &self.events[self.events.len() - most..];
        &latest[latest.partition_point(|event| event.end() <= cursor)..]
    }

    /// The gap that a reader at `cursor` meets first, if events after that have been taken.
    pub fn gap_at(&self, cursor: Seq) -> Option<&Event> {
        self.not_kept.as_ref().filter(|gap| gap.seq >= cursor)
    }

    pub fn position_at(&self, time: MonoTime) -> Seq {
        let gap = self.not_kept.as_ref().filter(|gap| gap.time >= time);
        let first = self.events.get(self.events.partition_point(|event| event.time < time));
        gap.or(first).map_or(self.end, |event| event.seq)
    }

    pub fn take_all_but(&mut self, kept: usize) -> std::vec::Drain<'_, Event> {
        let count = self.events.len().saturating_sub(kept);
        if let Some(last) = self.events[..count].last() {
            let (from, to) = (MonoTime::default(), Some(last.time));
            self.not_kept = Some(Event {
                seq: Seq(last.end().0 - 1),
                time: last.time,
                wall_offset: last.wall_offset,
                resource: Name::rig(),
                body: Body::Gap(Gap { cause: GapCause::NotKept, from, to, lost: None }),
            });
        }
        self.events.drain(..count)
    }
}
