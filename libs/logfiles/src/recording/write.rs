//! Writing a capture or an export, in format 1.

use std::collections::BTreeMap;
use std::io::{self, Write};

use mcap::records::{MessageHeader, Metadata};
use mcap::write::NoSeek;
use rigd_frames::stored::{Packer, Packet};
use rigd_frames::{Body, Event};

use super::records::{LIBRARY, METADATA_NAME, from_mcap, invalid};

/// The `profile` of the MCAP header.
pub(super) const PROFILE: &str = "rigd";
/// A reader holds one chunk in memory, so these bound what it needs.
const CHUNK_EVENTS: usize = 16_384;
pub(super) const CHUNK_BYTES: usize = 1 << 20;
pub(super) const ZSTD_LEVEL: u32 = 3;

/// About how many bytes an event takes before compression.
#[inline]
pub(super) fn weight(body: &Body) -> usize {
    match body {
        Body::Can { frame, .. } => frame.data().len() + 4,
        Body::Uart { bytes, .. } | Body::Doip { bytes, .. } => bytes.len() + 4,
        Body::Action(action) => action.arguments.len() + 128,
        Body::Target(noticed) => noticed.summary.len() + 32,
        Body::Gap(_) | Body::ClockStep { .. } | Body::Channel(_) => 32,
    }
}

/// Writes events, which must come in the order of their sequence numbers.
pub struct Writer<W: Write> {
    mcap: mcap::Writer<NoSeek<W>>,
    packer: Packer,
    /// The first event of the open chunk.
    first: Option<Event>,
    /// About how much the open chunk holds before compression, and may hold.
    bytes: usize,
    most_bytes: usize,
    messages: u32,
}

impl<W: Write> Writer<W> {
    /// `about` goes into the file's metadata: the rig's name, the boot id.
    pub fn new(output: W, mut about: BTreeMap<String, String>) -> io::Result<Self> {
        let mut mcap = mcap::WriteOptions::new()
            .profile(PROFILE)
            .library(LIBRARY)
            .compression(Some(mcap::Compression::Zstd))
            .compression_level(ZSTD_LEVEL)
            .compression_threads(0)
            .disable_seeking(true)
            // A chunk holds all events of a run of positions, so only we may end one.
            .chunk_size(None)
            .create(NoSeek::new(output))
            .map_err(from_mcap)?;
        about.insert("format_version".to_owned(), "1".to_owned());
        mcap.write_metadata(&Metadata { name: METADATA_NAME.to_owned(), metadata: about })
            .map_err(from_mcap)?;
        Ok(Self {
            mcap,
            packer: Packer::default(),
            first: None,
            bytes: 0,
            most_bytes: CHUNK_BYTES,
            messages: 0,
        })
    }

    /// Keeps chunks smaller than usual, for a file that has to end near a small size.
    #[must_use]
    pub fn with_chunks_of_at_most(self, bytes: usize) -> Self {
        Self { most_bytes: bytes.min(CHUNK_BYTES), ..self }
    }

    /// Returns whether a chunk was written.
    #[inline]
    pub fn write(&mut self, event: &Event) -> io::Result<bool> {
        self.first.get_or_insert_with(|| event.clone());
        self.packer.push(event);
        self.bytes += weight(&event.body);
        let full = self.packer.events() >= CHUNK_EVENTS || self.bytes >= self.most_bytes;
        if full {
            self.flush()?;
        }
        Ok(full)
    }

    /// Ends the open chunk and hands it to the output. A file can be read up to here.
    pub fn flush(&mut self) -> io::Result<()> {
        self.bytes = 0;
        if let Some(first) = self.first.take() {
            let micros = u64::try_from(first.wall_time().as_micros()).unwrap_or(0);
            for packet in self.packer.take() {
                self.write_packet(&packet, micros.saturating_mul(1000))?;
            }
        }
        self.mcap.flush().map_err(from_mcap)
    }

    fn write_packet(&mut self, packet: &Packet, nanos: u64) -> io::Result<()> {
        // Both calls give the earlier id when they are repeated.
        let schema = self.mcap.add_schema(&packet.tag, "", &[]).map_err(from_mcap)?;
        let channel_id = self
            .mcap
            .add_channel(schema, &packet.resource, "postcard", &BTreeMap::new())
            .map_err(from_mcap)?;
        self.messages = self.messages.wrapping_add(1);
        let header = MessageHeader {
            channel_id,
            sequence: self.messages,
            log_time: nanos,
            publish_time: nanos,
        };
        let data = postcard::to_stdvec(packet).map_err(invalid)?;
        self.mcap.write_to_known_channel(&header, &data).map_err(from_mcap)
    }

    /// Writes the index and the footer, and flushes the output.
    pub fn finish(mut self) -> io::Result<()> {
        self.flush()?;
        self.mcap.finish().map_err(from_mcap)?;
        self.mcap.into_inner().flush()
    }
}
