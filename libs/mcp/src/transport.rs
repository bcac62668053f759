//! JSON lines between the client and rmcp's service.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;

use rigd_base::limits::REQUEST_BYTES;
use rmcp::RoleServer;
use rmcp::model::{
    CancelledNotification, CancelledNotificationParam, ClientJsonRpcMessage, ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader,
};
use tokio::sync::mpsc;

use crate::incoming::{Line, Message};
use crate::ledger::{Answer, Ledger};

/// The transport as rmcp sees it. Its input never ends while a request is open.
pub struct ServiceEnd {
    pub messages: mpsc::Receiver<ClientJsonRpcMessage>,
    pub ledger: Arc<Ledger>,
}

impl Transport<RoleServer> for ServiceEnd {
    type Error = Infallible;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Infallible>> + Send + 'static {
        self.ledger.answer(message);
        std::future::ready(Ok(()))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.messages.recv().await
    }

    async fn close(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}

/// Reads until input ends. A line is read before it is known to have a slot, so a cancellation
/// gets through when all are taken.
pub async fn read_requests(
    reader: impl AsyncRead + Unpin,
    ledger: &Ledger,
    service: &mpsc::Sender<ClientJsonRpcMessage>,
) -> io::Result<()> {
    let mut reader = BufReader::new(reader);
    loop {
        let mut bytes = read_line(&mut reader, REQUEST_BYTES + 1).await?;
        if bytes.is_empty() {
            return Ok(());
        }
        if bytes.len() > REQUEST_BYTES && bytes.ends_with(b"\r") {
            bytes.extend(read_line(&mut reader, 1).await?);
        }
        let too_long = bytes.len() > REQUEST_BYTES && !bytes.ends_with(b"\n");
        let line = if too_long { Line::too_long(&bytes) } else { Line::parse(&bytes) };
        drop(bytes);
        dispatch(line, ledger, service).await;
        if too_long {
            skip_line(&mut reader).await?;
        }
    }
}

/// A line with its end, or as much of it as `limit` allows.
async fn read_line(reader: impl AsyncBufRead + Unpin, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(limit as u64).read_until(b'\n', &mut bytes).await?;
    Ok(bytes)
}

async fn skip_line(mut reader: impl AsyncBufRead + Unpin) -> io::Result<()> {
    while read_line(&mut reader, 8192).await?.last().is_some_and(|&byte| byte != b'\n') {}
    Ok(())
}

async fn dispatch(line: Line, ledger: &Ledger, service: &mpsc::Sender<ClientJsonRpcMessage>) {
    let requests = line.messages.iter().filter(|message| message.needs_answer()).count();
    let exchange = ledger.admit(requests, line.batch).await;
    // Sending fails only once the service has ended, and that ends the connection.
    for message in line.messages {
        match message {
            Message::Request(id, request) => {
                let ticket = ledger.open(id, exchange.clone());
                let _ = service.send(ClientJsonRpcMessage::request(*request, ticket)).await;
            }
            Message::Cancel(id) => {
                for ticket in ledger.cancel(&id) {
                    let params = CancelledNotificationParam::new(Some(ticket), None);
                    let notification = CancelledNotification::new(params).into();
                    let _ = service.send(ClientJsonRpcMessage::notification(notification)).await;
                }
            }
            Message::Invalid(id, error) => exchange.refuse(id, &error),
            Message::Ignored => {}
        }
    }
}

/// Writes until that fails.
pub async fn write_answers(
    mut answers: mpsc::UnboundedReceiver<Answer>,
    writer: &mut (impl AsyncWrite + Unpin),
) -> io::Result<()> {
    while let Some(answer) = answers.recv().await {
        writer.write_all(&answer.line).await?;
        writer.flush().await?;
    }
    Ok(())
}
