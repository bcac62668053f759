//! A byte stream between two members.
//!
//! NATS loses messages in silence when a node or a connection fails. A tunnel does not repair that:
//! it closes at the first hole, and whoever follows a timeline resumes by cursor.

mod flow;

use std::time::Duration;

use async_nats::{StatusCode, Subject, Subscriber};
use futures::StreamExt;
use rigd_base::Failure;
use rigd_frames::Name;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::{Instant, MissedTickBehavior, interval_at, timeout};

use self::flow::CHUNK;
pub use self::flow::{Cut, Flow};
use crate::connection::lost;
use crate::topics::Open;
use crate::{Lab, Member, Request};

/// Each end sends a frame this often. That shows a lost tail, and brings the server's notice if the
/// other end has left.
const HEARTBEAT: Duration = Duration::from_secs(1);
const MISSED_HEARTBEATS: u32 = 10;

pub struct Tunnel {
    lab: Lab,
    frames: Subscriber,
    inbound: Subject,
    outbound: Subject,
    flow: Flow,
}

impl Tunnel {
    /// Gives `None` if nobody listens as `to` within `wait`.
    pub async fn open(
        lab: &Lab,
        to: &Member,
        caller: Option<Name>,
        wait: Duration,
    ) -> Result<Option<Self>, Failure> {
        let Some(id) = lab.ask(to, &Open { caller }, wait).await? else { return Ok(None) };
        Self::new(lab, to, &id, Flow::of_opener()).await.map(Some)
    }

    pub async fn accept(lab: &Lab, request: Request<Open>) -> Result<Self, Failure> {
        let id = lab.unique_token();
        let tunnel = Self::new(lab, &request.from, &id, Flow::of_acceptor()).await?;
        request.reply.send(Ok(id)).await;
        Ok(tunnel)
    }

    async fn new(lab: &Lab, peer: &Member, id: &str, flow: Flow) -> Result<Self, Failure> {
        // The other end chooses the id, which must not bring a wildcard into our subjects.
        let id: String = id.chars().filter(char::is_ascii_alphanumeric).take(64).collect();
        let topic = format!("tunnel.t{id}");
        let inbound = Subject::from(peer.subject_to(&lab.me, &topic));
        let outbound = lab.me.subject_to(peer, &topic).into();
        let mut lab = lab.clone();
        lab.state.mark_unchanged();
        let frames = lab.nats.subscribe(inbound.clone()).await.map_err(lost)?;
        Ok(Self { lab, frames, inbound, outbound, flow })
    }

    /// Carries `stream` both ways, until it or the stream at the other end has ended.
    pub async fn carry(mut self, stream: impl AsyncRead + AsyncWrite) -> Result<(), Cut> {
        let (mut reader, mut writer) = tokio::io::split(stream);
        let mut chunk = Vec::with_capacity(CHUNK);
        // Heartbeats are counted and not the time, which also passes while we are suspended.
        let mut heartbeats = interval_at(Instant::now() + HEARTBEAT, HEARTBEAT);
        heartbeats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut missed = 0;
        loop {
            let mut allowed = (&mut reader).take(self.flow.room() as u64);
            tokio::select! {
                message = self.frames.next() => {
                    let message = message.ok_or(Cut::Disconnected)?;
                    if message.status == Some(StatusCode::NO_RESPONDERS) {
                        return Err(Cut::Left);
                    }
                    missed = 0;
                    if self.flow.receive(&message.payload)? {
                        let _ = writer.write_all(&self.flow.pending).await;
                        return Ok(());
                    }
                }
                read = allowed.read_buf(&mut chunk), if self.flow.room() > 0 => {
                    let is_last = !matches!(read, Ok(1..));
                    self.send(&chunk, is_last).await?;
                    chunk.clear();
                    if is_last {
                        return Ok(());
                    }
                }
                written = writer.write_buf(&mut self.flow.pending), if !self.flow.pending.is_empty() => {
                    // A stream that takes no more may still have something to say, such as why.
                    if written.is_err() {
                        self.flow.pending.clear();
                    }
                    if self.flow.owes_credit() {
                        self.send(&[], false).await?;
                    }
                }
                _ = heartbeats.tick() => {
                    missed += 1;
                    if missed > MISSED_HEARTBEATS {
                        return Err(Cut::Silent);
                    }
                    if self.flow.is_established() {
                        self.send(&[], false).await?;
                    }
                }
                _ = self.lab.state.changed() => return Err(Cut::Disconnected),
            }
        }
    }

    async fn send(&mut self, data: &[u8], is_last: bool) -> Result<(), Cut> {
        let frame = self.flow.frame(data, is_last);
        // The server sends its notice that nobody listens to the subject for replies.
        let published =
            self.lab.nats.publish_with_reply(self.outbound.clone(), self.inbound.clone(), frame);
        match timeout(HEARTBEAT * MISSED_HEARTBEATS, published).await {
            Ok(Ok(())) => Ok(()),
            _ => Err(Cut::Disconnected),
        }
    }
}
