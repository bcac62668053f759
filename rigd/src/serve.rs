//! The one socket. A connection speaks MCP, or the stream protocol if it opens with a zero byte.

mod listener;
mod stream;

use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use nix::unistd::{Uid, User};
use rigd_api::ops::Tool;
use rigd_api::{ErrorType, Failure, Reply, limits};
use serde_json::{Value, json};
use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Interest};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::Semaphore;

pub use self::listener::SocketFile;
use crate::ops::{self, Caller};
use crate::rig::Rig;

/// How long a connection past the limit has to say which protocol it is to be refused in.
const REFUSAL_PATIENCE: Duration = Duration::from_secs(1);

/// One caller's way to the rig.
pub struct Client {
    rig: Arc<Rig>,
    caller: Caller,
}

impl rigd_mcp::Backend for Client {
    async fn tools(&self) -> Vec<&'static Tool> {
        ops::listed_tools(&self.rig, &[])
    }

    async fn call(&self, tool: &str, arguments: Value) -> Reply {
        ops::call(&self.rig, &self.caller, tool, arguments).await
    }
}

pub async fn accept_forever(listener: UnixListener, rig: Arc<Rig>) {
    let places = Arc::new(Semaphore::new(limits::CONNECTIONS));
    loop {
        let connection = match listener.accept().await {
            Ok((connection, _)) => connection,
            Err(error) => {
                // Out of descriptors, most likely. The client waits in the backlog.
                log::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_secs(1)).await;
                continue;
            }
        };
        let (rig, place) = (Arc::clone(&rig), Arc::clone(&places).try_acquire_owned());
        tokio::spawn(async move {
            match place {
                Ok(_place) => serve(connection, rig).await,
                Err(_) => drop(tokio::time::timeout(REFUSAL_PATIENCE, refuse(connection)).await),
            }
        });
    }
}

/// Whether the connection opens as the stream protocol does. `None` if it says nothing.
async fn opens_stream(reader: &mut (impl AsyncBufReadExt + Unpin)) -> Option<bool> {
    let is_stream = *reader.fill_buf().await.ok()?.first()? == rigd_api::stream::OPENING;
    reader.consume(usize::from(is_stream));
    Some(is_stream)
}

async fn serve(connection: UnixStream, rig: Arc<Rig>) {
    let Ok(peer) = connection.peer_cred() else { return };
    let client = Client { rig, caller: caller_of(peer.uid(), peer.pid()) };
    let (reader, writer) = connection.into_split();
    let mut reader = BufReader::new(reader);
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
    let connection = AsyncFd::with_interest(connection?, Interest::WRITABLE)?;
    loop {
        let mut readiness = connection.writable().await?;
        if readiness.ready().is_write_closed() {
            return Ok(());
        }
        readiness.clear_ready();
    }
}

async fn refuse(connection: UnixStream) -> std::io::Result<()> {
    let failure = Failure::new(
        ErrorType::TooManyClients,
        format!("rigd has {} connections, which is its limit", limits::CONNECTIONS),
        "some client opens connections and does not close them; `ss -xp` shows whose they are",
    );
    let (reader, mut writer) = connection.into_split();
    let mut reader = BufReader::new(reader);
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

fn caller_of(uid: u32, pid: Option<i32>) -> Caller {
    let user = User::from_uid(Uid::from_raw(uid)).ok().flatten();
    let name = user.map_or_else(String::new, |user| format!(" ({})", user.name));
    let pid = pid.filter(|&pid| pid > 0).map_or_else(String::new, |pid| format!(" pid {pid}"));
    Caller(format!("uid {uid}{name}{pid}").into())
}
