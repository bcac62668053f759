//! One client: its lines are read, each request runs as a task, and the answers are written.

use std::io;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;

use rigd_base::limits::REQUEST_BYTES;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;
use tokio::task::AbortHandle;

use crate::backend::Backend;
use crate::incoming::{Line, Message};
use crate::methods::Methods;
use crate::outgoing::{Answer, Exchange, Outbox};
use crate::revision::Negotiation;
use crate::rpc::{Error, INTERNAL_ERROR, Request, RequestId};

type Reader = BufReader<Box<dyn AsyncRead + Send + Unpin>>;
type Writer = Box<dyn AsyncWrite + Send + Unpin>;

/// Serves one client until its input has ended and all of it is answered, or until reading or
/// writing fails. Returning, or dropping the future, cancels the calls that still run.
pub async fn serve(
    backend: impl Backend,
    reader: impl AsyncRead + Send + Unpin + 'static,
    writer: impl AsyncWrite + Send + Unpin + 'static,
) {
    serve_boxed(Box::new(backend), BufReader::new(Box::new(reader)), Box::new(writer)).await;
}

/// This is not generic, so the server is compiled once.
async fn serve_boxed(backend: Box<dyn Backend>, reader: Reader, mut writer: Writer) {
    let (outbox, answers) = Outbox::new();
    let connection = Connection {
        methods: Arc::new(Methods::new(backend, outbox.clone())),
        outbox,
        negotiation: Negotiation::default(),
        running: Vec::new(),
    };

    tokio::select! {
        _ = connection.read_requests(reader) => {}
        _ = write_answers(answers, &mut writer) => return,
    }
    let _ = writer.shutdown().await;
}

struct Connection {
    methods: Arc<Methods>,
    outbox: Outbox,
    negotiation: Negotiation,
    /// A client may use an id twice, so this is no map.
    running: Vec<Running>,
}

/// A request's task, which is cancelled when this is dropped.
struct Running {
    id: RequestId,
    task: AbortHandle,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Connection {
    /// Reads until input ends, and then waits for the answers. A line is read before it is known
    /// to have a slot, so a cancellation gets through when all are taken.
    async fn read_requests(mut self, mut reader: Reader) -> io::Result<()> {
        loop {
            let mut bytes = read_line(&mut reader, REQUEST_BYTES + 1).await?;
            if bytes.is_empty() {
                self.outbox.settled().await;
                return Ok(());
            }
            if bytes.len() > REQUEST_BYTES && bytes.ends_with(b"\r") {
                bytes.extend(read_line(&mut reader, 1).await?);
            }
            let too_long = bytes.len() > REQUEST_BYTES && !bytes.ends_with(b"\n");
            let line = if too_long { Line::too_long(&bytes) } else { Line::parse(&bytes) };
            drop(bytes);
            self.dispatch(line).await;
            if too_long {
                skip_line(&mut reader).await?;
            }
        }
    }

    async fn dispatch(&mut self, line: Line) {
        let requests = line.messages.iter().filter(|message| message.needs_answer()).count();
        let exchange = Arc::new(self.outbox.admit(requests, line.batch).await);
        self.running.retain(|running| !running.task.is_finished());
        for message in line.messages {
            match message {
                Message::Request(request) => self.start(request, Arc::clone(&exchange)),
                Message::Cancel(id) => self.running.retain(|running| running.id != id),
                Message::Invalid(id, error) => exchange.answer(id.as_ref(), Err(error)),
                Message::Ignored => {}
            }
        }
    }

    fn start(&mut self, Request { id, method, params }: Request, exchange: Arc<Exchange>) {
        // The handshake takes effect here, in the order of the lines, and not in its task.
        let revision = match self.negotiation.revision_of(&method, &params) {
            Ok(revision) => revision,
            Err(error) => return exchange.answer(Some(&id), Err(error)),
        };
        let methods = Arc::clone(&self.methods);
        let answered_id = id.clone();
        let task = tokio::spawn(async move {
            let answering = AssertUnwindSafe(methods.answer(revision, &method, params));
            let outcome = answering.catch_unwind().await.unwrap_or_else(|_| {
                let problem = "the server met a bug of its own; its log has the details";
                Err(Error::new(INTERNAL_ERROR, problem))
            });
            exchange.answer(Some(&answered_id), outcome);
        });
        self.running.push(Running { id, task: task.abort_handle() });
    }
}

/// Reads a line with its end, or as much of it as `limit` allows.
async fn read_line(reader: &mut Reader, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(limit as u64).read_until(b'\n', &mut bytes).await?;
    Ok(bytes)
}

async fn skip_line(reader: &mut Reader) -> io::Result<()> {
    while read_line(reader, 8192).await?.last().is_some_and(|&byte| byte != b'\n') {}
    Ok(())
}

/// Writes until that fails.
async fn write_answers(
    mut answers: mpsc::UnboundedReceiver<Answer>,
    writer: &mut Writer,
) -> io::Result<()> {
    while let Some(answer) = answers.recv().await {
        writer.write_all(&answer.line).await?;
        writer.flush().await?;
    }
    Ok(())
}
