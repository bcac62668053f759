//! Lines to and from an instrument: over TCP, a serial port, or Linux's usbtmc device.

use std::io::{self, ErrorKind};
use std::time::Duration;

use rigd_rigfile::InstrumentConfig;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_serial::{ClearBuffer, SerialPort, SerialStream};

use super::usbtmc::{Usbtmc, is_usbtmc};
use crate::hw::drivers::serial;

const LINE_BYTES: usize = 4096;
/// Some instruments pad their replies with NULs.
const LINE_ENDS: &[u8] = b"\r\n\0";

pub struct Link {
    transport: Transport,
    received: Vec<u8>,
}

enum Transport {
    Tcp(TcpStream),
    Serial(Serial),
    Usbtmc(Usbtmc),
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

impl Link {
    pub async fn open(config: &InstrumentConfig) -> io::Result<Self> {
        let transport = match &config.device {
            Some(path) if is_usbtmc(path) => Transport::Usbtmc(Usbtmc::open(path)?),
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

    pub const fn is_serial(&self) -> bool {
        matches!(self.transport, Transport::Serial(_))
    }

    pub async fn write(&mut self, bytes: Vec<u8>, limit: Duration) -> io::Result<()> {
        match &mut self.transport {
            Transport::Tcp(stream) => timeout(limit, stream.write_all(&bytes)).await?,
            Transport::Serial(Serial(port)) => {
                timeout(limit, AsyncWriteExt::write_all(port, &bytes)).await?
            }
            Transport::Usbtmc(device) => device.write(bytes, limit).await,
        }
    }

    /// Returns the next line, unless `deadline` comes first.
    pub async fn reply(&mut self, deadline: Instant) -> io::Result<Option<String>> {
        if Instant::now() >= deadline {
            return Ok(None);
        }
        let is_usb = matches!(self.transport, Transport::Usbtmc(_));
        match timeout_at(deadline, self.line(deadline)).await {
            Ok(Err(error)) if is_usb && error.kind() == ErrorKind::TimedOut => Ok(None),
            line => line.ok().transpose(),
        }
    }

    /// Waits for a line that no query has asked for. It is safe to cancel.
    pub async fn unasked_line(&mut self) -> io::Result<String> {
        // To read usbtmc with no query under way is an error to the instrument.
        if matches!(self.transport, Transport::Usbtmc(_)) {
            std::future::pending::<()>().await;
        }
        self.line(Instant::now()).await
    }

    /// The next line that is not empty. Only usbtmc heeds `deadline`.
    async fn line(&mut self, deadline: Instant) -> io::Result<String> {
        loop {
            while let Some(end) = self.received.iter().position(|byte| LINE_ENDS.contains(byte)) {
                let line = Vec::from_iter(self.received.drain(..=end).take(end));
                if !line.trim_ascii().is_empty() {
                    return Ok(String::from_utf8_lossy(line.trim_ascii()).into_owned());
                }
            }
            if self.received.len() > LINE_BYTES {
                return Err(io::Error::other(format!("it sent a line of over {LINE_BYTES} bytes")));
            }
            self.receive(deadline).await?;
        }
    }

    async fn receive(&mut self, deadline: Instant) -> io::Result<()> {
        let mut chunk = [0; 512];
        let count = match &mut self.transport {
            Transport::Tcp(stream) => stream.read(&mut chunk).await?,
            Transport::Serial(Serial(port)) => AsyncReadExt::read(port, &mut chunk).await?,
            Transport::Usbtmc(device) => {
                let limit = deadline.saturating_duration_since(Instant::now());
                let message = device.read(LINE_BYTES + 1, limit).await?;
                // A message need not end with a line feed.
                let is_whole = message.len() <= LINE_BYTES;
                self.received.extend(message.into_iter().chain(is_whole.then_some(b'\n')));
                return Ok(());
            }
        };
        self.received.extend(&chunk[..count]);
        if count == 0 { Err(io::Error::other("it closed the connection")) } else { Ok(()) }
    }
}
