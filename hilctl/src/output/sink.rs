//! A stream of output, to a file or to stdout.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;

use rigd_project::{Error, Result};

use super::results::STDOUT_FAILED;

/// Another thread does the writing, so that a reader who has
/// stopped cannot keep us from hearing a signal.
pub struct Sink {
    file: Arc<File>,
    failed: String,
}

impl Sink {
    pub fn stdout() -> Result<Self> {
        let stdout = io::stdout().as_fd().try_clone_to_owned();
        let file = stdout.map_err(|cause| Error::io(STDOUT_FAILED, cause))?.into();
        Ok(Self { file: Arc::new(file), failed: STDOUT_FAILED.to_owned() })
    }

    pub async fn create(path: &Path) -> Result<Self> {
        let failed = format!("cannot write to {}", path.display());
        let path = path.to_owned();
        // Opening a FIFO waits for its reader.
        let file = off_thread(move || File::create(path)).await.map_err(|cause| {
            Error::input(format!("{failed}: {cause}"), "name a file in a folder that you may write")
        })?;
        Ok(Self { file: Arc::new(file), failed })
    }

    pub async fn write(&self, bytes: Vec<u8>) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let file = self.file.clone();
        let written = off_thread(move || (&*file).write_all(&bytes)).await;
        written.map_err(|cause| Error::io(&self.failed, cause))
    }
}

async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}
