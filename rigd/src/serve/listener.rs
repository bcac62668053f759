//! Claiming the socket's path.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use tokio::net::{UnixListener, UnixSocket};

/// The owner and the group may connect. Whoever can connect may do all that the rig file allows.
const MODE: u32 = 0o660;
const BACKLOG: u32 = 1024;

/// A bound socket that does not accept connections yet. Dropping it removes the file.
pub struct SocketFile {
    path: PathBuf,
    socket: Option<UnixSocket>,
    /// A daemon that is still starting does not answer, so only a lock can tell it from a dead one.
    _lock: File,
}

impl SocketFile {
    pub fn bind(path: &Path) -> anyhow::Result<Self> {
        let in_use = || {
            format!(
                "another rigd is using the socket {}; stop it, or choose another with --socket",
                path.display()
            )
        };
        let cannot =
            || format!("cannot listen on {} (choose another path with --socket)", path.display());
        let existing = fs::symlink_metadata(path).ok();
        if existing.as_ref().is_some_and(|file| !file.file_type().is_socket()) {
            bail!(
                "{} exists and is not a socket; choose another path with --socket",
                path.display()
            );
        }
        if existing.is_some()
            && !UnixStream::connect(path)
                .is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused)
        {
            bail!(in_use());
        }
        fs::create_dir_all(path.parent().unwrap_or(path)).with_context(cannot)?;
        let lock = File::create(path.with_added_extension("lock")).with_context(cannot)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => bail!(in_use()),
            other => other.with_context(cannot)?,
        }
        let bind = || {
            if existing.is_some() {
                fs::remove_file(path)?;
            }
            let socket = UnixSocket::new_stream()?;
            socket.bind(path)?;
            fs::set_permissions(path, Permissions::from_mode(MODE)).map(|()| socket)
        };
        Ok(Self { path: path.to_owned(), socket: Some(bind().with_context(cannot)?), _lock: lock })
    }

    pub fn listen(&mut self) -> anyhow::Result<UnixListener> {
        let socket = self.socket.take().context("the socket is listening already")?;
        socket.listen(BACKLOG).with_context(|| format!("cannot listen on {}", self.path.display()))
    }
}

impl Drop for SocketFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
