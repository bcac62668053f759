//! The socket's binary protocol, which carries hilctl's calls and bulk streams.
//!
//! The client sends a zero byte, its [`Hello`], and then requests, each after the answer to the one
//! before. The daemon sends its own [`Hello`] and then answers. Every message is a little-endian
//! `u32` length and that many bytes of postcard. Closing the connection cancels a request.
//!
//! Postcard is positional: add variants at the end, and change nothing else without a new
//! [`PROTOCOL`]. [`Hello`] never changes.

mod watch;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures::{SinkExt, StreamExt};
use rigd_base::progress::Progress;
use rigd_base::{ErrorType, Failure, VERSION};
use rigd_frames::stored::Packet;
use rigd_frames::{Name, Seq};
use rigd_rigfile::{ResourceKind, Toolset};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::bytes::Bytes;
use tokio_util::codec::{FramedRead, FramedWrite, LengthDelimitedCodec};

pub use self::watch::{Fired, Interval, Watch};

/// The first byte of a connection that speaks this protocol. No JSON text begins with it.
pub const OPENING: u8 = 0;
/// The first byte of an [`introduction`].
pub const INTRODUCTION: u8 = 1;
pub const PROTOCOL: u32 = 1;
/// The largest answer. Requests have the smaller [`rigd_base::limits::REQUEST_BYTES`].
pub const ANSWER_BYTES: usize = 64 << 20;
/// A followed timeline sends [`Answer::Events`] at least this often, if only to show its cursor.
pub const HEARTBEAT: Duration = Duration::from_secs(1);

/// What a relay sends ahead of its caller's bytes, in either protocol, to name that caller in the
/// audit trail. Only the first on a connection counts, so the caller cannot choose another name.
pub fn introduction(caller: &Name) -> Vec<u8> {
    [&[INTRODUCTION], caller.as_bytes(), b"\n"].concat()
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hello {
    pub protocol: u32,
    pub version: String,
}

impl Hello {
    pub fn ours() -> Self {
        Self { protocol: PROTOCOL, version: VERSION.to_owned() }
    }

    /// Whether a client can talk to the daemon that said this.
    pub fn check_daemon(&self) -> Result<(), Failure> {
        let older = match self.protocol.cmp(&PROTOCOL) {
            std::cmp::Ordering::Equal => return Ok(()),
            std::cmp::Ordering::Less => "rigd on the bench",
            std::cmp::Ordering::Greater => "this hilctl",
        };
        Err(Failure::new(
            ErrorType::VersionMismatch,
            format!(
                "hilctl {VERSION} cannot talk to rigd {}; upgrade {older}",
                rigd_base::text::printable(&self.version)
            ),
            format!("rigd speaks stream protocol {} and hilctl speaks {PROTOCOL}", self.protocol),
        ))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ask {
    /// Answered by [`Answer::Reply`]. `arguments` is JSON.
    Call { tool: String, arguments: String },
    /// Answered by [`Answer::Tools`]. With no toolsets, those of the rig file are listed.
    ListTools { toolsets: Vec<Toolset> },
    /// Answered by [`Answer::Following`], any number of [`Answer::Events`], and [`Answer::End`].
    /// An [`Answer::Reply`] that holds a failure can take the place of any of them, and ends it.
    Follow(Follow),
    /// Answered by [`Answer::End`] if the rig file allows this call, and else by the failure that
    /// it would give. Nothing is done.
    Allows { tool: String, arguments: String },
    /// Answered by [`Answer::End`]. The client has itself refused a call, which `last_error` is
    /// to show. `failure` is JSON.
    Refused { tool: String, failure: String },
    /// Answered by an [`Answer::Dbc`] for each DBC that these buses have, and [`Answer::End`].
    Dbcs { buses: Vec<Name> },
    /// Answered as [`Self::Follow`] is, but the events are only the gaps that could hide the
    /// condition, and [`Answer::Fired`] ends it sooner.
    Watch(Watch),
    /// All of a `capture_export`, whose `arguments` are JSON. Answered as [`Self::Follow`] is, with
    /// [`Answer::Exported`] for its end.
    Export { arguments: String },
    /// As [`Ask::Call`], with any number of [`Answer::Progress`] ahead of the reply.
    WatchedCall { tool: String, arguments: String },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Follow {
    /// The resources to follow, or none for all. Events of the whole rig always come.
    pub resources: Vec<Name>,
    pub start: Start,
    /// How long from now to go on; zero stops at the present, and `None` never stops.
    pub duration: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Start {
    Now,
    Since(Duration),
    Cursor(Seq),
    /// As `Since`, for a time that nobody has asked for. So it is no gap if the recording is younger.
    Recent(Duration),
    /// All since the daemon's latest start.
    DaemonStart,
}

/// Tells one state folder's history from another's, in which its cursors mean nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TimelineId(pub u64);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    /// A [`rigd_base::Reply`] as JSON.
    Reply(String),
    /// The names of the tools that the rig can serve.
    Tools(Vec<String>),
    /// Nothing at or after `cursor` will be missed.
    Following {
        resources: Vec<(Name, ResourceKind)>,
        cursor: Seq,
        timeline: TimelineId,
    },
    /// Following again from `cursor` loses and repeats nothing, but for gaps that are still open:
    /// every stream begins with those.
    Events {
        packets: Vec<Packet>,
        cursor: Seq,
    },
    End,
    /// A file as rigd loaded it. Those of a bus come in the order of the rig file.
    Dbc {
        bus: Name,
        bytes: Arc<[u8]>,
    },
    Fired(Fired),
    /// The result of an export, as JSON, but for what only the writer of the log knows.
    Exported(String),
    Progress(Progress),
}

fn codec(limit: usize) -> LengthDelimitedCodec {
    LengthDelimitedCodec::builder().little_endian().max_frame_length(limit).new_codec()
}

pub struct Receiver<R>(FramedRead<R, LengthDelimitedCodec>);

impl<R: AsyncRead + Unpin> Receiver<R> {
    /// A message longer than `limit` is refused before anything is allocated for it.
    pub fn new(reader: R, limit: usize) -> Self {
        Self(FramedRead::new(reader, codec(limit)))
    }

    /// Returns the next message, or `None` if the other side has closed. It is safe to cancel.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        let Some(frame) = self.0.next().await.transpose()? else { return Ok(None) };
        postcard::from_bytes(&frame)
            .map(Some)
            .map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
    }
}

pub struct Sender<W>(FramedWrite<W, LengthDelimitedCodec>);

impl<W: AsyncWrite + Unpin> Sender<W> {
    pub fn new(writer: W) -> Self {
        Self(FramedWrite::new(writer, codec(ANSWER_BYTES)))
    }

    pub async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.0.send(Bytes::from(postcard::to_stdvec(message).map_err(io::Error::other)?)).await
    }
}
