//! A socket on this machine that leads to a bench, for the programs that a client starts.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use futures::stream::{FuturesUnordered, StreamExt};
use rigd_base::Failure;
use tempfile::TempDir;
use tokio::io::copy_bidirectional;
use tokio::net::{UnixListener, UnixStream};

use crate::Bench;

pub struct LocalSocket<'a> {
    bench: &'a Bench,
    path: PathBuf,
    /// This is for a bench that has no socket here. The folder is the user's alone.
    forward: Option<(UnixListener, TempDir)>,
}

impl<'a> LocalSocket<'a> {
    pub fn open(bench: &'a Bench) -> io::Result<Self> {
        if let Some(socket) = bench.connector().local_socket() {
            return Ok(Self { bench, path: std::path::absolute(socket)?, forward: None });
        }
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().permissions(private).tempdir()?;
        let path = folder.path().join("rigd.sock");
        let listener = UnixListener::bind(&path)?;
        Ok(Self { bench, path, forward: Some((listener, folder)) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Forwards connections while `work` runs. `on_failure` is told of each that cannot be made.
    pub async fn serve_during<T>(
        &self,
        work: impl Future<Output = T>,
        on_failure: impl Fn(Failure),
    ) -> T {
        let Some((listener, _)) = &self.forward else { return work.await };
        let mut work = std::pin::pin!(work);
        let mut forwards = FuturesUnordered::new();
        loop {
            tokio::select! {
                outcome = &mut work => return outcome,
                Ok((near, _)) = listener.accept() => forwards.push(forward(near, self.bench)),
                Some(outcome) = forwards.next() => outcome.unwrap_or_else(&on_failure),
            }
        }
    }
}

async fn forward(mut near: UnixStream, bench: &Bench) -> Result<(), Failure> {
    let mut far = bench.connector().open().await?;
    let _ = copy_bidirectional(&mut near, &mut far.stream).await;
    Ok(())
}
