//! The state folder, and its lock.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail};
use rigd_timeline::{Disk, LedgerFile};

/// The state folder. Other daemons are kept out of it for as long as its ledger is open.
pub struct StateFolder {
    path: PathBuf,
    pub(super) ledger: LedgerFile,
}

impl StateFolder {
    pub fn lock(path: &Path) -> anyhow::Result<Self> {
        let shown = path.display();
        let ledger = match LedgerFile::lock(path) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => bail!(
                "another rigd is using the state folder {shown}; stop it, or choose another with --state"
            ),
            locked => locked.with_context(|| {
                format!("cannot use the state folder {shown} (choose another with --state)")
            })?,
        };
        Ok(Self { path: path.to_owned(), ledger })
    }

    pub fn disk(&self) -> Arc<Disk> {
        Arc::clone(&self.ledger.disk)
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }
}
