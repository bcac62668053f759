//! The daemon's side of the stream protocol, which [`rigd_api::stream`] defines.

mod export;
mod follow;
mod watch;

use std::io;

use rigd_api::stream::{Answer, Ask, Hello, PROTOCOL, Receiver, Sender, TimelineId};
use rigd_base::{Failure, Reply, limits, progress};
use rigd_frames::{Name, Seq};
use rigd_rigfile::ResourceKind;

use tokio::io::{AsyncRead, AsyncWrite};

use super::Client;
use crate::hw::{Hardware, Setup};
use crate::ops::query_of;

pub async fn refuse(failure: Failure, writer: impl AsyncWrite + Unpin) -> io::Result<()> {
    let mut sender = Sender::new(writer);
    sender.send(&Hello::ours()).await?;
    sender.send(&failed(failure)).await
}

fn failed(failure: Failure) -> Answer {
    Answer::Reply(Reply::from(failure).to_string())
}

pub async fn serve(
    client: &Client,
    reader: impl AsyncRead + Unpin,
    writer: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let mut receiver = Receiver::new(reader, limits::REQUEST_BYTES);
    let mut sender = Sender::new(writer);
    sender.send(&Hello::ours()).await?;
    let outcome = async {
        // The client knows from our greeting which side is older, and says so.
        if receiver.receive::<Hello>().await?.is_none_or(|hello| hello.protocol != PROTOCOL) {
            return Ok(());
        }
        while let Some(ask) = receiver.receive().await? {
            tokio::select! {
                biased;
                answered = answer(client, ask, &mut sender) => answered?,
                // The client has closed, or has spoken out of turn.
                _ = receiver.receive::<()>() => break,
            }
        }
        io::Result::Ok(())
    };
    let Err(error) = outcome.await else { return Ok(()) };
    let failure = Failure::invalid_argument(
        format!("rigd cannot read the request: {error}"),
        format!(
            "a request has at most {} bytes; if it had, hilctl is newer than rigd",
            limits::REQUEST_BYTES
        ),
    );
    sender.send(&failed(failure)).await
}

async fn answer(
    client: &Client,
    ask: Ask,
    sender: &mut Sender<impl AsyncWrite + Unpin>,
) -> io::Result<()> {
    let Client { dispatcher, caller } = client;
    let hw = &*dispatcher.control.hw;
    let last = match ask {
        Ask::Call { tool, arguments } => {
            Answer::Reply(dispatcher.call_with_text(caller, &tool, &arguments).await.to_string())
        }
        Ask::WatchedCall { tool, arguments } => {
            let shared = &tokio::sync::Mutex::new(&mut *sender);
            // If sending fails here, it does for the reply too.
            let show =
                |step| async move { drop(shared.lock().await.send(&Answer::Progress(step)).await) };
            let call = dispatcher.call_with_text(caller, &tool, &arguments);
            Answer::Reply(progress::watched(call, show).await.to_string())
        }
        Ask::ListTools { toolsets } => {
            let tools = dispatcher.listed_tools(&toolsets);
            Answer::Tools(tools.iter().map(|tool| tool.spec.name.to_owned()).collect())
        }
        Ask::Allows { tool, arguments } => {
            dispatcher.allows(&tool, &arguments).map_or_else(failed, |()| Answer::End)
        }
        Ask::Refused { tool, failure } => {
            if let Ok(failure) = serde_json::from_str(&failure) {
                dispatcher.fail(caller, &tool, failure);
            }
            Answer::End
        }
        Ask::Dbcs { buses } => {
            let setup = hw.setup();
            for bus in setup.file.can.keys().filter(|bus| buses.contains(bus)) {
                for file in setup.file.catalog.files_of(bus) {
                    let bytes = file.bytes.clone();
                    sender.send(&Answer::Dbc { bus: bus.clone(), bytes }).await?;
                }
            }
            Answer::End
        }
        Ask::Follow(request) => ended(follow::serve(hw, &request, sender).await)?,
        Ask::Watch(request) => ended(watch::serve(hw, &request, sender).await)?,
        Ask::Export { arguments } => ended(export::serve(dispatcher, &arguments, sender).await)?,
    };
    sender.send(&last).await
}

fn ended(stream: Result<Answer, Broken>) -> io::Result<Answer> {
    match stream {
        Ok(last) => Ok(last),
        Err(Broken::Rig(failure)) => Ok(failed(failure)),
        Err(Broken::Connection(error)) => Err(error),
    }
}

#[derive(Debug, thiserror::Error)]
enum Broken {
    #[error(transparent)]
    Rig(#[from] Failure),
    #[error(transparent)]
    Connection(#[from] io::Error),
}

/// The named resources with their kinds, or all of them if no names are given.
fn resources_of(setup: &Setup, names: &[Name]) -> Result<Vec<(Name, ResourceKind)>, Failure> {
    if names.len() > limits::RESOURCES {
        let summary = format!("more than {} buses and ports are named", limits::RESOURCES);
        return Err(Failure::invalid_argument(summary, "name each once, or none for all"));
    }
    if names.is_empty() {
        return Ok(setup.file.resources().map(|(name, kind)| (name.clone(), kind)).collect());
    }
    names.iter().map(|name| Ok((name.clone(), setup.kind_of(name)?))).collect()
}

/// The first answer of a stream of events.
fn following(hw: &Hardware, resources: Vec<(Name, ResourceKind)>, cursor: Seq) -> Answer {
    Answer::Following { resources, cursor, timeline: TimelineId(hw.timeline.id) }
}
