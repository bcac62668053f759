//! One client: its lines are read, each request runs as a task, and the answers are written.

use std::io;
use std::sync::Arc;

use rigd_base::json::Weight;
use rigd_base::limits::REQUEST_BYTES;
use rigd_base::work::{self, Share, panics};
use rigd_base::{Failure, memory};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::AbortHandle;

use crate::backend::Backend;
use crate::incoming::{Line, Message, is_stop};
use crate::methods::Methods;
use crate::outgoing::{Answer, Exchange, Outbox};
use crate::revision::Negotiation;
use crate::rpc::{Error, INTERNAL_ERROR, Request, RequestId};

/// A line is read in pieces of this size. Each but the first needs room in the budget of memory.
const PIECE_BYTES: usize = 16 << 10;
/// What the unanswered requests of one connection may weigh while memory is short.
const ROOM_BYTES: usize = 2 << 20;

type Reader = BufReader<Box<dyn AsyncRead + Send + Unpin>>;
type Writer = Box<dyn AsyncWrite + Send + Unpin>;

/// Serves one client until its input has ended and all of it is answered, or until reading or
/// writing fails. Returning, or dropping the future, cancels the calls that still run, but for a stop.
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
    let methods = Arc::new(Methods::new(backend, outbox.clone()));
    let connection = Connection {
        methods: Arc::clone(&methods),
        outbox,
        negotiation: Negotiation::default(),
        running: Vec::new(),
        share: Share::default(),
        room: Arc::new(Semaphore::new(ROOM_BYTES)),
    };

    tokio::select! {
        _ = connection.read_requests(reader) => {}
        () = methods.watch_tools() => {}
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
    share: Share,
    room: Arc<Semaphore>,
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
            let (bytes, refusal) = read_request(&mut reader).await?;
            if bytes.is_empty() {
                self.outbox.settled().await;
                return Ok(());
            }
            let is_cut = refusal.is_some() && !bytes.ends_with(b"\n");
            let (line, room) = match refusal {
                Some(refusal) => (Line::refused(&bytes, refusal), None),
                None => self.parse(bytes).await,
            };
            self.dispatch(line, room).await;
            if is_cut {
                skip_line(&mut reader).await?;
            }
        }
    }

    /// Also returns the part of the connection's room that the line takes until it is answered.
    async fn parse(&self, bytes: Vec<u8>) -> (Line, Option<OwnedSemaphorePermit>) {
        let admitted = Weight::of(&bytes).and_then(|weight| Ok((weight, self.room_for(weight)?)));
        match admitted {
            Ok((weight, room)) if weight.is_heavy() => {
                let head = bytes[..bytes.len().min(PIECE_BYTES)].to_vec();
                let parsing = work::with_room(move || Line::parse(&bytes));
                // Reading must go on even while the connection's own share is taken.
                let line = Share::default().account().scope(parsing).await;
                (line.unwrap_or_else(|refusal| Line::refused(&head, refusal)), room)
            }
            Ok((_, room)) => (Line::parse(&bytes), room),
            Err(refusal) => (Line::refused(&bytes, refusal), None),
        }
    }

    /// A connection may have more than its room for as long as memory is not short.
    fn room_for(&self, weight: Weight) -> Result<Option<OwnedSemaphorePermit>, Failure> {
        if weight.is_light() {
            return Ok(None);
        }
        memory::check()?;
        match Arc::clone(&self.room).try_acquire_many_owned(weight.0.min(ROOM_BYTES) as u32) {
            Err(_) if memory::is_short() => Err(memory::refusal()),
            room => Ok(room.ok()),
        }
    }

    async fn dispatch(&mut self, line: Line, room: Option<OwnedSemaphorePermit>) {
        let exchange = Arc::new(self.outbox.admit(&line, room).await);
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

    fn start(&mut self, request: Request, exchange: Arc<Exchange>) {
        // A stop is often the last thing that a client sends before it ends.
        let can_be_cancelled = !is_stop(&request);
        let Request { id, method, params } = request;
        // The handshake takes effect here, in the order of the lines, and not in its task.
        let revision = match self.negotiation.revision_of(&method, &params) {
            Ok(revision) => revision,
            Err(error) => return exchange.answer(Some(&id), Err(error)),
        };
        let methods = Arc::clone(&self.methods);
        let answered_id = id.clone();
        let account = self.share.account();
        let task = tokio::spawn(account.clone().scope(async move {
            let answering = panics::contain_future(methods.answer(revision, &method, params));
            let outcome = answering.await.unwrap_or_else(|_| {
                let problem = "the server met a bug of its own; its log has the details";
                Err(Error::new(INTERNAL_ERROR, problem))
            });
            work::aside(move || {
                exchange.answer(Some(&answered_id), outcome);
                exchange.keep(account);
            })
            .await;
        }));
        if can_be_cancelled {
            self.running.push(Running { id, task: task.abort_handle() });
        }
    }
}

/// Reads a line with its end, or else its beginning and the reason why the rest is not taken.
async fn read_request(reader: &mut Reader) -> io::Result<(Vec<u8>, Option<Failure>)> {
    let mut bytes = read_line(reader, PIECE_BYTES).await?;
    let mut goes_on = bytes.len() == PIECE_BYTES;
    while goes_on && !bytes.ends_with(b"\n") && bytes.len() <= REQUEST_BYTES {
        if let Err(refusal) = memory::check() {
            return Ok((bytes, Some(refusal)));
        }
        let most = PIECE_BYTES.min(REQUEST_BYTES + 1 - bytes.len());
        let piece = memory::unless_hoarded(read_line(reader, most)).await??;
        goes_on = piece.len() == most;
        bytes.extend(piece);
    }
    if bytes.len() > REQUEST_BYTES && bytes.ends_with(b"\r") {
        bytes.extend(read_line(reader, 1).await?);
    }
    let too_long = (bytes.len() > REQUEST_BYTES && !bytes.ends_with(b"\n")).then(|| {
        let summary = format!("the request is longer than the limit of {REQUEST_BYTES} bytes");
        Failure::invalid_argument(summary, "send it in parts")
    });
    Ok((bytes, too_long))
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
        memory::unless_hoarded(writer.write_all(&answer.line)).await??;
        writer.flush().await?;
    }
    Ok(())
}
