//! Reaching a bench's rigd through the system's ssh.
//!
//! One ssh logs in and forwards rigd's socket, which needs nothing of ours on the bench but rigd.
//! Where the key or the server allows no forwarding, each connection is a session of that same
//! login which runs `hilctl relay`. A key with a forced command runs its own relay instead.

mod stderr;
mod tunnel;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use rigd_base::{ErrorType, Failure};
use tokio::sync::Mutex;

use self::tunnel::{Relay, Tunnel};
pub use crate::endpoint::{Address, Host};
use crate::{Connector, Endpoint, Link, Loss, Session, Transport};

/// This is how long after a connection has closed ssh may take to end, if that was the reason.
const EXIT_TIMEOUT: Duration = Duration::from_millis(500);

/// This says whether ssh may ask on the terminal for a password, or whether to trust a host's key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prompts {
    Allowed,
    Forbidden,
}

pub(crate) struct SshConnector {
    address: Address,
    state: Mutex<State>,
}

struct State {
    /// Only the first login may ask: later ones happen amid output, or with the terminal in raw
    /// mode.
    may_prompt: bool,
    tunnel: Option<Arc<Tunnel>>,
    failed: Option<(Instant, Failure)>,
}

impl Connector for SshConnector {
    /// The stream takes the route that [`Self::connect`] has found.
    fn open(&self) -> BoxFuture<'_, Result<Link, Failure>> {
        Box::pin(async {
            let (_, is_new) = self.tunnel().await?;
            // A new tunnel does not know yet whether it must use the relay.
            if is_new {
                self.connect().await?;
            }
            let (tunnel, _) = self.tunnel().await?;
            let (stream, relay) = if tunnel.prefers_relay.load(Relaxed) {
                let (stream, relay) = tunnel.relay()?;
                (stream, Some(relay))
            } else {
                (tunnel.forwarded().await.map_err(|loss| loss.failure_of("rigd"))?, None)
            };
            Ok(Link { stream: Box::new(stream), transport: Box::new(Channel { tunnel, relay }) })
        })
    }

    fn connect(&self) -> BoxFuture<'_, Result<Session, Failure>> {
        Box::pin(async {
            let (tunnel, is_new) = self.tunnel().await?;
            match connect_through(tunnel).await {
                // The tunnel died while idle. Nothing has been asked, so nothing is asked twice.
                Err(failure) if !is_new && failure.error_type == ErrorType::TunnelDropped => {
                    connect_through(self.tunnel().await?.0).await
                }
                outcome => outcome,
            }
        })
    }

    fn endpoint(&self) -> Option<Endpoint> {
        Some(Endpoint::Ssh(self.address.clone()))
    }
}

impl SshConnector {
    /// It logs in at the first connection, and again whenever the tunnel has dropped.
    pub fn new(address: Address, prompts: Prompts) -> Self {
        let state = State { may_prompt: prompts == Prompts::Allowed, tunnel: None, failed: None };
        Self { address, state: Mutex::new(state) }
    }

    /// Gives a tunnel that is not known to be dead, and whether it was opened for this caller.
    async fn tunnel(&self) -> Result<(Arc<Tunnel>, bool), Failure> {
        let asked = Instant::now();
        let mut state = self.state.lock().await;
        state.tunnel.take_if(|tunnel| !tunnel.is_usable());
        if let Some(tunnel) = &state.tunnel {
            return Ok((tunnel.clone(), false));
        }
        // Callers that waited for a login share its failure, or each would sit out a timeout in
        // turn.
        if let Some((_, failure)) = state.failed.as_ref().filter(|(when, _)| *when > asked) {
            return Err(failure.clone());
        }
        match Tunnel::open(&self.address, std::mem::take(&mut state.may_prompt)).await {
            Ok(tunnel) => Ok((state.tunnel.insert(Arc::new(tunnel)).clone(), true)),
            Err(failure) => Err(state.failed.insert((Instant::now(), failure)).1.clone()),
        }
    }
}

async fn connect_through(tunnel: Arc<Tunnel>) -> Result<Session, Failure> {
    if !tunnel.prefers_relay.load(Relaxed) {
        let mut channel = Channel { tunnel: tunnel.clone(), relay: None };
        match async { Session::greet(Box::new(tunnel.forwarded().await?)).await }.await {
            Ok(greeted) => return greeted.accept(Box::new(channel)),
            Err(Loss::Silent) => return Err(channel.explain(Loss::Silent).await),
            // sshd does not tell a forward that is forbidden from a socket that is not there.
            Err(Loss::Closed(_)) => {}
        }
    }
    let _turn = tunnel.relays_starting.acquire().await;
    let (stream, relay) = tunnel.relay()?;
    let mut channel = Channel { tunnel: tunnel.clone(), relay: Some(relay) };
    match Session::greet(Box::new(stream)).await {
        Ok(greeted) => {
            tunnel.prefers_relay.store(true, Relaxed);
            greeted.accept(Box::new(channel))
        }
        Err(loss) => Err(channel.explain_refusal(loss).await),
    }
}

/// A channel carries one connection, and keeps the tunnel open.
struct Channel {
    relay: Option<Relay>,
    tunnel: Arc<Tunnel>,
}

impl Transport for Channel {
    fn explain(&mut self, loss: Loss) -> BoxFuture<'_, Failure> {
        Box::pin(async move {
            let daemon = format!("rigd on {}", self.tunnel.address.host);
            self.dropped(&loss).await.unwrap_or_else(|| loss.failure_of(&daemon))
        })
    }
}

impl Channel {
    /// Says why neither the forward nor the relay has led to rigd.
    async fn explain_refusal(&mut self, loss: Loss) -> Failure {
        if let Some(failure) = self.dropped(&loss).await {
            return failure;
        }
        let said = self.relay.as_ref().and_then(|relay| relay.stderr.text());
        let Address { host, socket } = &self.tunnel.address;
        Failure::new(
            ErrorType::DaemonUnreachable,
            format!("ssh reached {host}, but not rigd: {}", said.unwrap_or(loss.to_string())),
            format!(
                "on the bench, rigd must run and listen at {socket}, or where --socket or the key's \
                 forced command says"
            ),
        )
        .or_cause("the account must be in the bench's `rigd` group")
        .or_cause(
            "where sshd allows no forwarding, the account must find a hilctl of this release on \
             its PATH, and its shell must print nothing at login",
        )
    }

    async fn dropped(&mut self, loss: &Loss) -> Option<Failure> {
        let mut ssh = self.tunnel.stderr.clone();
        let how = match loss {
            Loss::Silent => loss.to_string(),
            Loss::Closed(_) if ssh.ends_within(EXIT_TIMEOUT).await => {
                ssh.text().unwrap_or("ssh has ended".into())
            }
            Loss::Closed(_) => self.relay.as_mut()?.ssh_failure()?,
        };
        self.tunnel.retired.store(true, Relaxed);
        let failure = Failure::new(
            ErrorType::TunnelDropped,
            format!("the ssh tunnel to {} dropped: {how}", self.tunnel.address.host),
            "the network or the bench went down, or ssh was killed",
        );
        Some(match loss {
            Loss::Silent => failure.or_cause("rigd on the bench is stopped or overloaded"),
            Loss::Closed(_) => failure,
        })
    }
}
