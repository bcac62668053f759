//! The requests of one connection that are not answered yet, and the limit on them.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rigd_base::limits::CALLS_PER_CONNECTION;
use rmcp::ErrorData;
use rmcp::model::{RequestId, ServerJsonRpcMessage};
use serde::Serialize;
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, watch};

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
    /// JSON values with commas between them.
    answers: Mutex<Vec<u8>>,
    slots: Option<OwnedSemaphorePermit>,
    output: mpsc::UnboundedSender<Answer>,
    unread: watch::Sender<usize>,
}

impl Exchange {
    fn add(&self, answer: &impl Serialize) {
        let mut answers = self.answers.lock();
        if !answers.is_empty() {
            answers.push(b',');
        }
        serde_json::to_writer(&mut *answers, answer).expect("messages have only string keys");
    }

    pub fn refuse(&self, id: Option<RequestId>, error: &ErrorData) {
        // rmcp would leave an unknown id out, where JSON-RPC wants null.
        self.add(&json!({"jsonrpc": "2.0", "id": id, "error": error}));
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
        self.unread.send_modify(|bytes| *bytes += line.len());
        let _ = self.output.send(Answer {
            line,
            _slots: self.slots.take(),
            unread: self.unread.clone(),
        });
    }
}

/// rmcp sees tickets in place of the client's ids. A client may use an id twice, and rmcp would
/// then drop one of the answers, or give a cancelled call's answer to its successor.
#[derive(Default)]
struct Tickets {
    issued: i64,
    open: BTreeMap<i64, (RequestId, Arc<Exchange>)>,
}

pub struct Ledger {
    slots: Arc<Semaphore>,
    tickets: Mutex<Tickets>,
    /// Bounded by the slots.
    output: mpsc::UnboundedSender<Answer>,
    /// The bytes in `output`.
    unread: watch::Sender<usize>,
}

impl Ledger {
    pub fn new() -> (Arc<Self>, mpsc::UnboundedReceiver<Answer>) {
        let (output, answers) = mpsc::unbounded_channel();
        let slots = Arc::new(Semaphore::new(CALLS_PER_CONNECTION));
        (
            Arc::new(Self {
                slots,
                tickets: Mutex::default(),
                output,
                unread: watch::Sender::new(0),
            }),
            answers,
        )
    }

    /// Waits until there is room for this many more requests.
    pub async fn admit(&self, requests: usize, batch: bool) -> Arc<Exchange> {
        let slots = self.slots.clone().acquire_many_owned(requests as u32).await.ok();
        let (output, unread) = (self.output.clone(), self.unread.clone());
        Arc::new(Exchange { batch, answers: Mutex::default(), slots, output, unread })
    }

    /// Waits until the client has read most of its answers.
    pub async fn caught_up(&self) {
        let _ = self.unread.subscribe().wait_for(|&bytes| bytes <= UNREAD_BYTES).await;
    }

    /// Sends a notification, unless the client is behind with its reading.
    pub fn notify(&self, method: &str, params: &impl Serialize) {
        if *self.unread.borrow() <= UNREAD_BYTES {
            let (output, unread) = (self.output.clone(), self.unread.clone());
            Exchange { batch: false, answers: Mutex::default(), slots: None, output, unread }
                .add(&json!({"jsonrpc": "2.0", "method": method, "params": params}));
        }
    }

    /// Waits until every request is cancelled or has had its answer written.
    pub async fn settled(&self) {
        let _ = self.slots.acquire_many(CALLS_PER_CONNECTION as u32).await;
    }

    /// Returns the ticket under which the service is to see the request.
    pub fn open(&self, id: RequestId, exchange: Arc<Exchange>) -> RequestId {
        let mut tickets = self.tickets.lock();
        tickets.issued += 1;
        let ticket = tickets.issued;
        tickets.open.insert(ticket, (id, exchange));
        RequestId::Number(ticket)
    }

    /// Forgets the requests with the client's `id`, and returns their tickets.
    pub fn cancel(&self, id: &RequestId) -> Vec<RequestId> {
        let mut tickets = self.tickets.lock();
        let cancelled = tickets.open.extract_if(.., |_, (open, _)| open == id);
        cancelled.map(|(ticket, _)| RequestId::Number(ticket)).collect()
    }

    /// Passes the service's answer on under the client's id, unless the request was cancelled.
    pub fn answer(&self, mut message: ServerJsonRpcMessage) {
        let id = match &mut message {
            ServerJsonRpcMessage::Response(response) => Some(&mut response.id),
            ServerJsonRpcMessage::Error(error) => error.id.as_mut(),
            // The handler sends neither.
            ServerJsonRpcMessage::Request(_) | ServerJsonRpcMessage::Notification(_) => None,
        };
        if let Some(id) = id
            && let RequestId::Number(ticket) = *id
            && let Some((clients_id, exchange)) = self.tickets.lock().open.remove(&ticket)
        {
            *id = clients_id;
            exchange.add(&message);
        }
    }
}
