//! The stretch of the timeline that some events stand for.

use rigd_frames::{Event, MonoTime, Seq, WallOffset};
use serde::{Deserialize, Serialize};

/// It is the same whichever of its events are selected, so a reader always finds the holes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Extent {
    pub first: Seq,
    pub end: Seq,
    pub first_time: MonoTime,
    pub last_time: MonoTime,
    /// The offset at the first event.
    pub wall_offset: WallOffset,
}

impl Extent {
    pub fn of(first: &Event, last: &Event) -> Self {
        Self {
            first: first.seq,
            end: last.end(),
            first_time: first.time,
            last_time: last.time,
            wall_offset: first.wall_offset,
        }
    }

    /// Extends it to the end of `later`.
    #[must_use]
    pub const fn until(self, later: Self) -> Self {
        Self { end: later.end, last_time: later.last_time, ..self }
    }
}

/// This is a file format: never change it.
#[derive(Serialize, Deserialize)]
struct Stored {
    first: u64,
    positions: u64,
    first_time: i64,
    duration: i64,
    wall_offset: i64,
}

impl From<Extent> for Stored {
    fn from(extent: Extent) -> Self {
        let first_time = extent.first_time.as_micros();
        Self {
            first: extent.first.0,
            positions: extent.end.0.wrapping_sub(extent.first.0),
            first_time,
            duration: extent.last_time.as_micros().wrapping_sub(first_time),
            wall_offset: extent.wall_offset.as_micros(),
        }
    }
}

impl From<Stored> for Extent {
    fn from(stored: Stored) -> Self {
        Self {
            first: Seq(stored.first),
            end: Seq(stored.first.wrapping_add(stored.positions)),
            first_time: MonoTime::from_micros(stored.first_time),
            last_time: MonoTime::from_micros(stored.first_time.wrapping_add(stored.duration)),
            wall_offset: WallOffset::from_micros(stored.wall_offset),
        }
    }
}
