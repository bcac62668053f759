//! A member's connection to the lab, and requests with a known sender.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::marker::PhantomData;
use std::os::fd::AsRawFd;
use std::time::Duration;

use async_nats::{
    Client, ClientError, ConnectErrorKind, ConnectOptions, Event, RequestErrorKind, ServerError,
    Subject, Subscriber,
};
use bytes::Bytes;
use futures::StreamExt;
use log::{info, warn};
use rigd_base::text::printable;
use rigd_base::{Backoff, ErrorType, Failure};
use serde::Serialize;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use crate::topics::Topic;
use crate::{LabFile, Member};

/// A connection that misses three pings is given up, and another is made.
const PING_INTERVAL: Duration = Duration::from_secs(3);
/// A request waits this long for a lost connection to come back, as through another node.
const RECONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Connected,
    Reconnecting,
    /// The server no longer accepts the key.
    Refused,
}

impl State {
    fn after(self, event: &Event) -> Self {
        let violation = ConnectErrorKind::AuthorizationViolation;
        match event {
            Event::Connected => Self::Connected,
            Event::Disconnected if self == Self::Connected => Self::Reconnecting,
            Event::ServerError(ServerError::AuthorizationViolation) => Self::Refused,
            // We subscribe only under our own name, so the key is not that name's.
            Event::ServerError(ServerError::Other(text))
                if text.to_lowercase().starts_with("permissions violation for subscription") =>
            {
                Self::Refused
            }
            Event::ClientError(ClientError::Other(text)) if *text == violation.to_string() => {
                Self::Refused
            }
            _ => self,
        }
    }
}

/// Clones share one connection, which comes back by itself when it is lost.
#[derive(Clone)]
pub struct Lab {
    pub(crate) nats: Client,
    pub(crate) me: Member,
    pub(crate) state: watch::Receiver<State>,
    runtime: Handle,
}

impl Lab {
    /// The connection is served by the runtime on which this is called.
    pub async fn connect(file: &LabFile) -> Result<Self, Failure> {
        let (states, state) = watch::channel(State::Connected);
        // async-nats takes an authority only as a path, which it reads for each connection. Given a
        // whole TLS configuration, it would also load all of the system's certificates each time.
        let authority = unnamed_file(&file.certificate).map_err(|cause| {
            let summary = format!("cannot write a temporary file: {cause}");
            Failure::new(ErrorType::DaemonUnreachable, summary, "check $TMPDIR and its disk")
        })?;
        let mut options = ConnectOptions::with_nkey(file.key.clone())
            .add_root_certificates(format!("/dev/fd/{}", authority.as_raw_fd()).into())
            .require_tls(true)
            .ignore_discovered_servers()
            .ping_interval(PING_INTERVAL)
            .reconnect_delay_callback(move |attempt| {
                // Except on Linux, whoever opens a file of /dev/fd shares our position in it.
                let _ = (&authority).rewind();
                LONGEST_PAUSE.min(FIRST_PAUSE * attempt.saturating_sub(1).min(100) as u32)
            })
            .event_callback(move |event| {
                states.send_if_modified(|state| {
                    let before = std::mem::replace(state, state.after(&event));
                    match (before, *state) {
                        (State::Connected, State::Reconnecting) => warn!("the lab is out of reach"),
                        (State::Reconnecting, State::Connected) => info!("the lab is back"),
                        _ => {}
                    }
                    before != *state
                });
                std::future::ready(())
            });
        if let Some(name) = &file.tls_name {
            options = options.tls_server_name(name);
        }
        let me = file.member();
        match options.connect(&file.servers).await {
            Ok(nats) => Ok(Self { nats, me, state, runtime: Handle::current() }),
            Err(error) if error.kind() == ConnectErrorKind::AuthorizationViolation => {
                Err(refusal(&me))
            }
            Err(error) => Err(Failure::new(
                ErrorType::DaemonUnreachable,
                printable(&format!("cannot reach the lab at {}: {error}", file.servers.join(", "))),
                "`riglab serve` does not run there, or a firewall is in the way",
            )
            .or_cause(format!(
                "check `servers` in {}, and that it is this lab's file",
                file.path.display()
            ))),
        }
    }

    pub const fn me(&self) -> &Member {
        &self.me
    }

    pub const fn nats(&self) -> &Client {
        &self.nats
    }

    /// Gives the runtime that serves the connection.
    pub const fn runtime(&self) -> &Handle {
        &self.runtime
    }

    /// Uses the connection under another name, which the server allows only to `riglab serve`.
    #[must_use]
    pub fn speaking_as(&self, me: Member) -> Self {
        Self { me, ..self.clone() }
    }

    /// Returns once the lab has revoked the key.
    pub async fn refused(&self) -> Failure {
        let _ = self.state.clone().wait_for(|state| *state == State::Refused).await;
        refusal(&self.me)
    }

    async fn connected(&self) -> Result<(), Failure> {
        let mut state = self.state.clone();
        let _ = timeout(RECONNECT_TIMEOUT, state.wait_for(|now| *now != State::Reconnecting)).await;
        let now = *state.borrow();
        match now {
            State::Connected => Ok(()),
            State::Reconnecting => Err(lost("it has not come back yet")),
            State::Refused => Err(refusal(&self.me)),
        }
    }

    /// Gives `None` if nobody listens as `to` within `wait`. A request that may have been delivered
    /// is never sent again.
    pub async fn ask<T: Topic>(
        &self,
        to: &Member,
        request: &T,
        wait: Duration,
    ) -> Result<Option<T::Answer>, Failure> {
        let deadline = Instant::now() + wait;
        let mut backoff = Backoff::new(FIRST_PAUSE, LONGEST_PAUSE);
        let answer = loop {
            self.connected().await?;
            let inbox = to.subject_to(&self.me, &format!("reply.{}", self.unique_token()));
            let message = async_nats::Request::new().payload(json(request)).inbox(inbox);
            let outcome = tokio::select! {
                outcome = self.nats.send_request(self.me.subject_to(to, T::NAME), message) => outcome,
                refusal = self.refused() => return Err(refusal),
            };
            match outcome {
                Ok(answer) => break answer,
                Err(error) if error.kind() != RequestErrorKind::NoResponders => {
                    return Err(Failure::new(
                        ErrorType::DaemonUnreachable,
                        format!("{to} did not answer: {error}"),
                        "it is overloaded, or its connection to the lab has just been lost",
                    ));
                }
                Err(_) if Instant::now() >= deadline => return Ok(None),
                Err(_) => sleep(backoff.next_delay()).await,
            }
        };
        let answer: Result<T::Answer, Failure> =
            serde_json::from_slice(&answer.payload).map_err(|cause| unreadable(to, cause))?;
        answer.map(Some)
    }

    pub async fn listen<T: Topic>(&self) -> Result<Inbox<T>, Failure> {
        let messages = self.nats.subscribe(self.me.inbox(T::NAME)).await.map_err(lost)?;
        Ok(Inbox { lab: self.clone(), messages, topic: PhantomData })
    }

    pub(crate) fn unique_token(&self) -> String {
        self.nats.new_inbox().replace('.', "")
    }
}

/// The requests of one topic. Nobody listens for them once this is dropped.
pub struct Inbox<T> {
    lab: Lab,
    messages: Subscriber,
    topic: PhantomData<T>,
}

pub struct Request<T> {
    /// The server has checked that the sender's key is this member's.
    pub from: Member,
    pub body: T,
    pub reply: Reply<T>,
}

impl<T: Topic> Inbox<T> {
    /// It is safe to cancel.
    pub async fn next(&mut self) -> Request<T> {
        while let Some(message) = self.messages.next().await {
            let Some(from) = Member::sender_of(&message.subject) else { continue };
            // The server does not check where a sender wants its answer. Ours must not go to a
            // subject that only we may use, such as one of JetStream.
            let allowed = self.lab.me.subject_to(&from, "reply.");
            let Some(subject) = message.reply.filter(|reply| reply.starts_with(&allowed)) else {
                continue;
            };
            let reply = Reply { nats: self.lab.nats.clone(), subject, topic: PhantomData };
            match serde_json::from_slice(&message.payload) {
                Ok(body) => return Request { from, body, reply },
                Err(cause) => reply.send(Err(unreadable(&from, cause))).await,
            }
        }
        // A subscription lasts through every reconnection, and so ends only with the program.
        std::future::pending().await
    }
}

pub struct Reply<T> {
    nats: Client,
    subject: Subject,
    topic: PhantomData<T>,
}

impl<T: Topic> Reply<T> {
    pub async fn send(self, answer: Result<T::Answer, Failure>) {
        // If this fails, the request times out.
        let _ = self.nats.publish(self.subject, json(&answer)).await;
    }
}

fn unnamed_file(text: &str) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(text.as_bytes())?;
    Ok(file)
}

fn json(value: &impl Serialize) -> Bytes {
    serde_json::to_vec(value).expect("messages have only string keys").into()
}

fn refusal(member: &Member) -> Failure {
    Failure::new(
        ErrorType::PermissionDenied,
        format!("the lab does not accept the key of {member}"),
        "it was revoked, or is another name's; whoever keeps the lab issues a new one with `riglab add`",
    )
}

pub(crate) fn lost(cause: impl Display) -> Failure {
    Failure::new(
        ErrorType::DaemonUnreachable,
        format!("lost the connection to the lab: {cause}"),
        "the network is down, or `riglab serve` was stopped",
    )
}

fn unreadable(from: &Member, cause: impl Display) -> Failure {
    Failure::new(
        ErrorType::VersionMismatch,
        printable(&format!("the message of {from} cannot be read: {cause}")),
        "riglab and hilctl are of different releases; upgrade the older one",
    )
}
