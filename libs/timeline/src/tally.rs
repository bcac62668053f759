//! What each resource has added to the timeline since the daemon started.

use std::sync::Arc;

use parking_lot::Mutex;
use rigd_frames::{Body, FrameFormat, Origin};

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    /// How many frames a bus has carried, or how many bytes a port has received.
    pub items: u64,
    pub error_frames: u64,
    /// Frames of the rig's own that were seen on the bus.
    pub own_frames: u64,
    pub gaps: u64,
    pub lost: u64,
    /// Outages that have begun and not ended, which are not to be counted again when they do.
    open_gaps: u64,
}

impl Counts {
    #[inline]
    pub(crate) fn add(&mut self, body: &Body) {
        match body {
            Body::Can { frame, origin } => {
                self.items += 1;
                self.error_frames += u64::from(frame.format() == FrameFormat::Error);
                self.own_frames += u64::from(*origin == Origin::Rig);
            }
            Body::Uart { bytes, origin: Origin::Device } => self.items += bytes.len() as u64,
            Body::Gap(gap) if gap.to.is_none() => {
                self.gaps += 1;
                self.open_gaps += 1;
            }
            Body::Gap(gap) if gap.cause.is_outage() && self.open_gaps > 0 => self.open_gaps -= 1,
            Body::Gap(gap) => {
                self.gaps += 1;
                self.lost += gap.lost.unwrap_or(0);
            }
            _ => {}
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Tally(Arc<Mutex<Counts>>);

impl Tally {
    pub fn get(&self) -> Counts {
        *self.0.lock()
    }

    pub(crate) fn set(&self, counts: Counts) {
        *self.0.lock() = counts;
    }
}
