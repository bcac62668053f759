//! The daemon's side of the stream protocol, which [`rigd_api::stream`] defines.

mod export;
mod follow;
mod watch;
mod wire;

use std::io;
use std::sync::Arc;

use rigd_api::stream::{Answer, Ask, Hello, PROTOCOL, TimelineId};
use rigd_base::work::{self, Share, panics};
use rigd_base::{Failure, Reply, limits, progress};
use rigd_frames::{Name, Seq};
use rigd_rigfile::ResourceKind;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::net::unix::OwnedWriteHalf;
use tokio::sync::Mutex;

use self::wire::Sender;
use super::Client;
use crate::hw::{Hardware, Setup};
use crate::ops::query_of;

/// A stream takes the sender with it to the pool.
type SharedSender = Arc<Mutex<Sender<OwnedWriteHalf>>>;

fn failed(failure: Failure) -> Answer {
    Answer::Reply(Reply::from(failure).to_string())
}

pub async fn serve(
    client: &Client,
    mut reader: impl AsyncRead + Unpin,
    writer: OwnedWriteHalf,
) -> io::Result<()> {
    let (sender, share) = (Arc::new(Mutex::new(Sender::new(writer))), Share::default());
    sender.lock().await.send(&Hello::ours()).await?;
    let outcome = async {
        // The client knows from our greeting which side is older, and says so.
        let hello = wire::receive::<Hello>(&mut reader).await?.and_then(Result::ok);
        if hello.is_none_or(|hello| hello.protocol != PROTOCOL) {
            return Ok(());
        }
        while let Some(ask) = wire::receive(&mut reader).await? {
            let account = share.account();
            let answering = async {
                let last = match ask {
                    Ok(ask) => answer(client, ask, &sender).await?,
                    Err(refusal) => failed(refusal),
                };
                account.finish();
                sender.lock().await.send(&last).await
            };
            tokio::select! {
                biased;
                answered = account.scope(answering) => answered?,
                // The client has closed, or has spoken out of turn.
                () = has_spoken(&mut reader) => break,
            }
        }
        io::Result::Ok(())
    };
    let error = match outcome.await {
        Err(error) if error.kind() != io::ErrorKind::TimedOut => error,
        outcome => return outcome,
    };
    let failure = Failure::invalid_argument(
        format!("rigd cannot read the request: {error}"),
        format!(
            "a request has at most {} bytes; if it had, hilctl is newer than rigd",
            limits::REQUEST_BYTES
        ),
    );
    sender.lock().await.send(&failed(failure)).await
}

async fn has_spoken(reader: &mut (impl AsyncRead + Unpin)) {
    let _ = reader.read_u8().await;
}

/// Returns the last answer.
async fn answer(client: &Client, ask: Ask, sender: &SharedSender) -> io::Result<Answer> {
    let Client { dispatcher, caller } = client;
    let reply = match ask {
        Ask::Call { tool, arguments } => dispatcher.call_with_text(caller, &tool, &arguments).await,
        Ask::WatchedCall { tool, arguments } => {
            // If sending fails here, it does for the reply too.
            let show =
                |step| async move { drop(sender.lock().await.send(&Answer::Progress(step)).await) };
            progress::watched(dispatcher.call_with_text(caller, &tool, &arguments), show).await
        }
        ask => {
            let client = Client { dispatcher: Arc::clone(dispatcher), caller: caller.clone() };
            let mut sender = Arc::clone(sender).lock_owned().await;
            let answering = async move { answer_on_pool(&client, ask, &mut sender).await };
            let outcome = panics::contain_future(work::elsewhere(answering)).await;
            return outcome.unwrap_or_else(|bug| Ok(failed(bug)));
        }
    };
    Ok(Answer::Reply(work::aside(move || reply.to_string()).await))
}

/// Returns the last answer to what is not a call.
async fn answer_on_pool(
    Client { dispatcher, caller }: &Client,
    ask: Ask,
    sender: &mut Sender<OwnedWriteHalf>,
) -> io::Result<Answer> {
    let hw = &*dispatcher.control.hw;
    Ok(match ask {
        Ask::Call { .. } | Ask::WatchedCall { .. } => unreachable!("the dispatcher places calls"),
        Ask::ListTools { toolsets } => {
            let tools = dispatcher.listed_tools(caller, &toolsets);
            Answer::Tools(tools.iter().map(|tool| tool.spec.name.to_owned()).collect())
        }
        Ask::Allows { tool, arguments } => {
            dispatcher.allows(caller, &tool, &arguments).await.map_or_else(failed, |()| Answer::End)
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
    })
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
