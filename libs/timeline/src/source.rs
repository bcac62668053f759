//! What a bus or port implements in order to be recorded.

use std::collections::VecDeque;

use rigd_frames::{Body, Gap, MonoTime};

/// An event before it has a position.
pub struct Arrival {
    pub time: MonoTime,
    pub body: Body,
}

impl Arrival {
    /// A gap that is over arrives at its end, and an open one at its start.
    pub fn of_gap(gap: Gap) -> Self {
        Self { time: gap.to.unwrap_or(gap.from), body: Body::Gap(gap) }
    }
}

/// What a source has delivered and the pump has not yet merged, in order of time.
pub type Arrivals = VecDeque<Arrival>;

#[derive(Clone, Copy, Debug)]
pub struct Poll {
    pub now: MonoTime,
    /// Whether a caller is waiting to know about everything up to now.
    pub urgent: bool,
}

/// The receiving side of a bus or port. It is polled on the pump's thread, and must not block.
pub trait Source: Send {
    /// Adds what has arrived. Returns the time before which nothing more will be added.
    fn poll(&mut self, poll: Poll, arrivals: &mut Arrivals) -> MonoTime;

    /// The time up to which the far side has handed over all that it had, or a gap says that it has
    /// not. It is asked before each poll.
    ///
    /// A source that must ask for its data, as of a bridge or a probe, stamps it when the answer
    /// comes. Nothing more is then added before the present, and yet the present is not known.
    fn answered(&self) -> MonoTime {
        MonoTime::MAX
    }

    /// Lets go of the device, and adds all that had arrived.
    fn finish(self: Box<Self>, now: MonoTime, arrivals: &mut Arrivals);
}
