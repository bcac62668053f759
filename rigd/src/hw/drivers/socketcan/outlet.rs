//! Lends the transmit thread a sender of its own, and a new one whenever the interface is reopened.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};

use nix::errno::Errno;
use parking_lot::Mutex;
use rigd_frames::CanFrame;
use rt_core::can::Sender;

use crate::hw::drivers::{Offer, Outlet, SendCounts};

#[derive(Default)]
pub struct Lender {
    sender: Mutex<Option<Sender>>,
    /// Changes with the sender, under its lock.
    generation: AtomicU64,
    /// Whether the link is up, and as the rig file says.
    pub usable: AtomicBool,
    /// Whether sends must wait for a moment, as for a full queue.
    pub held: AtomicBool,
    /// How many frames have been queued through either sender.
    pub queued: AtomicU64,
}

impl Lender {
    pub fn replace(&self, sender: Option<Sender>) {
        let mut slot = self.sender.lock();
        *slot = sender;
        self.generation.fetch_add(1, SeqCst);
    }

    /// The frame is counted first, because its echo can arrive before this returns.
    pub fn send(&self, sender: &mut Sender, frame: &CanFrame) -> Result<(), Errno> {
        if self.held.load(SeqCst) {
            return Err(Errno::EAGAIN);
        }
        self.queued.fetch_add(1, SeqCst);
        sender.try_send(frame).inspect_err(|_| _ = self.queued.fetch_sub(1, SeqCst))
    }

    pub fn outlet(self: &Arc<Self>) -> Box<dyn Outlet> {
        Box::new(Borrower { lender: Arc::clone(self), sender: None, generation: 0 })
    }
}

struct Borrower {
    lender: Arc<Lender>,
    sender: Option<Sender>,
    generation: u64,
}

impl Outlet for Borrower {
    fn offer(&mut self, frame: &CanFrame, _: &Arc<SendCounts>) -> Offer {
        let lender = &*self.lender;
        if !lender.usable.load(SeqCst) {
            return Offer::Refused;
        }
        if self.sender.is_none() || self.generation != lender.generation.load(SeqCst) {
            let Some(mut slot) = lender.sender.try_lock() else { return Offer::QueueFull };
            (self.sender, self.generation) = (slot.take(), lender.generation.load(SeqCst));
        }
        // With no sender, a thread that is ending still has it.
        match self.sender.as_mut().map(|sender| lender.send(sender, frame)) {
            Some(Ok(())) => Offer::Taken,
            None | Some(Err(Errno::EAGAIN | Errno::ENOBUFS)) => Offer::QueueFull,
            Some(Err(_)) => Offer::Refused,
        }
    }
}

impl Drop for Borrower {
    fn drop(&mut self) {
        let mut slot = self.lender.sender.lock();
        if self.sender.is_some() && self.generation == self.lender.generation.load(SeqCst) {
            *slot = self.sender.take();
        }
    }
}
