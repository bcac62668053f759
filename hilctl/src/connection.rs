//! The client's side of rigd's binary protocol.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::io;

use rigd_api::ops::{CaptureExport, Operation, Tool, Toolset};
use rigd_api::stream::{
    ANSWER_BYTES, Answer, Ask, Fired, Follow, HEARTBEAT, Hello, OPENING, Receiver, Sender,
    TimelineId, Watch,
};
use rigd_base::progress::Reporter;
use rigd_base::text::{printable, shortened};
use rigd_base::{ErrorType, Failure, Reply, VERSION, limits};
use rigd_frames::{Event, Name, Seq, stored};
use rigd_signals::DbcFile;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::time::timeout;

use crate::lease;
use crate::ssh::Channel;

/// A greeting or a stream that is this many heartbeats late is given up. The kernel accepts
/// connections even for a daemon that is stopped, and so does an ssh whose link has died.
const MISSED_HEARTBEATS: u32 = 10;
/// What postcard adds to a call's name and arguments, at most.
const CALL_OVERHEAD: usize = 16;

/// How a connection was lost.
pub enum Loss {
    Closed(String),
    Silent,
}

impl Loss {
    pub fn failure_of(&self, daemon: &str) -> Failure {
        let cause = match self {
            Self::Closed(_) => {
                "rigd was stopped or restarted; its log says why (`journalctl -u rigd`)"
            }
            Self::Silent => {
                "it is stopped or overloaded, or as a service it cannot start: see `journalctl -u rigd`"
            }
        };
        let summary = format!("lost the connection to {daemon}: {self}");
        Failure::new(ErrorType::DaemonUnreachable, summary, cause)
    }

    fn local_failure(&self) -> Failure {
        self.failure_of("rigd").or_cause("if the socket is an `ssh -L` forward, its tunnel dropped")
    }
}

impl From<io::Error> for Loss {
    fn from(cause: io::Error) -> Self {
        Self::Closed(cause.to_string())
    }
}

impl Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Closed(cause) => cause.fmt(f),
            Self::Silent => {
                write!(f, "it did not answer within {:?}", HEARTBEAT * MISSED_HEARTBEATS)
            }
        }
    }
}

struct Answers(Receiver<OwnedReadHalf>);

impl Answers {
    async fn next<T: DeserializeOwned>(&mut self) -> Result<T, Loss> {
        self.0.receive().await?.ok_or_else(|| Loss::Closed("it was closed".into()))
    }

    /// Counts heartbeats and not the time, which also passes while we are suspended.
    async fn next_promptly<T: DeserializeOwned>(&mut self) -> Result<T, Loss> {
        for _ in 0..MISSED_HEARTBEATS {
            if let Ok(outcome) = timeout(HEARTBEAT, self.next()).await {
                return outcome;
            }
        }
        Err(Loss::Silent)
    }
}

/// A connection on which a rigd of some version has answered.
pub struct Greeted(Connection);

impl Greeted {
    pub fn accept(self, channel: Option<Channel>) -> Result<Connection, Failure> {
        self.0.daemon.check_daemon()?;
        Ok(Connection { channel, ..self.0 })
    }
}

pub struct Connection {
    answers: Answers,
    sender: Sender<OwnedWriteHalf>,
    daemon: Hello,
    channel: Option<Channel>,
}

impl Connection {
    pub async fn open(stream: UnixStream) -> Result<Self, Failure> {
        Self::greet(stream).await.map_err(|loss| loss.local_failure())?.accept(None)
    }

    pub async fn greet(stream: UnixStream) -> Result<Greeted, Loss> {
        let (reader, mut writer) = stream.into_split();
        // A daemon that turns us away may close before it reads, so its answer is what counts.
        let _ = writer.write_all(&[OPENING]).await;
        let mut sender = Sender::new(writer);
        let _ = sender.send(&Hello::ours()).await;
        let mut answers = Answers(Receiver::new(reader, ANSWER_BYTES));
        let daemon = answers.next_promptly().await?;
        Ok(Greeted(Self { answers, sender, daemon, channel: None }))
    }

    /// The result of a call that succeeded, with every field that the daemon gave.
    pub async fn call_by_name(&mut self, tool: &str, arguments: &Value) -> Result<Reply, Failure> {
        lease::call(self, tool, arguments).await
    }

    /// Whether the call is well-formed, and the rig file allows it.
    pub async fn is_allowed(&mut self, tool: &str, arguments: &Value) -> Result<bool, Failure> {
        let arguments = arguments.to_string();
        if !fits(tool, &arguments) {
            return Ok(false);
        }
        Ok(self.ask(&Ask::Allows { tool: tool.to_owned(), arguments }).await? == Answer::End)
    }

    /// Has `last_error` show a call that never reached the daemon.
    pub async fn report_refusal(&mut self, tool: &str, failure: &Failure) {
        let failure = serde_json::to_string(failure).expect("a failure has only string keys");
        let _ = self.ask(&Ask::Refused { tool: shortened(tool, 64), failure }).await;
    }

    /// As [`Self::call_by_name`], but with no lease added.
    pub async fn call_as_is(&mut self, tool: &str, arguments: &Value) -> Result<Reply, Failure> {
        let arguments = arguments.to_string();
        if !fits(tool, &arguments) {
            return Err(too_long(tool));
        }
        let known = Tool::named(tool).ok();
        // Other tools have nothing to report, and may be those of a daemon that knows no such request.
        let is_long = known.is_some_and(|tool| tool.spec.uninterruptible);
        let ask = match is_long && Reporter::current().is_watched() {
            true => Ask::WatchedCall { tool: tool.to_owned(), arguments },
            false => Ask::Call { tool: tool.to_owned(), arguments },
        };
        let answer = self.ask(&ask).await;
        let outcome = match answer {
            Ok(Answer::Reply(json)) => reply(&json),
            Ok(other) => Err(unexpected(other)),
            Err(lost) if known.is_some_and(|tool| tool.spec.only_reads()) => Err(lost),
            Err(lost) => Err(lost.or_cause(
                "the call was not repeated, and may have been carried out; `timeline` shows whether",
            )),
        };
        outcome.map_err(|failure| match failure.error_type {
            ErrorType::UnknownTool if known.is_none() => failure,
            _ => self.naming_older_side(failure),
        })
    }

    pub async fn call_untyped<T: Operation>(&mut self, operation: &T) -> Result<Reply, Failure> {
        let arguments = serde_json::to_value(operation).expect("arguments have only string keys");
        self.call_by_name(T::SPEC.name, &arguments).await
    }

    pub async fn call<T: Operation>(&mut self, operation: &T) -> Result<T::Response, Failure> {
        self.call_untyped(operation)
            .await?
            .parse()
            .map_err(|failure| self.naming_older_side(failure))
    }

    /// The names of the tools that the rig can serve.
    pub async fn tools(&mut self, toolsets: Vec<Toolset>) -> Result<Vec<String>, Failure> {
        match self.ask(&Ask::ListTools { toolsets }).await? {
            Answer::Tools(names) => Ok(names),
            other => Err(unexpected(other)),
        }
    }

    /// The DBCs of those of `buses` that have any.
    pub async fn dbcs(&mut self, buses: &[Name]) -> Result<BTreeMap<Name, Vec<DbcFile>>, Failure> {
        let mut files = BTreeMap::<_, Vec<_>>::new();
        let mut answer = self.ask(&Ask::Dbcs { buses: buses.to_vec() }).await?;
        while let Answer::Dbc { bus, bytes } = answer {
            let path = format!("a DBC of {bus}").into();
            files.entry(bus).or_default().push(DbcFile { path, bytes });
            answer = match self.answers.next().await {
                Ok(answer) => answer,
                Err(loss) => return Err(self.explain(loss).await),
            };
        }
        match answer {
            Answer::End => Ok(files),
            other => Err(unexpected(other)),
        }
    }

    pub async fn follow(self, follow: Follow) -> Result<Following, Failure> {
        self.stream(follow.duration.is_none(), Ask::Follow(follow)).await
    }

    /// Its events are only gaps, and it also ends when the trigger fires.
    pub async fn watch(self, watch: Watch) -> Result<Following, Failure> {
        self.stream(watch.follow.duration.is_none(), Ask::Watch(watch)).await
    }

    /// All of a `capture_export`, as events and then a result.
    pub async fn export(self, request: &CaptureExport) -> Result<Following, Failure> {
        let arguments = serde_json::to_string(request).expect("arguments have only string keys");
        self.stream(false, Ask::Export { arguments }).await
    }

    async fn stream(mut self, endless: bool, ask: Ask) -> Result<Following, Failure> {
        match self.ask(&ask).await? {
            Answer::Following { resources, cursor, timeline } => {
                let resources = resources.into_iter().map(|(name, _)| name).collect();
                Ok(Following {
                    connection: self,
                    endless,
                    resources,
                    cursor,
                    timeline,
                    fired: None,
                    result: None,
                })
            }
            other => Err(unexpected(other)),
        }
    }

    async fn ask(&mut self, ask: &Ask) -> Result<Answer, Failure> {
        // If this fails, the answer or its absence says why.
        let _ = self.sender.send(ask).await;
        loop {
            match self.answers.next().await {
                Ok(Answer::Progress(step)) => Reporter::current().report(step),
                Ok(answer) => return Ok(answer),
                Err(loss) => return Err(self.explain(loss).await),
            }
        }
    }

    async fn explain(&mut self, loss: Loss) -> Failure {
        match &mut self.channel {
            Some(channel) => channel.explain(loss).await,
            None => loss.local_failure(),
        }
    }

    /// Releases that share a protocol can still differ in their tools and results.
    fn naming_older_side(&self, failure: Failure) -> Failure {
        let release = |version: &str| -> Vec<u64> {
            version.split(['.', '-', '+']).map_while(|part| part.parse().ok()).collect()
        };
        let theirs = printable(&shortened(&self.daemon.version, 64));
        let older = match release(&theirs).cmp(&release(VERSION)) {
            std::cmp::Ordering::Equal => return failure,
            std::cmp::Ordering::Less => "rigd on the bench",
            std::cmp::Ordering::Greater => "this hilctl",
        };
        match failure.error_type {
            ErrorType::UnknownTool | ErrorType::VersionMismatch => failure
                .or_cause(format!("rigd is {theirs} and hilctl is {VERSION}; upgrade {older}")),
            _ => failure,
        }
    }
}

/// A stream of the timeline.
pub struct Following {
    connection: Connection,
    endless: bool,
    pub resources: Vec<Name>,
    /// Where to follow from again, to get what [`Self::next`] has not given yet.
    pub cursor: Seq,
    pub timeline: TimelineId,
    /// What ended a watch, if not its time.
    pub fired: Option<Fired>,
    /// What ended an export.
    pub result: Option<Reply>,
}

impl Following {
    /// The next events, which are none if a heartbeat has passed without any, or `None` once the
    /// time asked for is over. Safe to cancel.
    pub async fn next(&mut self) -> Result<Option<Vec<Event>>, Failure> {
        let failure = match self.connection.answers.next_promptly().await {
            Ok(Answer::Events { packets, cursor }) => match stored::unpack(&packets) {
                Ok(events) => {
                    self.cursor = cursor;
                    return Ok(Some(events));
                }
                Err(cause) => unreadable(cause),
            },
            Ok(Answer::Fired(fired)) => {
                self.fired = Some(fired);
                return Ok(None);
            }
            Ok(Answer::Exported(json)) => {
                self.result = Some(reply(&json)?);
                return Ok(None);
            }
            Ok(Answer::End) if !self.endless => return Ok(None),
            Ok(Answer::End) => Loss::Closed("rigd ended the stream".into()).failure_of("rigd"),
            Ok(other) => unexpected(other),
            Err(loss) => self.connection.explain(loss).await,
        };
        Err(self.connection.naming_older_side(failure))
    }
}

const fn fits(tool: &str, arguments: &str) -> bool {
    tool.len() + arguments.len() + CALL_OVERHEAD <= limits::REQUEST_BYTES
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
