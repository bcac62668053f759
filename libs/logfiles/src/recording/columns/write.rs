//! Writing a segment.

use std::collections::BTreeMap;
use std::io::{self, Write};

use mcap::records::op;
use rigd_frames::stored::{Header, Packer};
use rigd_frames::{Body, CanFrame, Event, Name, Origin, WallOffset};
use rustc_hash::FxHashMap;

use super::PROFILE;
use super::bits::BitWriter;
use super::column::Column;
use super::index::{Content, Index};
use super::part::{self, CHANNEL, Head, PackedPacket};
use crate::recording::extent::Extent;
use crate::recording::records::{self, LIBRARY, METADATA_NAME, prefixed, record};
use crate::recording::write::{CHUNK_BYTES, ZSTD_LEVEL, weight};

/// A reader holds one chunk in memory, so these bound what it needs.
const CHUNK_EVENTS: usize = 32_768;
const CHUNK_COLUMNS: usize = 4096;
/// Damage costs the rest of its chunk, so this bounds the time that is lost with it.
const CHUNK_PARTS: u32 = 8;

/// Writes events, which must come in the order of their positions.
pub struct ColumnWriter<W> {
    output: W,
    compressor: zstd::bulk::Compressor<'static>,
    most_bytes: usize,
    index: Index,
    chunk: Option<Chunk>,
}

struct Source {
    bus: Name,
    wall_offset: WallOffset,
    /// The number of each of its columns, by the key of the header.
    columns: FxHashMap<u64, usize>,
}

#[derive(Default)]
struct Chunk {
    extent: Extent,
    events: usize,
    /// About how much it holds before compression, and how much of the file it has taken.
    bytes: usize,
    written: u64,
    sources: Vec<Source>,
    columns: Vec<(Column, BitWriter)>,
    packer: Packer,
    /// The head of the next part, whose extent is set only once that has an event.
    head: Head,
    has_unwritten: bool,
}

impl Chunk {
    #[inline]
    fn push(&mut self, event: &Event) {
        if !self.has_unwritten {
            (self.head.extent, self.has_unwritten) = (Extent::of(event, event), true);
        }
        self.events += 1;
        self.extent.last_time = event.time;
        if let Body::Can { frame, origin } = &event.body {
            self.bytes += weight(&event.body);
            self.extent.end = event.seq.advanced(1);
            let number = self.column_of(event, frame, *origin);
            let (column, bits) = &mut self.columns[number];
            column.write(event.seq, event.time, frame, bits);
        } else {
            self.bytes += weight(&event.body);
            self.extent.end = event.end();
            self.packer.push(event);
        }
    }

    #[inline]
    fn column_of(&mut self, event: &Event, frame: &CanFrame, origin: Origin) -> usize {
        let is_it = |source: &Source| {
            source.bus == event.resource && source.wall_offset == event.wall_offset
        };
        let source = self.sources.iter().position(is_it).unwrap_or_else(|| self.add_source(event));
        let header = Header::of(frame, origin);
        let known = self.sources[source].columns.get(&header.key()).copied();
        known.unwrap_or_else(|| self.add_column(source, header, frame.data().len()))
    }

    #[cold]
    fn add_source(&mut self, event: &Event) -> usize {
        let (bus, wall_offset) = (event.resource.clone(), event.wall_offset);
        self.head.sources.push((bus.clone(), wall_offset.as_micros()));
        self.sources.push(Source { bus, wall_offset, columns: FxHashMap::default() });
        self.sources.len() - 1
    }

    #[cold]
    fn add_column(&mut self, source: usize, header: Header, len: usize) -> usize {
        let (number, Extent { first, first_time, .. }) = (self.columns.len(), self.extent);
        self.head.columns.push((source as u32, header));
        self.sources[source].columns.insert(header.key(), number);
        self.columns.push((Column::new(len, first, first_time), BitWriter::default()));
        number
    }
}

impl<W: Write> ColumnWriter<W> {
    /// `about` goes into the file's metadata: the rig's name, the boot id.
    pub fn new(mut output: W, mut about: BTreeMap<String, String>) -> io::Result<Self> {
        about.insert("format_version".to_owned(), "2".to_owned());
        let about = about.iter().flat_map(|(key, value)| [prefixed(key), prefixed(value)]);
        let (id, nothing) = (CHANNEL.to_le_bytes(), prefixed(""));
        let channel: [&[u8]; 5] =
            [&id, &id, &prefixed("timeline"), &prefixed("postcard"), &nothing];
        let beginning = [
            mcap::MAGIC.to_vec(),
            record(op::HEADER, &[&prefixed(PROFILE), &prefixed(LIBRARY)]),
            record(
                op::METADATA,
                &[&prefixed(METADATA_NAME), &prefixed(Vec::from_iter(about.flatten()))],
            ),
            record(op::SCHEMA, &[&id, &prefixed("rigd.part.v2"), &nothing, &nothing]),
            record(op::CHANNEL, &channel),
        ]
        .concat();
        output.write_all(&beginning)?;
        Ok(Self {
            output,
            compressor: zstd::bulk::Compressor::new(ZSTD_LEVEL as i32)?,
            most_bytes: CHUNK_BYTES,
            index: Index { start: beginning.len() as u64, ..Index::default() },
            chunk: None,
        })
    }

    /// Keeps chunks smaller than usual, for a file that has to end near a small size.
    #[must_use]
    pub fn with_chunks_of_at_most(self, bytes: usize) -> Self {
        Self { most_bytes: bytes.min(CHUNK_BYTES), ..self }
    }

    pub const fn output(&self) -> &W {
        &self.output
    }

    /// Returns whether a chunk was written. A hole in the positions comes between two chunks.
    #[inline]
    pub fn write(&mut self, event: &Event) -> io::Result<bool> {
        let ends = self.chunk.as_ref().is_some_and(|chunk| {
            chunk.extent.end != event.seq
                || chunk.events >= CHUNK_EVENTS
                || chunk.bytes >= self.most_bytes
                || chunk.columns.len() >= CHUNK_COLUMNS
        });
        if ends {
            self.end_chunk()?;
        }
        self.push(event);
        Ok(ends)
    }

    #[inline]
    fn push(&mut self, event: &Event) {
        let begin = || Chunk { extent: Extent::of(event, event), ..Chunk::default() };
        self.chunk.get_or_insert_with(begin).push(event);
    }

    /// Writes `events` as a chunk of their own, which explains its own holes.
    pub fn write_chunk(&mut self, events: &[Event]) -> io::Result<()> {
        self.end_chunk()?;
        events.iter().for_each(|event| self.push(event));
        self.end_chunk()
    }

    /// Hands all that was written to the output. A file can be read up to here.
    pub fn flush(&mut self) -> io::Result<()> {
        self.write_part()?;
        if self.chunk.as_ref().is_some_and(|chunk| chunk.head.number >= CHUNK_PARTS) {
            self.end_chunk()?;
        }
        self.output.flush()
    }

    fn write_part(&mut self) -> io::Result<()> {
        let Some(chunk) = self.chunk.as_mut().filter(|chunk| chunk.has_unwritten) else {
            return Ok(());
        };
        let next = Head { number: chunk.head.number + 1, ..Head::default() };
        let (mut head, mut body) = (std::mem::replace(&mut chunk.head, next), Vec::new());
        head.extent = head.extent.until(chunk.extent);
        for packet in chunk.packer.take() {
            let packed = self.compressor.compress(&packet.payload)?;
            self.index.note(&packet.resource, Content::Packets(packet.tag.clone()));
            head.packets.push(PackedPacket {
                tag: packet.tag,
                resource: packet.resource,
                length: packed.len() as u32,
                unpacked_length: packet.payload.len() as u32,
            });
            body.extend(packed);
        }
        head.lengths = chunk.columns.iter_mut().map(|(_, bits)| bits.move_to(&mut body)).collect();
        for &(source, header) in &head.columns {
            self.index.note(&chunk.sources[source as usize].bus, Content::Frames(header));
        }
        let record = part::to_record(head, &body)?;
        (chunk.written, chunk.has_unwritten) = (chunk.written + record.len() as u64, false);
        self.output.write_all(&record)
    }

    fn end_chunk(&mut self) -> io::Result<()> {
        self.write_part()?;
        self.index.chunks.extend(self.chunk.take().map(|chunk| (chunk.written, chunk.extent)));
        Ok(())
    }

    /// Writes the index and the footer, and gives the flushed output back.
    pub fn finish(mut self) -> io::Result<W> {
        self.end_chunk()?;
        self.output.write_all(&[self.index.to_record()?, records::ending()].concat())?;
        self.output.flush()?;
        Ok(self.output)
    }
}
