//! The messages of one stream connection, on terms that keep a client from hoarding memory.

use std::io;

use rigd_api::stream::{self, Receiver};
use rigd_base::{Failure, limits, memory};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};

/// A message that is longer than this needs room in the budget.
const SMALL_BYTES: usize = 16 << 10;

pub struct Sender<W>(stream::Sender<W>);

impl<W: AsyncWrite + Unpin> Sender<W> {
    pub fn new(writer: W) -> Self {
        Self(stream::Sender::new(writer))
    }

    pub async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        memory::unless_hoarded(self.0.send(message)).await?
    }
}

/// Returns the next message or its refusal, or `None` if the client has closed. No buffer is kept
/// from one message to the next.
pub async fn receive<T: DeserializeOwned>(
    reader: &mut (impl AsyncRead + Unpin),
) -> io::Result<Option<Result<T, Failure>>> {
    let mut header = [0; 4];
    if reader.read(&mut header[..1]).await? == 0 {
        return Ok(None);
    }
    reader.read_exact(&mut header[1..]).await?;
    let length = u32::from_le_bytes(header);
    let mut body = reader.take(length.into());
    let is_large = (SMALL_BYTES..=limits::REQUEST_BYTES).contains(&(length as usize));
    if is_large && let Err(refusal) = memory::check() {
        tokio::io::copy(&mut body, &mut tokio::io::sink()).await?;
        return Ok(Some(Err(refusal)));
    }
    let mut receiver = Receiver::new(header.as_slice().chain(body), limits::REQUEST_BYTES);
    Ok(memory::unless_hoarded(receiver.receive()).await??.map(Ok))
}
