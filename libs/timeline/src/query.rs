//! What a reader is asked for, and what it looks through.

use std::time::Duration;

use rigd_frames::{Event, MonoTime, Name, Seq};

/// Where a reader starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StartAt {
    Now,
    Cursor(Seq),
    /// The reader starts at the first event at or after this time.
    Time(MonoTime),
    /// As [`Self::Time`], for the time that is so long before now.
    Ago(Duration),
}

/// The events that a reader gives. Its end is given with each read, because a live timeline grows.
#[derive(Clone, Debug)]
pub struct Query {
    pub(crate) start: StartAt,
    pub(crate) present: Seq,
    /// An empty list selects every resource.
    resources: Vec<Name>,
}

impl Query {
    /// `present` is the position that stands for now. A start by time is never later than it.
    pub const fn new(start: StartAt, present: Seq) -> Self {
        Self { start, present, resources: Vec::new() }
    }

    /// Selects the events of these resources, and those of the whole rig, such as its gaps.
    #[must_use]
    pub fn of(self, resources: &[Name]) -> Self {
        Self { resources: resources.to_vec(), ..self }
    }

    pub fn selects(&self, event: &Event) -> bool {
        self.resources.is_empty() || self.resources.iter().any(|name| event.concerns(name))
    }

    pub(crate) fn selects_all(&self, events: &[Event]) -> bool {
        self.resources.is_empty() || events.iter().all(|event| self.selects(event))
    }
}

/// Changes what one reader sees, and never what is recorded. It is shown every event, in order.
pub trait Lens: Send + Sync {
    /// How much of the timeline it must be shown before the reader's first event.
    fn look_back(&self) -> Duration;

    /// Changes `event`, but not its position or time. Returns whether the reader still sees it.
    fn see(&mut self, event: &mut Event) -> bool;
}
