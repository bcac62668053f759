//! The daemon's side of the stream protocol, which [`rigd_api::stream`] defines.

use std::io;
use std::time::Duration;

use rigd_api::stream::{
    Answer, Ask, Follow, HEARTBEAT, Hello, PROTOCOL, Receiver, Sender, Start, TimelineId,
};
use rigd_base::{Failure, Reply, limits, progress};
use rigd_frames::stored::Packer;
use rigd_frames::{Body, Event, MonoTime, Name, Seq};
use rigd_rigfile::ResourceKind;
use rigd_timeline::{Query, Reader, StartAt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::{Instant, timeout_at};

use super::Client;
use crate::hw::{Hardware, Setup};

/// One message holds about this many positions: frames, or bytes of a port. A client that does not
/// read holds one message in memory and a cursor, and nothing else.
const MESSAGE_POSITIONS: u64 = 8192;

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
    let (mut receiver, mut sender) =
        (Receiver::new(reader, limits::REQUEST_BYTES), Sender::new(writer));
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
        Ask::Follow(request) => ended(follow(hw, &request, sender).await.map(|()| Answer::End))?,
        Ask::Watch(request) => ended(super::watch::serve(hw, &request, sender).await)?,
        Ask::Export { arguments } => {
            ended(super::export::serve(dispatcher, &arguments, sender).await)?
        }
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
pub enum Broken {
    #[error(transparent)]
    Rig(#[from] Failure),
    #[error(transparent)]
    Connection(#[from] io::Error),
}

/// No names stand for all.
pub fn resources_of(setup: &Setup, names: &[Name]) -> Result<Vec<(Name, ResourceKind)>, Failure> {
    if names.len() > limits::RESOURCES {
        let summary = format!("more than {} buses and ports are named", limits::RESOURCES);
        return Err(Failure::invalid_argument(summary, "name each once, or none for all"));
    }
    let mut resources = Vec::new();
    for name in names {
        resources.push((name.clone(), setup.kind_of(name)?));
    }
    if resources.is_empty() {
        resources.extend(setup.file.resources().map(|(name, kind)| (name.clone(), kind)));
    }
    Ok(resources)
}

async fn follow(
    hw: &Hardware,
    request: &Follow,
    sender: &mut Sender<impl AsyncWrite + Unpin>,
) -> Result<(), Broken> {
    let (timeline, setup) = (&hw.timeline, hw.setup());
    let resources = resources_of(&setup, &request.resources)?;
    let began = timeline.clock.now();
    let present = timeline.settle().await?;
    let mut reader = timeline.reader(query_of(request.start, present), None).await?;
    sender
        .send(&Answer::Following {
            resources,
            cursor: reader.cursor(),
            timeline: TimelineId(timeline.id),
        })
        .await?;

    let stop_at =
        request.duration.filter(|span| !span.is_zero()).map_or(MonoTime::MAX, |span| began + span);
    let wanted = |event: &Event| {
        (request.resources.is_empty() || request.resources.iter().any(|name| event.concerns(name)))
            && match &event.body {
                Body::Gap(gap) => gap.from <= stop_at,
                _ => event.time <= stop_at,
            }
    };
    let mut packer = Packer::default();
    let begun_earlier = |gap: &&Event| gap.seq < reader.cursor() && wanted(gap);
    timeline.open_gaps().iter().filter(begun_earlier).for_each(|gap| packer.push(gap));

    let (mut end, mut last) = (present, request.duration == Some(Duration::ZERO));
    let mut heartbeat = Instant::now() + HEARTBEAT;
    loop {
        let caught_up = pack(&mut reader, end, &mut packer, wanted).await?;
        if packer.events() > 0 || Instant::now() >= heartbeat || (last && caught_up) {
            sender
                .send(&Answer::Events { packets: packer.take(), cursor: reader.cursor() })
                .await?;
            heartbeat = Instant::now() + HEARTBEAT;
        }
        if !caught_up {
            continue;
        } else if last {
            return Ok(());
        }
        let left = stop_at.since(timeline.clock.now());
        last = left.is_zero();
        end = if last {
            timeline.settle().await?
        } else {
            let wake = heartbeat.min(Instant::now() + left.min(HEARTBEAT));
            let _ = timeout_at(wake, timeline.grown_past(end)).await;
            timeline.end()
        };
    }
}

/// Packs about one message's worth. Returns whether that was all there is before `end`.
async fn pack(
    reader: &mut Reader<'_>,
    end: Seq,
    packer: &mut Packer,
    wanted: impl Fn(&Event) -> bool,
) -> Result<bool, Failure> {
    let enough = reader.cursor().advanced(MESSAGE_POSITIONS);
    while let Some(batch) = reader.next(end).await? {
        batch.iter().filter(|event| wanted(event)).for_each(|event| packer.push(event));
        if reader.cursor() >= enough {
            return Ok(false);
        }
    }
    Ok(true)
}

pub(super) const fn query_of(start: Start, present: rigd_frames::Seq) -> Query {
    let start = match start {
        Start::Now => StartAt::Now,
        Start::Since(span) => StartAt::Ago(span),
        Start::Cursor(cursor) => StartAt::Cursor(cursor),
    };
    Query::new(start, present)
}
