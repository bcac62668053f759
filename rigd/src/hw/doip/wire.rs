//! A TCP connection that carries whole messages, and putting those on the timeline.

use std::collections::BTreeSet;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use futures::StreamExt;
use parking_lot::Mutex;
use rigd_diag::doip::{self, DoipConfig, Malformed, Message};
use rigd_frames::{Body, Name, Origin};
use rigd_timeline::Notes;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio_util::bytes::BytesMut;
use tokio_util::codec::{Decoder, FramedRead};

/// A peer that takes nothing for this long is given up.
const WRITE_TIMEOUT: Duration = Duration::from_secs(10);

/// The ECUs at one IP address and port. There is at least one.
pub struct Site {
    pub ecus: Vec<(Name, DoipConfig)>,
    /// The rig's own ends of its connections there, whose messages a virtual gateway need not record.
    pub own_ends: Mutex<BTreeSet<SocketAddr>>,
    notes: Notes,
}

impl Site {
    pub fn new(notes: &Notes) -> Self {
        Self { ecus: Vec::new(), own_ends: Mutex::default(), notes: notes.clone() }
    }

    /// A message that names no ECU goes under the name of the first. Waiting for the timeline keeps
    /// a peer from sending more than that takes.
    pub async fn record(&self, bytes: &[u8], origin: Origin) {
        let route = Message::parse(bytes).ok().and_then(|message| message.route());
        let is_named =
            |address| route.is_some_and(|route| [route.source, route.target].contains(&address));
        let (name, _) =
            self.ecus.iter().find(|(_, ecu)| is_named(ecu.address)).unwrap_or(&self.ecus[0]);
        self.notes.note(name.clone(), Body::Doip { bytes: bytes.to_vec(), origin }).await;
    }
}

struct Framing;

impl Decoder for Framing {
    type Item = Result<Vec<u8>, Malformed>;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Self::Item>> {
        Ok(match buffer.first_chunk().map(|header| doip::len_of(*header)) {
            Some(Ok(len)) if len <= buffer.len() => Some(Ok(buffer.split_to(len).to_vec())),
            Some(Err(problem)) => Some(Err(problem)),
            _ => None,
        })
    }
}

pub struct Wire(FramedRead<TcpStream, Framing>);

impl Wire {
    pub fn new(stream: TcpStream) -> io::Result<Self> {
        // An acknowledgement and its answer are two small writes in a row.
        stream.set_nodelay(true)?;
        Ok(Self(FramedRead::new(stream, Framing)))
    }

    /// This is safe to cancel. Nothing can be read after a header that is malformed.
    pub async fn read(&mut self) -> io::Result<Result<Vec<u8>, Malformed>> {
        let closed = || io::Error::new(io::ErrorKind::UnexpectedEof, "it was closed");
        self.0.next().await.ok_or_else(closed)?
    }

    pub async fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        tokio::time::timeout(WRITE_TIMEOUT, self.0.get_mut().write_all(bytes)).await?
    }
}
