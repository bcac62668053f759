//! The answers of one connection on their way out, and the limit on requests that await one.

use std::sync::Arc;

use parking_lot::Mutex;
use rigd_base::limits::CALLS_PER_CONNECTION;
use serde_json::{Value, json};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, watch};

use crate::rpc::{Error, RequestId};

/// While more than this waits for the client to read it, no further call starts.
const UNREAD_BYTES: usize = 1 << 20;

/// A line to write. Its requests keep their slots until it is dropped.
pub struct Answer {
    pub line: Vec<u8>,
    _slots: Option<OwnedSemaphorePermit>,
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
    slots: Option<OwnedSemaphorePermit>,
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
        let unread = self.outbox.unread.clone();
        unread.send_modify(|bytes| *bytes += line.len());
        let _ = self.outbox.queue.send(Answer { line, _slots: self.slots.take(), unread });
    }
}

#[derive(Clone)]
pub struct Outbox {
    slots: Arc<Semaphore>,
    /// The slots bound this queue.
    queue: mpsc::UnboundedSender<Answer>,
    /// How many bytes the queue holds.
    unread: watch::Sender<usize>,
}

impl Outbox {
    pub fn new() -> (Self, mpsc::UnboundedReceiver<Answer>) {
        let (queue, answers) = mpsc::unbounded_channel();
        let slots = Arc::new(Semaphore::new(CALLS_PER_CONNECTION));
        (Self { slots, queue, unread: watch::Sender::new(0) }, answers)
    }

    /// Waits until there is room for this many more requests.
    pub async fn admit(&self, requests: usize, batch: bool) -> Exchange {
        let slots = Arc::clone(&self.slots).acquire_many_owned(requests as u32).await.ok();
        self.exchange(batch, slots)
    }

    fn exchange(&self, batch: bool, slots: Option<OwnedSemaphorePermit>) -> Exchange {
        Exchange { batch, answers: Mutex::default(), slots, outbox: self.clone() }
    }

    /// Waits until the client has read most of its answers.
    pub async fn caught_up(&self) {
        let _ = self.unread.subscribe().wait_for(|&bytes| bytes <= UNREAD_BYTES).await;
    }

    /// Sends a notification, unless the client is behind with its reading.
    pub fn notify(&self, method: &str, params: &Value) {
        if *self.unread.borrow() <= UNREAD_BYTES {
            let notification = json!({"jsonrpc": "2.0", "method": method, "params": params});
            self.exchange(false, None).add(&notification);
        }
    }

    /// Waits until every request is cancelled or has had its answer written.
    pub async fn settled(&self) {
        let _ = self.slots.acquire_many(CALLS_PER_CONNECTION as u32).await;
    }
}
