//! The point on the timeline at which judging begins.

use std::ops::ControlFlow;
use std::time::Duration;

use rigd_api::ops::{Anchor, Tool};
use rigd_frames::{Body, Event, MonoTime, Name, Origin, Seq};

/// How far past a call's audit entry its own frame, bytes or change is looked for.
const MOST_EVENTS: usize = 100_000;
/// A CAN driver can hand over a quick answer before the echo of the frame that it answers.
const LATE_ECHO: Duration = Duration::from_millis(10);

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
    /// What is looked for, once the call's audit entry has been seen.
    sought: Option<Sought>,
    looked_at: usize,
}

enum Sought {
    /// The first frame, bytes or change that the call put on this resource.
    FirstEvent(Name),
    /// The last channel that the call changed before it returned, at this time.
    LastChange(MonoTime),
}

impl StimulusSearch {
    /// `known` is what is remembered of `cursor`. With no event after it, the cursor means `now`.
    pub fn new(cursor: Seq, known: Option<StartPoint>, now: MonoTime) -> Self {
        let start = known.unwrap_or(StartPoint::at(cursor, now));
        Self { start, is_known: known.is_some(), sought: None, looked_at: 0 }
    }

    /// Takes the events from the cursor on, and breaks when it needs no more.
    pub fn observe(&mut self, event: &Event) -> ControlFlow<()> {
        self.looked_at += 1;
        match &self.sought {
            None => self.observe_entry(event),
            Some(_) if self.looked_at > MOST_EVENTS => ControlFlow::Break(()),
            Some(Sought::FirstEvent(driven)) if event.resource == *driven => {
                self.observe_driven(event)
            }
            Some(Sought::FirstEvent(_)) => ControlFlow::Continue(()),
            Some(Sought::LastChange(returned)) if event.time > *returned => ControlFlow::Break(()),
            Some(Sought::LastChange(_)) => {
                if matches!(&event.body, Body::Channel(change) if change.origin == Origin::Rig) {
                    self.start = StartPoint::at(self.start.cursor, event.time);
                }
                ControlFlow::Continue(())
            }
        }
    }

    fn observe_entry(&mut self, event: &Event) -> ControlFlow<()> {
        if !self.is_known {
            let time = if let Body::Gap(gap) = &event.body { gap.from } else { event.time };
            self.start = StartPoint::at(self.start.cursor, time);
        }
        let Body::Action(call) = &event.body else { return ControlFlow::Break(()) };
        self.sought = match Tool::named(&call.tool).map(|tool| tool.spec.anchor) {
            Ok(Anchor::AtFirstEvent) if self.start.time <= event.time => {
                Some(Sought::FirstEvent(event.resource.clone()))
            }
            Ok(Anchor::AtReturn) => Some(Sought::LastChange(self.start.time)),
            _ => return ControlFlow::Break(()),
        };
        ControlFlow::Continue(())
    }

    fn observe_driven(&mut self, event: &Event) -> ControlFlow<()> {
        match &event.body {
            Body::Can { origin: Origin::Rig, .. } => {
                self.start.time = self.start.time.max(event.time - LATE_ECHO);
            }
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

    pub const fn start(&self) -> StartPoint {
        self.start
    }
}
