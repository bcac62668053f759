//! Lines to and from an instrument: over TCP, a serial port, or Linux's usbtmc device.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rigd_rigfile::InstrumentConfig;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::timeout;
use tokio_serial::{ClearBuffer, SerialPort, SerialStream};

use crate::hw::drivers::serial;

const LINE_BYTES: usize = 4096;

pub struct Link {
    transport: Transport,
    received: Vec<u8>,
}

enum Transport {
    Tcp(TcpStream),
    Serial(Serial),
    /// It can only block. A read that is given up on goes on until the kernel's own timeout.
    Usbtmc {
        device: Arc<File>,
        reading: Option<JoinHandle<io::Result<Vec<u8>>>>,
    },
}

struct Serial(SerialStream);

impl Serial {
    /// This blocks, for as long as the port's driver takes.
    fn open(config: &InstrumentConfig) -> io::Result<Self> {
        let port = SerialStream::open(&serial::port_settings(&config.serial_port()))?;
        port.clear(ClearBuffer::Input)?;
        Ok(Self(port))
    }
}

impl Drop for Serial {
    fn drop(&mut self) {
        // Closing waits half a minute for output that flow control holds back.
        let _ = self.0.clear(ClearBuffer::Output);
        let _ = self.0.set_exclusive(false);
    }
}

/// This goes by the device's own name, or by the name of what it links to.
fn is_usbtmc(device: &Path) -> bool {
    let is_named = |path: &Path| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"usbtmc"))
    };
    is_named(device) || device.canonicalize().is_ok_and(|target| is_named(&target))
}

/// One read is one message, which need not end with a line feed.
fn read_message(mut device: &File) -> io::Result<Vec<u8>> {
    let mut message = vec![0; LINE_BYTES + 1];
    match device.read(&mut message) {
        Ok(0) => Err(ErrorKind::UnexpectedEof.into()),
        Ok(count) if count > LINE_BYTES => Ok(message),
        Ok(count) => Ok([&message[..count], b"\n"].concat()),
        Err(error) if error.kind() == ErrorKind::TimedOut => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}

impl Link {
    pub async fn open(config: &InstrumentConfig) -> io::Result<Self> {
        let transport = match &config.device {
            Some(path) if is_usbtmc(path) => {
                let mut options = File::options();
                let device =
                    options.read(true).write(true).custom_flags(libc::O_NOCTTY).open(path)?;
                Transport::Usbtmc { device: Arc::new(device), reading: None }
            }
            Some(_) => {
                let config = config.clone();
                Transport::Serial(spawn_blocking(move || Serial::open(&config)).await??)
            }
            None => {
                let address = config.host_and_port().ok_or(ErrorKind::InvalidInput)?;
                let stream = TcpStream::connect(address).await?;
                stream.set_nodelay(true)?;
                Transport::Tcp(stream)
            }
        };
        Ok(Self { transport, received: Vec::new() })
    }

    /// To read usbtmc with no query under way is an error to the instrument.
    pub const fn speaks_unasked(&self) -> bool {
        !matches!(self.transport, Transport::Usbtmc { .. })
    }

    pub async fn write(&mut self, bytes: Vec<u8>, limit: Duration) -> io::Result<()> {
        match &mut self.transport {
            Transport::Tcp(stream) => timeout(limit, stream.write_all(&bytes)).await?,
            Transport::Serial(Serial(port)) => {
                timeout(limit, AsyncWriteExt::write_all(port, &bytes)).await?
            }
            // The kernel bounds this. Given up on, it could still arrive after a later command.
            Transport::Usbtmc { device, .. } => {
                let device = Arc::clone(device);
                spawn_blocking(move || (&*device).write_all(&bytes)).await?
            }
        }
    }

    /// The next line that is not empty. It is safe to cancel.
    pub async fn line(&mut self) -> io::Result<String> {
        loop {
            while let Some(end) = self.received.iter().position(|byte| b"\r\n".contains(byte)) {
                let line = Vec::from_iter(self.received.drain(..=end));
                if !line.trim_ascii().is_empty() {
                    return Ok(String::from_utf8_lossy(line.trim_ascii()).into_owned());
                }
            }
            if self.received.len() > LINE_BYTES {
                return Err(io::Error::other(format!("it sent a line of over {LINE_BYTES} bytes")));
            }
            self.receive().await?;
        }
    }

    async fn receive(&mut self) -> io::Result<()> {
        let mut chunk = [0; 512];
        let count = match &mut self.transport {
            Transport::Tcp(stream) => stream.read(&mut chunk).await?,
            Transport::Serial(Serial(port)) => AsyncReadExt::read(port, &mut chunk).await?,
            Transport::Usbtmc { device, reading } => {
                let device = Arc::clone(device);
                let begin = || spawn_blocking(move || read_message(&device));
                let message = reading.get_or_insert_with(begin).await;
                *reading = None;
                self.received.extend(message??);
                return Ok(());
            }
        };
        self.received.extend(&chunk[..count]);
        if count == 0 { Err(io::Error::other("it closed the connection")) } else { Ok(()) }
    }
}
