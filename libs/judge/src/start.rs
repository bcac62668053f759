//! The point on the timeline at which judging begins.

use std::ops::ControlFlow;

use rigd_api::ops::{Anchor, Tool};
use rigd_frames::{Body, Event, MonoTime, Name, Origin, Seq};

/// How far past a call's audit entry its own frame, bytes or change is looked for.
const MOST_EVENTS: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StartPoint {
    pub cursor: Seq,
    /// Events before this time are not looked at.
    pub time: MonoTime,
    /// Deadlines count from this time. It is later than `time` after a long call, such as a flash.
    pub counts_from: MonoTime,
}

impl StartPoint {
    pub const fn at(cursor: Seq, time: MonoTime) -> Self {
        Self { cursor, time, counts_from: time }
    }
}

/// Finds the times that go with a cursor. A call that sends or switches counts from when that
/// happened, which can be well after its audit entry.
pub struct StimulusSearch {
    start: StartPoint,
    is_known: bool,
    /// The resource that the call at the cursor drove, once its audit entry has been seen.
    driven: Option<Name>,
    looked_at: usize,
}

impl StimulusSearch {
    /// `known` is what is remembered of `cursor`. With no event after it, the cursor means `now`.
    pub fn new(cursor: Seq, known: Option<StartPoint>, now: MonoTime) -> Self {
        let start = known.unwrap_or(StartPoint::at(cursor, now));
        Self { start, is_known: known.is_some(), driven: None, looked_at: 0 }
    }

    /// Takes the events from the cursor on, and breaks when it needs no more.
    pub fn observe(&mut self, event: &Event) -> ControlFlow<()> {
        let Some(driven) = &self.driven else { return self.observe_first(event) };
        self.looked_at += 1;
        if self.looked_at == MOST_EVENTS {
            return ControlFlow::Break(());
        } else if event.resource != *driven {
            return ControlFlow::Continue(());
        }
        match &event.body {
            Body::Can { origin: Origin::Rig, .. } => self.start.time = event.time,
            Body::Channel(change) if change.origin == Origin::Rig => self.start.time = event.time,
            // A write is stamped when the driver has taken it, and a quick answer can be earlier.
            Body::Uart { origin: Origin::Rig, .. } => {}
            // The next call has begun, so this one has put nothing on the wire.
            Body::Action(_) => return ControlFlow::Break(()),
            _ => return ControlFlow::Continue(()),
        }
        self.start.counts_from = event.time;
        ControlFlow::Break(())
    }

    fn observe_first(&mut self, event: &Event) -> ControlFlow<()> {
        if !self.is_known {
            let time = if let Body::Gap(gap) = &event.body { gap.from } else { event.time };
            self.start = StartPoint::at(self.start.cursor, time);
        }
        let sends =
            |tool| Tool::named(tool).is_ok_and(|tool| tool.spec.anchor == Anchor::AtFirstEvent);
        match &event.body {
            Body::Action(call) if self.start.time <= event.time && sends(&call.tool) => {
                self.driven = Some(event.resource.clone());
                ControlFlow::Continue(())
            }
            _ => ControlFlow::Break(()),
        }
    }

    pub const fn start(&self) -> StartPoint {
        self.start
    }
}
