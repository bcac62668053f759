//! The client's side of rigd's binary protocol.

mod link;

use std::collections::BTreeMap;
use std::fmt::Display;

use rigd_api::ops::Tool;
use rigd_api::stream::{
    ANSWER_BYTES, Answer, Ask, Fired, HEARTBEAT, Hello, OPENING, Receiver, Sender, TimelineId,
};
use rigd_base::progress::Reporter;
use rigd_base::text::{printable, shortened};
use rigd_base::{ErrorType, Failure, Reply, VERSION, limits};
use rigd_frames::{Event, Name, Seq, stored};
use rigd_rigfile::Toolset;
use rigd_signals::DbcFile;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use tokio::io::{AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::time::timeout;

pub use self::link::{ByteStream, Link, Loss, Transport};
use self::link::{Direct, MISSED_HEARTBEATS};

/// Postcard adds at most this many bytes to a call's name and arguments.
const CALL_OVERHEAD: usize = 16;

struct Answers(Receiver<ReadHalf<Box<dyn ByteStream>>>);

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

/// A stream on which a daemon has answered our greeting. It knows nothing of leases.
pub struct Session {
    answers: Answers,
    sender: Sender<WriteHalf<Box<dyn ByteStream>>>,
    daemon: Hello,
    transport: Box<dyn Transport>,
}

impl Session {
    pub async fn open(Link { stream, mut transport }: Link) -> Result<Self, Failure> {
        match Self::greet(stream).await {
            Ok(greeted) => greeted.accept(transport),
            Err(loss) => Err(transport.explain(loss).await),
        }
    }

    /// The daemon may be of any version, so call [`Self::accept`] next.
    pub(crate) async fn greet(stream: Box<dyn ByteStream>) -> Result<Self, Loss> {
        let (reader, mut writer) = tokio::io::split(stream);
        // A daemon that turns us away may close before it reads, so its answer is what counts.
        let _ = writer.write_all(&[OPENING]).await;
        let mut sender = Sender::new(writer);
        let _ = sender.send(&Hello::ours()).await;
        let mut answers = Answers(Receiver::new(reader, ANSWER_BYTES));
        let daemon = answers.next_promptly().await?;
        Ok(Self { answers, sender, daemon, transport: Box::new(Direct) })
    }

    /// Fails if the daemon speaks another version of the protocol.
    pub(crate) fn accept(self, transport: Box<dyn Transport>) -> Result<Self, Failure> {
        self.daemon.check_daemon()?;
        Ok(Self { transport, ..self })
    }

    /// Says why the call would be refused: it is malformed, the rig file forbids it, or the rig is
    /// stopped.
    pub(crate) async fn refusal_of(
        &mut self,
        tool: &str,
        arguments: &Value,
    ) -> Result<Option<Failure>, Failure> {
        let arguments = arguments.to_string();
        if !fits(tool, &arguments) {
            return Ok(Some(too_long(tool)));
        }
        match self.ask(&Ask::Allows { tool: tool.to_owned(), arguments }).await? {
            Answer::End => Ok(None),
            other => Ok(Some(unexpected(other))),
        }
    }

    pub(crate) async fn report_refusal(&mut self, tool: &str, failure: &Failure) {
        let failure = serde_json::to_string(failure).expect("a failure has only string keys");
        let _ = self.ask(&Ask::Refused { tool: shortened(tool, 64), failure }).await;
    }

    pub(crate) async fn call(&mut self, tool: &str, arguments: &Value) -> Result<Reply, Failure> {
        let arguments = arguments.to_string();
        if !fits(tool, &arguments) {
            return Err(too_long(tool));
        }
        let known = Tool::named(tool).ok();
        let ask = match Reporter::current().is_watched() {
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

    pub(crate) async fn tools(&mut self, toolsets: Vec<Toolset>) -> Result<Vec<String>, Failure> {
        match self.ask(&Ask::ListTools { toolsets }).await? {
            Answer::Tools(names) => Ok(names),
            other => Err(unexpected(other)),
        }
    }

    pub(crate) async fn dbcs(
        &mut self,
        buses: &[Name],
    ) -> Result<BTreeMap<Name, Vec<DbcFile>>, Failure> {
        let mut files = BTreeMap::<_, Vec<_>>::new();
        let mut answer = self.ask(&Ask::Dbcs { buses: buses.to_vec() }).await?;
        while let Answer::Dbc { bus, bytes } = answer {
            let path = format!("a DBC of {bus}").into();
            files.entry(bus).or_default().push(DbcFile { path, bytes });
            answer = match self.answers.next().await {
                Ok(answer) => answer,
                Err(loss) => return Err(self.transport.explain(loss).await),
            };
        }
        match answer {
            Answer::End => Ok(files),
            other => Err(unexpected(other)),
        }
    }

    /// An `endless` stream that the daemon ends counts as lost.
    pub(crate) async fn stream(mut self, endless: bool, ask: Ask) -> Result<EventStream, Failure> {
        match self.ask(&ask).await? {
            Answer::Following { resources, cursor, timeline } => {
                let resources = resources.into_iter().map(|(name, _)| name).collect();
                Ok(EventStream {
                    session: self,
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
                Err(loss) => return Err(self.transport.explain(loss).await),
            }
        }
    }

    /// Releases that share a protocol can still differ in their tools, arguments and results.
    pub(crate) fn naming_older_side(&self, failure: Failure) -> Failure {
        let theirs = printable(&shortened(&self.daemon.version, 64));
        let older = match release_of(&theirs).cmp(&release_of(VERSION)) {
            std::cmp::Ordering::Equal => return failure,
            std::cmp::Ordering::Less => "rigd on the bench",
            std::cmp::Ordering::Greater => "this hilctl",
        };
        let may_be_the_cause = match failure.error_type {
            ErrorType::InvalidArgument => failure.summary.contains("unknown key"),
            other => matches!(other, ErrorType::UnknownTool | ErrorType::VersionMismatch),
        };
        if !may_be_the_cause {
            return failure;
        }
        failure.or_cause(format!("rigd is {theirs} and hilctl is {VERSION}; upgrade {older}"))
    }
}

/// A stream of the timeline.
pub struct EventStream {
    session: Session,
    endless: bool,
    pub resources: Vec<Name>,
    /// This says where to follow from again, to get what [`Self::next`] has not given yet.
    pub cursor: Seq,
    pub timeline: TimelineId,
    /// This is the firing that ended a watch, unless its time ran out.
    pub fired: Option<Fired>,
    /// This is the result with which an export ended.
    pub result: Option<Reply>,
}

impl EventStream {
    /// Gives the next events, which are none if a heartbeat has passed without any, or `None` once
    /// the time asked for is over. It is safe to cancel.
    pub async fn next(&mut self) -> Result<Option<Vec<Event>>, Failure> {
        let failure = match self.session.answers.next_promptly().await {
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
            Err(loss) => self.session.transport.explain(loss).await,
        };
        Err(self.session.naming_older_side(failure))
    }
}

/// Gives the numbers of a version, by which releases can be ordered.
pub fn release_of(version: &str) -> Vec<u64> {
    version.split(['.', '-', '+']).map_while(|part| part.parse().ok()).collect()
}

const fn fits(tool: &str, arguments: &str) -> bool {
    tool.len() + arguments.len() + CALL_OVERHEAD <= limits::REQUEST_BYTES
}

pub fn too_long(tool: &str) -> Failure {
    let (tool, limit) = (shortened(tool, 64), limits::REQUEST_BYTES);
    let summary = format!("the call of {tool} is longer than the limit of {limit} bytes");
    Failure::invalid_argument(summary, "split it into smaller calls")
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
