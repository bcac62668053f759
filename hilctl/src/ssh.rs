//! Reaching a bench's rigd through the system's ssh.
//!
//! One ssh logs in and forwards rigd's socket, which needs nothing of ours on the bench but rigd.
//! Where the key or the server allows no forwarding, each connection is a session of that same
//! login which runs `hilctl relay`. A key with a forced command runs its own relay instead.

mod address;
mod complaint;
mod tunnel;

use std::sync::Arc;
use std::time::{Duration, Instant};

use rigd_base::{ErrorType, Failure};
use tokio::net::UnixStream;
use tokio::sync::Mutex;

pub use self::address::{Address, Host};
use self::tunnel::{Relay, Tunnel};
use crate::connection::{Connection, Loss};

/// How long after a connection has closed ssh may take to end, if that was the reason.
const LAST_WORDS: Duration = Duration::from_millis(500);

pub struct Remote {
    address: Address,
    state: Mutex<State>,
}

struct State {
    /// Only the first login may ask: later ones happen amid output, or with the terminal in raw mode.
    may_prompt: bool,
    tunnel: Option<Arc<Tunnel>>,
    failed: Option<(Instant, Failure)>,
}

impl Remote {
    /// Logs in at the first [`Self::connect`], and again whenever the tunnel has dropped.
    pub fn new(address: Address, may_prompt: bool) -> Self {
        Self { address, state: Mutex::new(State { may_prompt, tunnel: None, failed: None }) }
    }

    pub const fn address(&self) -> &Address {
        &self.address
    }

    pub fn forbid_prompts(&mut self) {
        self.state.get_mut().may_prompt = false;
    }

    pub async fn connect(&self) -> Result<Connection, Failure> {
        let (tunnel, fresh) = self.tunnel().await?;
        match connect_through(tunnel).await {
            // It died while idle. Nothing has been asked yet, so nothing is asked twice.
            Err(failure) if !fresh && failure.error_type == ErrorType::TunnelDropped => {
                connect_through(self.tunnel().await?.0).await
            }
            outcome => outcome,
        }
    }

    /// A connection on which nothing has been said, by the way that [`Self::connect`] has found.
    pub async fn stream(&self) -> Result<(UnixStream, Channel), Failure> {
        // A new tunnel does not know yet whether it must use the relay.
        if self.tunnel().await?.1 {
            self.connect().await?;
        }
        let (tunnel, _) = self.tunnel().await?;
        if tunnel.prefers_relay() {
            let (stream, relay) = tunnel.relay()?;
            return Ok((stream, Channel { tunnel, relay: Some(relay) }));
        }
        let stream = tunnel.forwarded().await.map_err(|loss| loss.failure_of("rigd"))?;
        Ok((stream, Channel { tunnel, relay: None }))
    }

    /// A tunnel that is not known to be dead, and whether it was opened for this caller.
    async fn tunnel(&self) -> Result<(Arc<Tunnel>, bool), Failure> {
        let asked = Instant::now();
        let mut state = self.state.lock().await;
        state.tunnel.take_if(|tunnel| !tunnel.is_usable());
        if let Some(tunnel) = &state.tunnel {
            return Ok((tunnel.clone(), false));
        }
        // Callers that waited for a login share its failure, or each would sit out a timeout in turn.
        if let Some((_, failure)) = state.failed.as_ref().filter(|(when, _)| *when > asked) {
            return Err(failure.clone());
        }
        match Tunnel::open(&self.address, std::mem::take(&mut state.may_prompt)).await {
            Ok(tunnel) => Ok((state.tunnel.insert(Arc::new(tunnel)).clone(), true)),
            Err(failure) => Err(state.failed.insert((Instant::now(), failure)).1.clone()),
        }
    }
}

async fn connect_through(tunnel: Arc<Tunnel>) -> Result<Connection, Failure> {
    if !tunnel.prefers_relay() {
        let mut channel = Channel { tunnel: tunnel.clone(), relay: None };
        match async { Connection::greet(tunnel.forwarded().await?).await }.await {
            Ok(greeted) => return greeted.accept(Some(channel)),
            Err(Loss::Silent) => return Err(channel.explain(Loss::Silent).await),
            // sshd does not tell a forward that is forbidden from a socket that is not there.
            Err(Loss::Closed(_)) => {}
        }
    }
    let _turn = tunnel.turn_to_relay().await;
    let (stream, relay) = tunnel.relay()?;
    let mut channel = Channel { tunnel: tunnel.clone(), relay: Some(relay) };
    match Connection::greet(stream).await {
        Ok(greeted) => {
            tunnel.prefer_relay();
            greeted.accept(Some(channel))
        }
        Err(loss) => Err(channel.explain_refusal(loss).await),
    }
}

/// What carries one connection. It keeps the tunnel open.
pub struct Channel {
    relay: Option<Relay>,
    tunnel: Arc<Tunnel>,
}

impl Channel {
    /// Tells a tunnel that dropped from a daemon that ended. Safe to cancel.
    pub async fn explain(&mut self, loss: Loss) -> Failure {
        let host = self.tunnel.address().host.clone();
        self.dropped(&loss).await.unwrap_or_else(|| loss.failure_of(&format!("rigd on {host}")))
    }

    /// Why neither the forward nor the relay has led to rigd.
    async fn explain_refusal(&mut self, loss: Loss) -> Failure {
        if let Some(failure) = self.dropped(&loss).await {
            return failure;
        }
        let said = self.relay.as_ref().and_then(|relay| relay.complaint.text());
        let Address { host, socket } = self.tunnel.address();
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
        let mut ssh = self.tunnel.complaint();
        let how = match loss {
            Loss::Silent => loss.to_string(),
            Loss::Closed(_) if ssh.ends_within(LAST_WORDS).await => {
                ssh.text().unwrap_or("ssh has ended".into())
            }
            Loss::Closed(_) => self.relay.as_mut()?.ssh_failure()?,
        };
        self.tunnel.retire();
        let failure = Failure::new(
            ErrorType::TunnelDropped,
            format!("the ssh tunnel to {} dropped: {how}", self.tunnel.address().host),
            "the network or the bench went down, or ssh was killed",
        );
        Some(match loss {
            Loss::Silent => failure.or_cause("rigd on the bench is stopped or overloaded"),
            Loss::Closed(_) => failure,
        })
    }
}
