//! Waiting for a bench.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rigd_frames::Name;
use rigd_history::now;
use tokio::sync::oneshot;

use super::placement::{Claim, Placement, Ticket};

#[derive(Default)]
struct Shared {
    placement: Placement,
    waiters: HashMap<Ticket, oneshot::Sender<Name>>,
}

#[derive(Clone, Default)]
pub struct Pool(Arc<Mutex<Shared>>);

/// A place in the queue, and then a bench. Dropping it gives up either.
pub struct Place {
    pool: Pool,
    ticket: Ticket,
    granted: oneshot::Receiver<Name>,
}

impl Pool {
    pub fn read<T>(&self, look: impl FnOnce(&Placement) -> T) -> T {
        look(&self.0.lock().placement)
    }

    /// Makes a change, and hands out the benches that it has made free.
    pub fn change(&self, change: impl FnOnce(&mut Placement)) {
        let Shared { placement, waiters } = &mut *self.0.lock();
        change(placement);
        for (ticket, bench) in placement.assign() {
            let _ = waiters.remove(&ticket).map(|waiter| waiter.send(bench));
        }
    }

    /// Joins the queue, or takes `bench` at once for a claim that has it already.
    pub fn claim(&self, claim: Claim, bench: Option<&Name>) -> Place {
        let (waiter, granted) = oneshot::channel();
        let mut shared = self.0.lock();
        let ticket = shared.placement.enqueue(claim);
        match bench {
            Some(bench) => {
                shared.placement.grant(ticket, bench);
                let _ = waiter.send(bench.clone());
            }
            None => drop(shared.waiters.insert(ticket, waiter)),
        }
        drop(shared);
        self.change(|_| ());
        Place { pool: self.clone(), ticket, granted }
    }
}

impl Place {
    /// It is safe to cancel, and gives the bench once.
    pub async fn bench(&mut self) -> Name {
        (&mut self.granted).await.expect("the sender stays until the place is dropped")
    }

    pub fn why_waiting(&self) -> String {
        self.pool.read(|placement| placement.why_waiting(self.ticket)).unwrap_or_default()
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.pool.0.lock().waiters.remove(&self.ticket);
        self.pool.change(|placement| placement.release(self.ticket, now()));
    }
}
