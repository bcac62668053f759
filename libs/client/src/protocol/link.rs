//! A byte stream to a daemon, and how its loss is explained.

use std::io;

use futures::future::BoxFuture;
use rigd_api::stream::HEARTBEAT;
use rigd_base::{ErrorType, Failure};
use tokio::io::{AsyncRead, AsyncWrite};

/// A greeting or a stream that is this many heartbeats late is given up. The kernel accepts
/// connections even for a daemon that is stopped, and so does an ssh whose link has died.
pub const MISSED_HEARTBEATS: u32 = 10;

/// Anything that carries bytes both ways, in order and without loss.
pub trait ByteStream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> ByteStream for T {}

/// A transport, such as a tunnel, carries a stream. It is kept for as long as the stream is.
pub trait Transport: Send + Sync {
    /// Tells a transport that has failed from a daemon that has. It must be safe to cancel.
    fn explain(&mut self, loss: Loss) -> BoxFuture<'_, Failure>;
}

pub struct Link {
    pub stream: Box<dyn ByteStream>,
    pub transport: Box<dyn Transport>,
}

impl Link {
    /// Takes a stream that leads straight to the daemon.
    pub fn new(stream: impl ByteStream + 'static) -> Self {
        Self { stream: Box::new(stream), transport: Box::new(Direct) }
    }
}

pub struct Direct;

impl Transport for Direct {
    fn explain(&mut self, loss: Loss) -> BoxFuture<'_, Failure> {
        let forward = "if the socket is an `ssh -L` forward, its tunnel dropped";
        Box::pin(std::future::ready(loss.failure_of("rigd").or_cause(forward)))
    }
}

/// This says how a connection was lost.
#[derive(Debug, thiserror::Error)]
pub enum Loss {
    #[error("{0}")]
    Closed(String),
    #[error("it did not answer within {:?}", HEARTBEAT * MISSED_HEARTBEATS)]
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
}

impl From<io::Error> for Loss {
    fn from(cause: io::Error) -> Self {
        Self::Closed(cause.to_string())
    }
}
