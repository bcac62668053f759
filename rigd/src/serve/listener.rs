//! Getting the listening socket: from systemd, or by claiming a path.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use tokio::net::{UnixListener, UnixSocket};

/// The owner and the group may connect. What each may then do is up to the rig file.
const MODE: u32 = 0o660;
const BACKLOG: u32 = 1024;

enum Stage {
    Bound(UnixSocket),
    Inherited(net::UnixListener),
}

/// A socket that is ours, and is not served yet.
pub struct Socket {
    path: PathBuf,
    stage: Option<Stage>,
    /// This is held if we made the file. A daemon that is still starting does not answer, so only a
    /// lock can tell it from a dead one.
    lock: Option<File>,
}

impl Socket {
    /// The socket that systemd listens on for us, if it does.
    pub fn inherited() -> anyhow::Result<Option<Self>> {
        let listener = listenfd::ListenFd::from_env()
            .take_unix_listener(0)
            .context("systemd passed something else than a ListenStream= Unix socket")?;
        let Some(listener) = listener else { return Ok(None) };
        listener.set_nonblocking(true)?;
        let path = listener.local_addr()?.as_pathname().map(Path::to_owned).unwrap_or_default();
        Ok(Some(Self { path, stage: Some(Stage::Inherited(listener)), lock: None }))
    }

    pub fn bind(path: &Path) -> anyhow::Result<Self> {
        let shown = path.display();
        let in_use = || {
            format!(
                "another rigd is using the socket {shown}; stop it, or choose another with --socket"
            )
        };
        let cannot = || format!("cannot listen on {shown} (choose another path with --socket)");
        let existing = fs::symlink_metadata(path).ok();
        if existing.as_ref().is_some_and(|file| !file.file_type().is_socket()) {
            bail!("{shown} exists and is not a socket; choose another path with --socket");
        }
        let refused = |error: std::io::Error| error.kind() == ErrorKind::ConnectionRefused;
        if existing.is_some() && !net::UnixStream::connect(path).is_err_and(refused) {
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
        let stage = Some(Stage::Bound(bind().with_context(cannot)?));
        Ok(Self { path: path.to_owned(), stage, lock: Some(lock) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn listen(&mut self) -> anyhow::Result<UnixListener> {
        match self.stage.take().context("the socket is being served already")? {
            Stage::Bound(socket) => socket.listen(BACKLOG),
            Stage::Inherited(listener) => UnixListener::from_std(listener),
        }
        .with_context(|| format!("cannot listen on {}", self.path.display()))
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        if self.lock.is_some() {
            let _ = fs::remove_file(&self.path);
        }
    }
}
