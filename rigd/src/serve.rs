//! The one socket. A connection speaks MCP, or the stream protocol if it opens with a zero byte.

mod admission;
pub mod dbus;
mod listener;
mod stop_only;
mod stream;

use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use rigd_api::ops::{Side, Tool};
use rigd_api::stream::INTRODUCTION;
use rigd_base::{Failure, Reply};
use rigd_frames::Name;
use rigd_mcp::Listing;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Interest};
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{UnixListener, UnixStream};

use self::admission::{Admission, Place};
pub use self::listener::Socket;
use crate::gate::Caller;
use crate::ops::Dispatcher;

/// While every place is taken, a connection that has said nothing for this long loses its own.
const OPENING_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a connection past the limit is kept. It can only stop the rig.
const SPARE_TIMEOUT: Duration = Duration::from_secs(30);

/// One caller's way to the rig.
pub struct Client {
    dispatcher: Arc<Dispatcher>,
    caller: Caller,
}

impl Client {
    fn listed(&self) -> Vec<&'static Tool> {
        let mut tools = self.dispatcher.listed_tools(&self.caller, &[]);
        tools.retain(|tool| tool.spec.side == Side::Daemon);
        tools
    }
}

#[rigd_mcp::async_trait]
impl rigd_mcp::Backend for Client {
    async fn tools(&self) -> Vec<Listing> {
        let tools = self.listed();
        // Making the schemas takes milliseconds.
        let listing = async move { Listing::abridge(&tools, |tool| (tool.request_schema)()) };
        rigd_base::work::elsewhere(listing).await
    }

    async fn tool_names(&self) -> Option<Vec<&'static str>> {
        Some(self.listed().iter().map(|tool| tool.spec.name).collect())
    }

    async fn call(&self, tool: &str, arguments: Value) -> Reply {
        self.dispatcher.call(&self.caller, tool, arguments).await
    }
}

pub async fn accept_forever(listener: UnixListener, dispatcher: Arc<Dispatcher>) {
    let mut admission = Admission::new(listener);
    loop {
        let (connection, place) = admission.accept().await;
        let dispatcher = Arc::clone(&dispatcher);
        match place {
            Ok(place) => drop(tokio::spawn(serve(connection, place, dispatcher))),
            Err(refusal) => {
                let pid = connection.peer_cred().ok().and_then(|peer| peer.pid());
                let serving = async move {
                    serve_stop_only(open(connection).await?, dispatcher, refusal).await
                };
                let task = tokio::spawn(tokio::time::timeout(SPARE_TIMEOUT, serving));
                admission.keep_spare(pid, task.abort_handle()).await;
            }
        }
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

/// A connection that has said who is calling, and in which protocol.
struct Opened {
    caller: Caller,
    is_stream: bool,
    reader: BufReader<OwnedReadHalf>,
    writer: OwnedWriteHalf,
}

async fn open(connection: UnixStream) -> Option<Opened> {
    let peer = connection.peer_cred().ok()?;
    let (reader, writer) = connection.into_split();
    let mut reader = BufReader::new(reader);
    let name = introduction(&mut reader).await.ok()?;
    let is_stream = opens_stream(&mut reader).await?;
    let caller = Caller::on_socket(peer.uid(), peer.gid(), peer.pid(), name);
    Some(Opened { caller, is_stream, reader, writer })
}

async fn serve_stop_only(
    opened: Opened,
    dispatcher: Arc<Dispatcher>,
    refusal: Failure,
) -> Option<()> {
    let Opened { caller, is_stream, reader, writer } = opened;
    let client = stop_only::Client { dispatcher, caller, refusal };
    if is_stream {
        client.serve_stream(reader, writer).await.ok()
    } else {
        rigd_mcp::serve(client, reader, writer).await;
        Some(())
    }
}

async fn serve(connection: UnixStream, place: Place, dispatcher: Arc<Dispatcher>) {
    let opened = tokio::select! {
        biased;
        opened = open(connection) => opened,
        () = place.wanted_by_others(OPENING_TIMEOUT) => None,
    };
    let Some(opened) = opened else { return };
    let control = Arc::clone(&dispatcher.control);
    let caller = match control.processes.starters.identify(&opened.caller) {
        Ok(caller) => caller,
        Err(refusal) => {
            serve_stop_only(opened, dispatcher, refusal).await;
            return;
        }
    };
    let Opened { is_stream, reader, writer, .. } = opened;
    let _visit = control.places.visit(&caller);
    let client = Client { dispatcher, caller };
    if is_stream {
        return drop(stream::serve(&client, reader, writer).await);
    }
    let gone = hang_up(writer.as_ref().as_fd().try_clone_to_owned());
    tokio::select! {
        biased;
        () = rigd_mcp::serve(client, reader, writer) => {}
        Ok(()) = gone => {}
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
