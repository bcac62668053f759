//! What the transmit thread of a bus holds and does.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use rigd_bus::cyclic::Cyclic;
use rigd_frames::{CanFrame, MonoTime};
use rt_core::Schedule;

use crate::hw::drivers::{Offer, Outlet, SendCounts};

/// A full CAN queue cannot be waited for. Ten frames, Linux's default, outlast this at 1 Mbit/s.
const RETRY: Duration = Duration::from_micros(400);
/// An ordinary thread is often later than a short period, and no device may react to that.
const STALL: Duration = Duration::from_millis(50);

/// A message is known by its counts.
pub type Key = Arc<SendCounts>;

pub struct Sending {
    outlet: Box<dyn Outlet>,
    senders: Vec<(Key, Cyclic)>,
    /// Frames that the bus has not taken yet, oldest first, and at most one of each message.
    waiting: VecDeque<(Key, CanFrame)>,
}

impl Sending {
    pub fn through(outlet: Box<dyn Outlet>) -> Self {
        Self { outlet, senders: Vec::new(), waiting: VecDeque::new() }
    }

    pub fn add(&mut self, key: Key, sender: Cyclic) {
        self.senders.push((key, sender));
        self.waiting.reserve(self.senders.len());
    }

    pub fn remove(&mut self, key: &Key) {
        self.senders.retain(|(other, _)| !Arc::ptr_eq(other, key));
        give_up(&mut self.waiting, key);
    }

    pub fn sender(&mut self, key: &Key) -> Option<&mut Cyclic> {
        self.senders.iter_mut().find(|(other, _)| Arc::ptr_eq(other, key)).map(|(_, sender)| sender)
    }
}

fn give_up(waiting: &mut VecDeque<(Key, CanFrame)>, key: &Key) {
    if let Some(place) = waiting.iter().position(|(other, _)| Arc::ptr_eq(other, key)) {
        waiting.remove(place);
        key.refused.fetch_add(1, SeqCst);
    }
}

/// Returns false if the frame should be offered again.
fn settle(outlet: &mut dyn Outlet, counts: &Key, frame: &CanFrame) -> bool {
    counts.sent.fetch_add(1, SeqCst);
    let offer = outlet.offer(frame, counts);
    if offer != Offer::Taken {
        counts.sent.fetch_sub(1, SeqCst);
        counts.refused.fetch_add(u64::from(offer == Offer::Refused), SeqCst);
    }
    offer != Offer::QueueFull
}

impl Schedule for Sending {
    fn send_due(&mut self, now: MonoTime) -> MonoTime {
        let Self { outlet, senders, waiting } = self;
        while waiting.pop_front_if(|(key, frame)| settle(&mut **outlet, key, frame)).is_some() {}
        let mut next = MonoTime::MAX;
        for (key, sender) in senders {
            if sender.next_due() <= now {
                let is_stalled = now.since(sender.next_due()) >= STALL;
                if let Some(frame) = sender.take_due(now) {
                    give_up(waiting, key);
                    if !waiting.is_empty() || !settle(&mut **outlet, key, &frame) {
                        waiting.push_back((Arc::clone(key), frame));
                    }
                }
                // It is counted first, so that no report has the misses without it.
                if is_stalled && sender.missed() > key.missed.load(SeqCst) {
                    key.stalls.fetch_add(1, SeqCst);
                }
                key.missed.store(sender.missed(), SeqCst);
            }
            next = next.min(sender.next_due());
        }
        if waiting.is_empty() { next } else { next.min(now + RETRY) }
    }
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;
    use rigd_signals::Database;
    use rigd_signals::protect::Protection;

    use super::*;

    /// Takes as many frames as it has room for.
    #[derive(Clone, Default)]
    struct Queue(Arc<Mutex<(usize, Vec<u32>)>>);

    impl Outlet for Queue {
        fn offer(&mut self, frame: &CanFrame, _: &Key) -> Offer {
            let (room, ids) = &mut *self.0.lock();
            if ids.len() == *room {
                return Offer::QueueFull;
            }
            ids.push(frame.id().number());
            Offer::Taken
        }
    }

    #[test]
    fn a_full_queue_is_tried_again_in_order_for_one_period() {
        let dbc = b"BO_ 1 A: 0 N\nBO_ 2 B: 0 N\nBO_ 3 C: 0 N\n";
        let (database, _) = Database::parse(dbc, "test".as_ref()).unwrap();
        let (queue, at) = (Queue::default(), |ms: i64| MonoTime::from_micros(ms * 1000));
        let mut sending = Sending::through(Box::new(queue.clone()));
        let keys: [Key; 3] = Default::default();
        for (key, message) in keys.iter().zip(database.messages()) {
            let period = Duration::from_millis(10);
            let sender = Cyclic::new(message, Protection::default(), period, at(0)).unwrap();
            sending.add(Arc::clone(key), sender);
        }
        let mut turn = |ms, room| {
            queue.0.lock().0 = room;
            sending.send_due(at(ms))
        };
        assert_eq!(turn(0, 1), at(0) + RETRY);
        assert_eq!(turn(1, 3), at(10));
        turn(10, 3);
        turn(20, 3);
        assert_eq!(turn(21, 99), at(30));
        assert_eq!(queue.0.lock().1, [1, 2, 3, 1, 2, 3]);
        assert!(keys.iter().all(|key| (key.sent.load(SeqCst), key.refused.load(SeqCst)) == (2, 1)));
    }
}
