//! The client's side of rigd's binary protocol.

use std::fmt::Display;
use std::time::Duration;

use rigd_api::ops::{Operation, Toolset};
use rigd_api::stream::{ANSWER_BYTES, Answer, Ask, Follow, Hello, OPENING, Receiver, Sender};
use rigd_api::text::shortened;
use rigd_api::{ErrorType, Failure, Reply, limits};
use rigd_frames::{Event, Name, Seq, stored};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};

/// The kernel accepts connections even for a daemon that is stopped.
const HELLO_TIMEOUT: Duration = Duration::from_secs(10);
/// What postcard adds to a call's name and arguments, at most.
const CALL_OVERHEAD: usize = 16;

pub struct Connection {
    receiver: Receiver<OwnedReadHalf>,
    sender: Sender<OwnedWriteHalf>,
}

impl Connection {
    pub async fn open(stream: UnixStream) -> Result<Self, Failure> {
        let (reader, mut writer) = stream.into_split();
        // A daemon that turns us away may close before it reads, so its answer is what counts.
        let _ = writer.write_all(&[OPENING]).await;
        let mut connection =
            Self { receiver: Receiver::new(reader, ANSWER_BYTES), sender: Sender::new(writer) };
        let _ = connection.sender.send(&Hello::ours()).await;
        let hello = tokio::time::timeout(HELLO_TIMEOUT, connection.receive::<Hello>()).await;
        let silent = |_| {
            Failure::new(
                ErrorType::DaemonUnreachable,
                format!("rigd did not answer within {HELLO_TIMEOUT:?}"),
                "it is stopped or overloaded, or the socket is another program's",
            )
        };
        hello.map_err(silent)??.check_daemon()?;
        Ok(connection)
    }

    /// The result of a call that succeeded, with every field that the daemon gave.
    pub async fn call_by_name(&mut self, tool: &str, arguments: &Value) -> Result<Reply, Failure> {
        let arguments = arguments.to_string();
        if tool.len() + arguments.len() + CALL_OVERHEAD > limits::REQUEST_BYTES {
            return Err(too_long(tool));
        }
        match self.ask(&Ask::Call { tool: tool.to_owned(), arguments }).await? {
            Answer::Reply(json) => reply(&json),
            other => Err(unexpected(other)),
        }
    }

    pub async fn call_untyped<T: Operation>(&mut self, operation: &T) -> Result<Reply, Failure> {
        let arguments = serde_json::to_value(operation).expect("arguments have only string keys");
        self.call_by_name(T::SPEC.name, &arguments).await
    }

    pub async fn call<T: Operation>(&mut self, operation: &T) -> Result<T::Response, Failure> {
        self.call_untyped(operation).await?.parse()
    }

    /// The names of the tools that the rig can serve.
    pub async fn tools(&mut self, toolsets: Vec<Toolset>) -> Result<Vec<String>, Failure> {
        match self.ask(&Ask::ListTools { toolsets }).await? {
            Answer::Tools(names) => Ok(names),
            other => Err(unexpected(other)),
        }
    }

    pub async fn follow(mut self, follow: Follow) -> Result<Following, Failure> {
        let endless = follow.duration.is_none();
        match self.ask(&Ask::Follow(follow)).await? {
            Answer::Following { resources, cursor } => {
                let resources = resources.into_iter().map(|(name, _)| name).collect();
                Ok(Following { connection: self, endless, resources, cursor })
            }
            other => Err(unexpected(other)),
        }
    }

    async fn ask(&mut self, ask: &Ask) -> Result<Answer, Failure> {
        // If this fails, the answer or its absence says why.
        let _ = self.sender.send(ask).await;
        self.receive().await
    }

    async fn receive<T: DeserializeOwned>(&mut self) -> Result<T, Failure> {
        self.receiver.receive().await.map_err(broken)?.ok_or_else(|| broken("it was closed"))
    }
}

/// A stream of the timeline.
pub struct Following {
    connection: Connection,
    endless: bool,
    pub resources: Vec<Name>,
    /// Where to follow from again, to get what [`Self::next`] has not given yet.
    pub cursor: Seq,
}

impl Following {
    /// The next events, or `None` once the time asked for is over. Safe to cancel.
    pub async fn next(&mut self) -> Result<Option<Vec<Event>>, Failure> {
        loop {
            match self.connection.receive().await? {
                Answer::Events { packets, cursor } => {
                    let events = stored::unpack(&packets).map_err(unreadable)?;
                    self.cursor = cursor;
                    if !events.is_empty() {
                        return Ok(Some(events));
                    }
                }
                Answer::End if self.endless => return Err(broken("rigd ended the stream")),
                Answer::End => return Ok(None),
                other => return Err(unexpected(other)),
            }
        }
    }
}

pub fn too_long(tool: &str) -> Failure {
    Failure::invalid_argument(
        format!(
            "the call of {} is longer than the limit of {} bytes",
            shortened(tool, 64),
            limits::REQUEST_BYTES
        ),
        "split it into smaller calls",
    )
}

fn reply(json: &str) -> Result<Reply, Failure> {
    let reply: Reply = serde_json::from_str(json).map_err(unreadable)?;
    if !reply.is_ok() {
        reply.clone().parse::<IgnoredAny>()?;
    }
    Ok(reply)
}

/// A failure can take the place of any answer.
fn unexpected(answer: Answer) -> Failure {
    let failure = match answer {
        Answer::Reply(json) => reply(&json).err(),
        _ => None,
    };
    failure.unwrap_or_else(|| unreadable("it does not fit the request"))
}

fn unreadable(cause: impl Display) -> Failure {
    Failure::new(
        ErrorType::VersionMismatch,
        format!("rigd's answer cannot be read: {cause}"),
        "rigd and hilctl are of different releases; upgrade the older one",
    )
}

fn broken(cause: impl Display) -> Failure {
    Failure::new(
        ErrorType::DaemonUnreachable,
        format!("lost the connection to rigd: {cause}"),
        "rigd was stopped or restarted; its log says why (`journalctl -u rigd`)",
    )
}
