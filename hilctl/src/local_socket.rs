//! A socket on this machine that leads to the daemon, for the programs that we start.

use std::path::{Path, PathBuf};

use futures::stream::{FuturesUnordered, StreamExt};
use tempfile::TempDir;
use tokio::io::copy_bidirectional;
use tokio::net::{UnixListener, UnixStream};

use crate::error::{Error, Result};
use crate::output;
use crate::ssh::Remote;
use crate::target::Target;

pub struct LocalSocket<'a> {
    path: PathBuf,
    /// If the daemon is on another machine. The folder is the user's alone.
    forward: Option<(&'a Remote, UnixListener, TempDir)>,
}

impl<'a> LocalSocket<'a> {
    pub fn open(target: &'a Target) -> Result<Self> {
        let failed = |cause| Error::io("cannot make a socket for the tests", cause);
        let Target::Ssh(remote) = target else {
            let socket = target.local_socket().expect("only ssh has none");
            return Ok(Self { path: std::path::absolute(socket).map_err(failed)?, forward: None });
        };
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let folder = tempfile::Builder::new().permissions(private).tempdir().map_err(failed)?;
        let path = folder.path().join("rigd.sock");
        let listener = UnixListener::bind(&path).map_err(failed)?;
        Ok(Self { path, forward: Some((remote, listener, folder)) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub async fn serve_during<T>(&self, work: impl Future<Output = T>) -> T {
        let Some((remote, listener, _)) = &self.forward else { return work.await };
        let (mut work, mut joined) = (std::pin::pin!(work), FuturesUnordered::new());
        loop {
            tokio::select! {
                outcome = &mut work => return outcome,
                Ok((near, _)) = listener.accept() => joined.push(join(near, remote)),
                Some(()) = joined.next() => {}
            }
        }
    }
}

async fn join(mut near: UnixStream, remote: &Remote) {
    match remote.stream().await {
        Ok((mut far, _channel)) => drop(copy_bidirectional(&mut near, &mut far).await),
        Err(failure) => output::warn(&failure.summary),
    }
}
