//! Where a running daemon listens.

mod ssh_address;

use std::path::PathBuf;

pub use self::ssh_address::{Address, Host, SOCKET_BYTES, plain_path};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Endpoint {
    Ssh(Address),
    /// A socket on this machine: a daemon's own, or a forward that the user keeps up.
    Socket(PathBuf),
}

impl Endpoint {
    pub fn new(host: Option<Host>, socket: Option<PathBuf>) -> Result<Self, String> {
        match (host, socket) {
            (Some(host), socket) => Address::new(host, socket.as_deref()).map(Self::Ssh),
            (None, Some(socket)) if socket.is_absolute() => Ok(Self::Socket(socket)),
            (None, _) => Err("a bench needs an ssh host, or the absolute path of a socket".into()),
        }
    }
}
