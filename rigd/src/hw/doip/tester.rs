//! The rig's connection to a gateway. It is made at the first request, and kept for the next.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use rigd_base::{ErrorType, Failure};
use rigd_diag::doip::{self, DoipConfig, Message, Route};
use rigd_frames::Origin;
use tokio::net::TcpStream;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, mpsc};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use super::wire::{Site, Wire};

/// The standard gives a gateway 2 s for each of the connection and the routing activation.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// How many messages may wait for a call that is slow to take them.
const BACKLOG: usize = 256;

/// A message of the gateway, or why the connection has ended.
type Heard = Result<Arc<Message>, String>;

/// The task that has the socket ends when the last of these is dropped.
#[derive(Clone)]
struct Connection {
    outgoing: mpsc::UnboundedSender<Message>,
    heard: broadcast::Sender<Heard>,
    ended: CancellationToken,
}

pub struct Tester {
    endpoint: SocketAddr,
    address: u16,
    activation_type: u8,
    site: Arc<Site>,
    connection: tokio::sync::Mutex<Option<Connection>>,
}

/// The tester's end of a connection.
struct Socket {
    wire: Wire,
    site: Arc<Site>,
    local: SocketAddr,
    address: u16,
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.site.own_ends.lock().remove(&self.local);
    }
}

impl Socket {
    async fn send(&mut self, message: &Message) -> io::Result<()> {
        let bytes = message.to_bytes(doip::VERSION);
        self.wire.write(&bytes).await?;
        self.site.record(&bytes, Origin::Rig).await;
        Ok(())
    }

    /// Records what was read, and answers an alive check. A maker's own messages give `None`.
    async fn take(
        &mut self,
        read: Result<Vec<u8>, doip::Malformed>,
    ) -> io::Result<Option<Message>> {
        let bytes =
            read.map_err(|problem| io::Error::other(format!("a message came, but {problem}")))?;
        self.site.record(&bytes, Origin::Device).await;
        match Message::parse(&bytes).ok() {
            Some(Message::AliveCheck) => {
                self.send(&Message::Alive(self.address)).await.map(|()| None)
            }
            other => Ok(other),
        }
    }

    async fn activate(&mut self, kind: u8) -> io::Result<()> {
        self.send(&Message::Activate { tester: self.address, kind }).await?;
        let refusal = loop {
            let read = self.wire.read().await?;
            match self.take(read).await? {
                Some(Message::Activation { code: doip::ACTIVATED, .. }) => return Ok(()),
                Some(Message::Activation { code: doip::CONFIRMATION_REQUIRED, .. }) => {}
                Some(Message::Activation { code, .. }) => {
                    break format!("{} ({code:#04x})", doip::activation_refusal(code));
                }
                Some(Message::HeaderRefusal(code)) => {
                    break format!("it refused the header ({code:#04x})");
                }
                _ => {}
            }
        };
        Err(io::Error::other(format!("routing was not activated, as {refusal}")))
    }

    async fn serve(
        &mut self,
        mut outgoing: mpsc::UnboundedReceiver<Message>,
        heard: &broadcast::Sender<Heard>,
    ) -> io::Result<()> {
        loop {
            tokio::select! {
                // A connection that the gateway has closed must be noticed before it is written to.
                biased;
                read = self.wire.read() => {
                    if let Some(message) = self.take(read?).await? {
                        let _ = heard.send(Ok(Arc::new(message)));
                    }
                }
                message = outgoing.recv() => match message {
                    Some(message) => self.send(&message).await?,
                    None => return Ok(()),
                },
            }
        }
    }
}

impl Tester {
    pub fn new(endpoint: SocketAddr, config: &DoipConfig, site: &Arc<Site>) -> Self {
        Self {
            endpoint,
            address: config.tester_address(),
            activation_type: config.activation_type,
            site: Arc::clone(site),
            connection: tokio::sync::Mutex::default(),
        }
    }

    fn failure(&self, what: &str, cause: &str) -> Failure {
        Failure::new(ErrorType::DoipFailed, format!("DoIP to {}: {what}", self.endpoint), cause)
    }

    async fn open(&self) -> io::Result<Socket> {
        let stream = TcpStream::connect(self.endpoint).await?;
        let (local, site) = (stream.local_addr()?, Arc::clone(&self.site));
        let mut socket = Socket { wire: Wire::new(stream)?, site, local, address: self.address };
        self.site.own_ends.lock().insert(local);
        socket.activate(self.activation_type).await.map(|()| socket)
    }

    /// The connection, and whether it was there already.
    async fn connect(&self) -> Result<(Connection, bool), Failure> {
        let mut current = self.connection.lock().await;
        if let Some(open) = current.as_ref().filter(|open| !open.ended.is_cancelled()) {
            return Ok((open.clone(), true));
        }
        let opened = timeout(CONNECT_TIMEOUT, self.open()).await.map_err(io::Error::from).flatten();
        let mut socket = opened.map_err(|cause| {
            self.failure(&format!("no connection: {cause}"), "the ECU is off or still starting")
                .or_cause("its `doip` in the rig file needs another `host`, `tester_address` or `activation_type`")
        })?;
        let (outgoing, queue) = mpsc::unbounded_channel();
        let (heard, ended) = (broadcast::Sender::new(BACKLOG), CancellationToken::new());
        let connection = Connection { outgoing, heard: heard.clone(), ended: ended.clone() };
        tokio::spawn(async move {
            let outcome = ended.run_until_cancelled(socket.serve(queue, &heard)).await;
            ended.cancel();
            let cause = outcome.and_then(Result::err).map(|cause| cause.to_string());
            let _ = heard.send(Err(cause.unwrap_or_else(|| "it was given up".to_owned())));
        });
        Ok((current.insert(connection).clone(), false))
    }
}

/// The connection, as one request uses it.
pub struct Link {
    tester: Arc<Tester>,
    connection: Connection,
    heard: broadcast::Receiver<Heard>,
    /// Whether the connection is from an earlier request, and may have died unnoticed since.
    is_old: bool,
    /// The request, until the gateway has shown that it has it.
    unconfirmed: Option<Message>,
    target: u16,
}

impl Link {
    pub(super) async fn through(tester: Arc<Tester>) -> Result<Self, Failure> {
        let (connection, is_old) = tester.connect().await?;
        let heard = connection.heard.subscribe();
        Ok(Self { tester, connection, heard, is_old, unconfirmed: None, target: 0 })
    }

    pub fn send(&mut self, target: u16, request: &[u8]) {
        let message =
            Message::Diagnostic(Route { source: self.tester.address, target }, request.to_vec());
        // If the connection has ended, `receive` tells of that.
        let _ = self.connection.outgoing.send(message.clone());
        (self.unconfirmed, self.target) = (Some(message), target);
    }

    /// The next diagnostic message with its source, or `None` if none comes within `wait`.
    pub async fn receive(&mut self, wait: Duration) -> Result<Option<(u16, Vec<u8>)>, Failure> {
        let mut deadline = Instant::now() + wait;
        loop {
            let message = match timeout_at(deadline, self.heard.recv()).await {
                Ok(Ok(Ok(message))) => message,
                // An ECU that was switched off and on has forgotten the connection, and has not
                // seen the request.
                Ok(Ok(Err(_))) if self.is_old && self.unconfirmed.is_some() => {
                    self.connection = self.tester.connect().await?.0;
                    (self.heard, self.is_old) = (self.connection.heard.subscribe(), false);
                    let again = self.unconfirmed.clone().expect("it was just seen");
                    let _ = self.connection.outgoing.send(again);
                    deadline = Instant::now() + wait;
                    continue;
                }
                Ok(Ok(Err(cause))) => {
                    let cause = format!("the connection ended: {cause}");
                    return Err(self.tester.failure(&cause, "the ECU was reset or lost its power"));
                }
                Ok(Err(RecvError::Lagged(_) | RecvError::Closed)) => {
                    let what = "more messages came than could be looked at";
                    return Err(self
                        .tester
                        .failure(what, "the gateway floods; the timeline has them all"));
                }
                Err(_) => {
                    // A gateway that does not even acknowledge gets a new connection next time.
                    self.unconfirmed.iter().for_each(|_| self.connection.ended.cancel());
                    return Ok(None);
                }
            };
            let is_ours = |route: Route| route.target == self.tester.address;
            let refusal = match *message {
                Message::Diagnostic(route, ref data) if is_ours(route) => {
                    self.unconfirmed = None;
                    return Ok(Some((route.source, data.clone())));
                }
                Message::Accepted(route) if is_ours(route) => {
                    self.unconfirmed = None;
                    continue;
                }
                // Some gateways refuse in their own name, and not in that of the target.
                Message::Refused(route, code)
                    if route.source == self.target || self.unconfirmed.is_some() =>
                {
                    format!("{} ({code:#04x})", doip::message_refusal(code))
                }
                Message::HeaderRefusal(code) => format!("its header was refused ({code:#04x})"),
                _ => continue,
            };
            let what =
                format!("the gateway did not take the request for {:#06x}: {refusal}", self.target);
            return Err(self
                .tester
                .failure(&what, "the ECU is off, or has another logical `address`"));
        }
    }
}
