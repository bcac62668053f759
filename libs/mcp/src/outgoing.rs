//! The answers of one connection on their way out, and the limit on requests that await one.

use std::sync::Arc;

use parking_lot::Mutex;
use rigd_base::limits::CALLS_PER_CONNECTION;
use rigd_base::work::Account;
use serde_json::{Value, json};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, watch};

use crate::incoming::Line;
use crate::rpc::{Error, RequestId};

/// While more than this waits for the client to read it, no further call starts.
const UNREAD_BYTES: usize = 1 << 20;

/// What a line of requests holds until its answer has been written.
#[derive(Default)]
struct Held {
    _slots: Option<OwnedSemaphorePermit>,
    _room: Option<OwnedSemaphorePermit>,
    account: Option<Account>,
}

/// A line to write.
pub struct Answer {
    pub line: Vec<u8>,
    _held: Held,
    unread: watch::Sender<usize>,
}

impl Drop for Answer {
    fn drop(&mut self) {
        self.unread.send_modify(|bytes| *bytes -= self.line.len());
    }
}

/// Collects the answers to one line of requests. They go out when its last holder lets go, be that
/// by an answer or by a cancellation.
pub struct Exchange {
    batch: bool,
    /// The answers so far, as JSON values with commas between them.
    answers: Mutex<Vec<u8>>,
    held: Mutex<Held>,
    outbox: Outbox,
}

impl Exchange {
    pub fn answer(&self, id: Option<&RequestId>, outcome: Result<Value, Error>) {
        let mut message = json!({"jsonrpc": "2.0", "id": id});
        match outcome {
            Ok(result) => message["result"] = result,
            Err(error) => message["error"] = json!(error),
        }
        self.add(&message);
    }

    /// Keeps the account of a call whose answer puts the client behind with its reading. The calls
    /// of a batch must not wait for each other's answers to be written: those go out together.
    pub fn keep(&self, account: Account) {
        let unread = *self.outbox.unread.borrow() + self.answers.lock().len();
        if self.batch || unread <= UNREAD_BYTES {
            account.rest();
        } else {
            account.finish();
            self.held.lock().account = Some(account);
        }
    }

    fn add(&self, message: &Value) {
        let mut answers = self.answers.lock();
        if !answers.is_empty() {
            answers.push(b',');
        }
        serde_json::to_writer(&mut *answers, message).expect("a value can be written to memory");
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let mut line = std::mem::take(self.answers.get_mut());
        if line.is_empty() {
            return;
        }
        if self.batch {
            line.insert(0, b'[');
            line.push(b']');
        }
        line.push(b'\n');
        line.shrink_to_fit();
        let unread = self.outbox.unread.clone();
        unread.send_modify(|bytes| *bytes += line.len());
        let held = std::mem::take(self.held.get_mut());
        let _ = self.outbox.queue.send(Answer { line, _held: held, unread });
    }
}

#[derive(Clone)]
pub struct Outbox {
    slots: Arc<Semaphore>,
    /// One more slot, so that the emergency stop gets through when all others are taken.
    slot_for_stop: Arc<Semaphore>,
    /// The slots bound this queue.
    queue: mpsc::UnboundedSender<Answer>,
    /// How many bytes the queue holds.
    unread: watch::Sender<usize>,
}

impl Outbox {
    pub fn new() -> (Self, mpsc::UnboundedReceiver<Answer>) {
        let (queue, answers) = mpsc::unbounded_channel();
        let slots = Arc::new(Semaphore::new(CALLS_PER_CONNECTION));
        let slot_for_stop = Arc::new(Semaphore::new(1));
        (Self { slots, slot_for_stop, queue, unread: watch::Sender::new(0) }, answers)
    }

    /// Waits until there are slots for the requests of `line`.
    pub async fn admit(&self, line: &Line, room: Option<OwnedSemaphorePermit>) -> Exchange {
        let are_taken = self.slots.available_permits() == 0;
        let slots = if are_taken && line.is_stop() { &self.slot_for_stop } else { &self.slots };
        let slots = Arc::clone(slots).acquire_many_owned(line.requests() as u32).await.ok();
        self.exchange(line.batch, Held { _slots: slots, _room: room, account: None })
    }

    fn exchange(&self, batch: bool, held: Held) -> Exchange {
        Exchange { batch, answers: Mutex::default(), held: Mutex::new(held), outbox: self.clone() }
    }

    /// Waits until the client has read most of its answers.
    pub async fn caught_up(&self) {
        let _ = self.unread.subscribe().wait_for(|&bytes| bytes <= UNREAD_BYTES).await;
    }

    /// Sends a notification, unless the client is behind with its reading.
    pub fn notify(&self, method: &str, params: &Value) {
        if *self.unread.borrow() <= UNREAD_BYTES {
            let notification = json!({"jsonrpc": "2.0", "method": method, "params": params});
            self.exchange(false, Held::default()).add(&notification);
        }
    }

    /// Waits until every request is cancelled or has had its answer written.
    pub async fn settled(&self) {
        let _ = self.slots.acquire_many(CALLS_PER_CONNECTION as u32).await;
        let _ = self.slot_for_stop.acquire().await;
    }
}
