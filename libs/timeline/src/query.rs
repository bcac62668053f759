//! What a reader is asked for, and what it looks through.

use std::time::Duration;

use rigd_frames::{Body, Event, GapCause, MonoTime, Name, Selection, Seq};

/// Where a reader starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StartAt {
    Now,
    Cursor(Seq),
    /// The reader starts at the first event at or after this time.
    Time(MonoTime),
    /// As [`Self::Time`], for the time that is so long before now.
    Ago(Duration),
    /// The reader gives all since the timeline was started, but for the gap that ended then.
    Started,
}

/// The events that a reader gives. Its end is given with each read, because a live timeline grows.
#[derive(Clone, Debug)]
pub struct Query {
    pub(crate) start: StartAt,
    pub(crate) present: Seq,
    pub(crate) selection: Selection,
    pub(crate) accounts_for_all_time: bool,
}

impl Query {
    /// `present` is the position that stands for now. A start by time is never later than it.
    pub fn new(start: StartAt, present: Seq) -> Self {
        Self { start, present, selection: Selection::all(), accounts_for_all_time: false }
    }

    /// A start by time that lies before the recording began then gives a gap, which shares its
    /// position with the first event. So this is for whoever judges, and not for a copy.
    #[must_use]
    pub fn accounting_for_all_time(self) -> Self {
        Self { accounts_for_all_time: true, ..self }
    }

    /// Selects the events of these resources, and those of the whole rig, such as its gaps.
    #[must_use]
    pub fn of(self, resources: &[Name]) -> Self {
        self.selecting(Selection::of(resources))
    }

    #[must_use]
    pub fn selecting(self, selection: Selection) -> Self {
        Self { selection, ..self }
    }

    pub fn selects(&self, event: &Event) -> bool {
        let is_downtime = self.start == StartAt::Started
            && matches!(&event.body, Body::Gap(gap) if gap.cause == GapCause::DaemonDown);
        !is_downtime && self.selection.selects(event)
    }

    /// `is_selected` says that the events are known to be in the selection.
    pub(crate) fn selects_all(&self, events: &[Event], is_selected: bool) -> bool {
        let is_plain = (is_selected || self.selection.is_all()) && self.start != StartAt::Started;
        is_plain || events.iter().all(|event| self.selects(event))
    }
}

/// Changes what one reader sees, and never what is recorded. It is shown every event, in order.
pub trait Lens: Send + Sync {
    /// How much of the timeline it must be shown before the reader's first event.
    fn look_back(&self) -> Duration;

    /// Changes `event`, but not its position or time. Returns whether the reader still sees it.
    fn see(&mut self, event: &mut Event) -> bool;
}
