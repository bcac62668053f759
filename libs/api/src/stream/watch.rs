//! Waiting for a trigger.

use std::time::Duration;

use rigd_frames::{Body, Event, MonoTime, Seq};
use serde::{Deserialize, Serialize};

use super::Follow;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Watch {
    /// Where and how long to look, and the resources that the client will then follow.
    pub follow: Follow,
    /// A [`rigd_rigfile::condition::Condition`].
    pub condition: String,
    pub pre: Duration,
    pub post: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fired {
    /// What met the condition.
    pub on: String,
    pub seq: Seq,
    /// The time of the firing, since the Unix epoch.
    pub wall_micros: i64,
    pub window: Interval,
    /// Following from here for `left` gives all of the window.
    pub start: Seq,
    pub left: Duration,
    /// This is given for a window that is long past. An export up to here has the window without
    /// all that came since.
    pub end: Option<Seq>,
}

/// Two times of the rig's clock, and all between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interval {
    from_micros: i64,
    to_micros: i64,
}

impl Interval {
    pub fn around(time: MonoTime, pre: Duration, post: Duration) -> Self {
        Self { from_micros: (time - pre).as_micros(), to_micros: (time + post).as_micros() }
    }

    pub const fn from(self) -> MonoTime {
        MonoTime::from_micros(self.from_micros)
    }

    pub const fn to(self) -> MonoTime {
        MonoTime::from_micros(self.to_micros)
    }

    /// A gap counts by the time that it speaks of, and not by when it was noticed.
    pub fn covers(self, event: &Event) -> bool {
        let (first, last) = match &event.body {
            Body::Gap(gap) => (gap.from, gap.to.unwrap_or(MonoTime::MAX)),
            _ => (event.time, event.time),
        };
        first <= self.to() && last >= self.from()
    }
}
