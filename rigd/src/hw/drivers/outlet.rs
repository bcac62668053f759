//! The way from a transmit thread onto a bus, and the count of what took it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use rigd_frames::CanFrame;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offer {
    Taken,
    /// It may be taken in a moment.
    QueueFull,
    Refused,
}

pub trait Outlet: Send {
    /// An outlet that may yet lose a frame that it takes keeps a [`Receipt`] with it.
    fn offer(&mut self, frame: &CanFrame, counts: &Arc<SendCounts>) -> Offer;
}

/// What has become of the frames of one cyclic message.
#[derive(Debug, Default)]
pub struct SendCounts {
    /// A frame is counted before it is offered, so that its echo cannot come first.
    pub sent: AtomicU64,
    pub missed: AtomicU64,
    /// How often the sends were missed for so long that a device may have noticed.
    pub stalls: AtomicU64,
    pub refused: AtomicU64,
    /// Frames that wait in a queue of rigd's.
    pub queued: AtomicU64,
}

/// Stands for a frame in a queue of rigd's. If it is only dropped, the frame counts as refused.
pub struct Receipt {
    counts: Arc<SendCounts>,
    went_out: bool,
}

impl Receipt {
    pub fn new(counts: &Arc<SendCounts>) -> Self {
        counts.queued.fetch_add(1, SeqCst);
        Self { counts: Arc::clone(counts), went_out: false }
    }

    pub fn went_out(mut self) {
        self.went_out = true;
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        if !self.went_out {
            self.counts.sent.fetch_sub(1, SeqCst);
            self.counts.refused.fetch_add(1, SeqCst);
        }
        self.counts.queued.fetch_sub(1, SeqCst);
    }
}
