//! Linux's usbtmc device. It can only block, and one read or write is one message.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::timeout;

/// The kernel refuses a timeout outside these.
const SHORTEST_TIMEOUT: Duration = Duration::from_millis(100);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(60);
/// How long the kernel gives an instrument to answer a clear.
const CLEAR_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Usbtmc {
    device: Arc<File>,
    /// A read that is given up on goes on until its timeout.
    reading: Option<JoinHandle<io::Result<Vec<u8>>>>,
}

/// This goes by the device's own name, or by the name of what it links to.
pub fn is_usbtmc(device: &Path) -> bool {
    let is_named = |path: &Path| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"usbtmc"))
    };
    is_named(device) || device.canonicalize().is_ok_and(|target| is_named(&target))
}

impl Usbtmc {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut options = File::options();
        let device = options.read(true).write(true).custom_flags(libc::O_NOCTTY).open(path)?;
        Ok(Self { device: Arc::new(device), reading: None })
    }

    /// The kernel bounds the write itself. Given up on, it could still arrive after a later command.
    pub async fn write(&mut self, bytes: Vec<u8>, limit: Duration) -> io::Result<()> {
        // The clear at the end of an abandoned read would discard this message.
        if let Some(reading) = self.reading.take() {
            drop(timeout(limit + CLEAR_TIMEOUT, reading).await?);
        }
        let device = Arc::clone(&self.device);
        let write = move || {
            set_timeout(&device, limit);
            (&*device).write_all(&bytes)
        };
        spawn_blocking(write).await?
    }

    /// Asks for a message of up to `most` bytes. It fails with `TimedOut` if none has come within
    /// `limit`. It is safe to cancel.
    pub async fn read(&mut self, most: usize, limit: Duration) -> io::Result<Vec<u8>> {
        let device = Arc::clone(&self.device);
        let begin = || spawn_blocking(move || read_message(&device, most, limit));
        let message = self.reading.get_or_insert_with(begin).await;
        self.reading = None;
        message?
    }
}

/// Before Linux 4.20 this fails, and the timeout stays at 5 s.
fn set_timeout(device: &File, limit: Duration) {
    let _ = rt_core::usbtmc_set_timeout(device, limit.clamp(SHORTEST_TIMEOUT, LONGEST_TIMEOUT));
}

fn read_message(mut device: &File, most: usize, limit: Duration) -> io::Result<Vec<u8>> {
    set_timeout(device, limit);
    let mut message = vec![0; most];
    let error = match device.read(&mut message) {
        Ok(count @ 1..) => {
            message.truncate(count);
            return Ok(message);
        }
        // The kernel returns nothing for the reply to an earlier request.
        Ok(0) => ErrorKind::TimedOut.into(),
        Err(error) => error,
    };
    // The instrument would answer each request with the reply to the one before. It is not cleared
    // without need, since some models hang on that.
    let _ = rt_core::usbtmc_clear(device);
    Err(error)
}
