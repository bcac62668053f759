//! The packets of GDB's remote protocol.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

/// Long enough for QEMU to start on a small computer that is busy.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);
const LONGEST_PACKET: u64 = 16 << 10;
const INTERRUPT: u8 = 3;

#[derive(Clone, Debug, thiserror::Error)]
pub enum EmulatorError {
    #[error("the connection to QEMU broke: {0}")]
    Lost(String),
    #[error("QEMU refused the request")]
    Refused,
}

pub type Result<T> = std::result::Result<T, EmulatorError>;

#[derive(Debug)]
pub struct Remote {
    stream: BufReader<UnixStream>,
    /// After an answer has been missed, no later one can be matched to its request.
    broken: Option<EmulatorError>,
}

impl Remote {
    pub fn new(stream: UnixStream) -> Self {
        Self { stream: BufReader::new(stream), broken: None }
    }

    pub fn ask(&mut self, request: &str) -> Result<String> {
        self.send(request)?;
        self.receive()
    }

    /// Asks for something whose only good answer is `OK`.
    pub fn order(&mut self, request: &str) -> Result<()> {
        (self.ask(request)? == "OK").then_some(()).ok_or(EmulatorError::Refused)
    }

    pub fn send(&mut self, request: &str) -> Result<()> {
        let sum = request.bytes().fold(0, u8::wrapping_add);
        // The previous answer is acknowledged only now: any byte would stop a running core.
        self.attempt(|stream| {
            stream.get_mut().write_all(format!("+${request}#{sum:02x}").as_bytes())
        })
    }

    pub fn interrupt(&mut self) -> Result<()> {
        self.attempt(|stream| stream.get_mut().write_all(&[INTERRUPT]))
    }

    pub fn receive(&mut self) -> Result<String> {
        self.attempt(|stream| {
            stream.get_ref().set_read_timeout(Some(ANSWER_TIMEOUT))?;
            let mut packet = Vec::new();
            stream.skip_until(b'$')?;
            stream.take(LONGEST_PACKET).read_until(b'#', &mut packet)?;
            if packet.pop() != Some(b'#') {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            stream.read_exact(&mut [0; 2])?;
            Ok(String::from_utf8_lossy(&packet).into_owned())
        })
    }

    /// A packet, if one begins within `timeout`.
    pub fn receive_within(&mut self, timeout: Duration) -> Result<Option<String>> {
        let begun = self.attempt(|stream| {
            if timeout.is_zero() {
                stream.get_ref().set_nonblocking(true)?;
            } else {
                stream.get_ref().set_read_timeout(Some(timeout))?;
            }
            let begun = loop {
                match stream.fill_buf() {
                    Ok([b'+', ..]) => stream.consume(1),
                    Ok(_) => break true,
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    Err(error) if error.kind() == ErrorKind::WouldBlock => break false,
                    Err(error) => return Err(error),
                }
            };
            stream.get_ref().set_nonblocking(false).map(|()| begun)
        })?;
        begun.then(|| self.receive()).transpose()
    }

    fn attempt<T>(
        &mut self,
        exchange: impl FnOnce(&mut BufReader<UnixStream>) -> io::Result<T>,
    ) -> Result<T> {
        if let Some(error) = &self.broken {
            return Err(error.clone());
        }
        exchange(&mut self.stream).map_err(|error| {
            let cause = match error.kind() {
                ErrorKind::WouldBlock => format!("it did not answer within {ANSWER_TIMEOUT:?}"),
                _ => error.to_string(),
            };
            self.broken.insert(EmulatorError::Lost(cause)).clone()
        })
    }
}
