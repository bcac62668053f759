//! The one socket. A connection speaks MCP, or the stream protocol if it opens with a zero byte.

pub mod dbus;
mod listener;
mod stream;

use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use rigd_api::ops::Side;
use rigd_api::stream::INTRODUCTION;
use rigd_base::{ErrorType, Failure, Reply, limits};
use rigd_frames::Name;
use rigd_mcp::Listing;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Interest};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::Semaphore;

pub use self::listener::Socket;
use crate::gate::Caller;
use crate::ops::Dispatcher;

/// How long a connection past the limit has to say which protocol it is to be refused in.
const REFUSAL_TIMEOUT: Duration = Duration::from_secs(1);

/// One caller's way to the rig.
pub struct Client {
    dispatcher: Arc<Dispatcher>,
    caller: Caller,
}

#[rigd_mcp::async_trait]
impl rigd_mcp::Backend for Client {
    async fn tools(&self) -> Vec<Listing> {
        let tools = self.dispatcher.listed_tools(&[]).into_iter();
        let tools = tools.filter(|tool| tool.spec.side == Side::Daemon);
        // Making the schemas takes milliseconds.
        rigd_base::work::elsewhere(async { tools.map(Listing::from).collect() }).await
    }

    async fn call(&self, tool: &str, arguments: Value) -> Reply {
        self.dispatcher.call(&self.caller, tool, arguments).await
    }
}

pub async fn accept_forever(listener: UnixListener, dispatcher: Arc<Dispatcher>) {
    let places = Arc::new(Semaphore::new(limits::CONNECTIONS));
    loop {
        let connection = match listener.accept().await {
            Ok((connection, _)) => connection,
            Err(error) => {
                // rigd is most likely out of descriptors. The client waits in the backlog.
                log::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_secs(1)).await;
                continue;
            }
        };
        let dispatcher = Arc::clone(&dispatcher);
        let place = Arc::clone(&places).try_acquire_owned();
        tokio::spawn(async move {
            match place {
                Ok(_place) => serve(connection, dispatcher).await,
                Err(_) => drop(tokio::time::timeout(REFUSAL_TIMEOUT, refuse(connection)).await),
            }
        });
    }
}

/// The name that a relay gives for its caller, before anything that the caller can send.
async fn introduction(
    reader: &mut (impl AsyncBufReadExt + Unpin),
) -> std::io::Result<Option<Name>> {
    if reader.fill_buf().await?.first() != Some(&INTRODUCTION) {
        return Ok(None);
    }
    reader.consume(1);
    let mut line = String::new();
    reader.take(Name::MAX_LEN as u64 + 1).read_line(&mut line).await?;
    line.trim_end_matches('\n').parse().map(Some).map_err(std::io::Error::other)
}

/// Tells whether the connection opens as the stream protocol does, or `None` if it says nothing.
async fn opens_stream(reader: &mut (impl AsyncBufReadExt + Unpin)) -> Option<bool> {
    let is_stream = *reader.fill_buf().await.ok()?.first()? == rigd_api::stream::OPENING;
    reader.consume(usize::from(is_stream));
    Some(is_stream)
}

async fn serve(connection: UnixStream, dispatcher: Arc<Dispatcher>) {
    let Ok(peer) = connection.peer_cred() else { return };
    let (reader, writer) = connection.into_split();
    let mut reader = BufReader::new(reader);
    let Ok(name) = introduction(&mut reader).await else { return };
    let client =
        Client { dispatcher, caller: Caller::on_socket(peer.uid(), peer.pid(), name.as_ref()) };
    match opens_stream(&mut reader).await {
        Some(true) => drop(stream::serve(&client, reader, writer).await),
        Some(false) => {
            let gone = hang_up(writer.as_ref().as_fd().try_clone_to_owned());
            tokio::select! {
                biased;
                () = rigd_mcp::serve(client, reader, writer) => {}
                Ok(()) = gone => {}
            }
        }
        None => {}
    }
}

/// Ends when the client has closed both directions. One that has only finished sending still gets
/// its answers, and reading cannot tell the two apart.
async fn hang_up(connection: std::io::Result<OwnedFd>) -> std::io::Result<()> {
    let connection = UnixStream::from_std(connection?.into())?;
    while !connection.ready(Interest::WRITABLE).await?.is_write_closed() {
        // This makes the next turn wait for the socket's state to change.
        let _ = connection
            .try_io(Interest::WRITABLE, || Err::<(), _>(std::io::ErrorKind::WouldBlock.into()));
    }
    Ok(())
}

async fn refuse(connection: UnixStream) -> std::io::Result<()> {
    let failure = Failure::new(
        ErrorType::TooManyClients,
        format!("rigd has {} connections, which is its limit", limits::CONNECTIONS),
        "some client opens connections and does not close them; `ss -xp` shows whose they are",
    );
    let (reader, mut writer) = connection.into_split();
    let mut reader = BufReader::new(reader);
    introduction(&mut reader).await?;
    if opens_stream(&mut reader).await == Some(true) {
        stream::refuse(failure, &mut writer).await?;
    } else {
        let error =
            json!({"code": -32000, "message": failure.summary, "data": Reply::from(failure)});
        let line = json!({"jsonrpc": "2.0", "id": null, "error": error});
        writer.write_all(format!("{line}\n").as_bytes()).await?;
    }
    // Closing with input unread would reset the connection before the client has read why.
    writer.shutdown().await?;
    tokio::io::copy(&mut reader, &mut tokio::io::sink()).await.map(drop)
}
