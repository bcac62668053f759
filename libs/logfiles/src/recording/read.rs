//! Reading needs no index, so that a file that is torn or still growing reads like any other.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use mcap::records::{Record, op};
use mcap::sans_io::{LinearReadEvent, LinearReader, LinearReaderOptions};
use rigd_frames::stored::{self, Packet};
use rigd_frames::{Event, Selection};

use super::columns::index::{Contents, Index};
use super::columns::part::Part;
use super::columns::{self, read::read_chunk};
use super::extent::Extent;
use super::records::{self, MOST_BYTES, RECORD_HEAD, from_mcap, invalid, prefixed};
use super::write::PROFILE;

/// An open file, with the places of the chunks that it had then.
pub struct Recording {
    file: File,
    has_columns: bool,
    chunks: Vec<Listed>,
    contents: Option<Contents>,
    /// The end of the last whole record of the data section.
    scanned: u64,
    complete: bool,
}

struct Listed {
    bytes: Range<u64>,
    /// In format 1, and after damage, this is not known without reading the chunk.
    extent: Option<Extent>,
}

/// A selection, and the chunks of one recording in which it may find something.
pub struct Plan {
    selection: Selection,
    wanted: Option<Vec<bool>>,
}

impl Recording {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let mut head = Vec::new();
        (&mut file).take(64).read_to_end(&mut head)?;
        let Some(rest) = head.strip_prefix(mcap::MAGIC) else {
            return Err(invalid("it does not begin as an MCAP file does"));
        };
        let header = rest.get(RECORD_HEAD as usize..).unwrap_or_default();
        let has_columns = header.starts_with(&prefixed(columns::PROFILE));
        if !has_columns && !header.starts_with(&prefixed(PROFILE)) {
            return Err(invalid("it is an MCAP file, but not a recording of rigd"));
        }
        let index = if has_columns { Index::of(&file)? } else { None };
        let (chunks, scanned) = (Vec::new(), mcap::MAGIC.len() as u64);
        let mut recording =
            Self { file, has_columns, chunks, contents: None, scanned, complete: false };
        match index {
            Some(index) => recording.list(index),
            None => recording.scan()?,
        }
        Ok(recording)
    }

    fn list(&mut self, index: Index) {
        self.scanned = index.start;
        for (length, extent) in index.chunks {
            let bytes = self.scanned..self.scanned + length;
            self.scanned = bytes.end;
            self.chunks.push(Listed { bytes, extent: Some(extent) });
        }
        (self.contents, self.complete) = (Some(index.contents), true);
    }

    fn scan(&mut self) -> io::Result<()> {
        let size = self.file.metadata()?.len();
        while !self.complete && self.scanned + RECORD_HEAD <= size {
            // The recorder shortens a segment as it closes it.
            let head = sound(records::read(&self.file, self.scanned..self.scanned + RECORD_HEAD))?;
            let Some((opcode, length)) = head.and_then(|head| records::head_of(&head)) else {
                break;
            };
            // After a power cut a file can end in zeros, and one that is being written does.
            if opcode == 0 || length > size - self.scanned - RECORD_HEAD {
                break;
            }
            let bytes = self.scanned..self.scanned + RECORD_HEAD + length;
            (self.scanned, self.complete) = (bytes.end, opcode == op::DATA_END);
            match opcode {
                op::CHUNK if !self.has_columns => self.chunks.push(Listed { bytes, extent: None }),
                op::MESSAGE if self.has_columns => self.list_part(bytes)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn list_part(&mut self, bytes: Range<u64>) -> io::Result<()> {
        let head = sound(Part::at(&self.file, bytes.clone()))?.map(|part| part.head);
        match (self.chunks.last_mut(), head) {
            (Some(chunk), Some(head)) if head.number > 0 => {
                chunk.bytes.end = bytes.end;
                chunk.extent = chunk.extent.map(|extent| extent.until(head.extent));
            }
            (_, head) => self.chunks.push(Listed { bytes, extent: head.map(|head| head.extent) }),
        }
        Ok(())
    }

    pub const fn chunks(&self) -> usize {
        self.chunks.len()
    }

    /// Whether it has format 2, in which reading less costs less.
    pub const fn has_columns(&self) -> bool {
        self.has_columns
    }

    pub const fn has_index(&self) -> bool {
        self.contents.is_some()
    }

    /// Returns the metadata that it was written with.
    pub fn about(&self) -> io::Result<BTreeMap<String, String>> {
        let end = self.chunks.first().map_or(self.scanned, |chunk| chunk.bytes.start);
        let bytes = records::read(&self.file, mcap::MAGIC.len() as u64..end.min(MOST_BYTES))?;
        let mut records = mcap::read::LinearReader::sans_magic(&bytes).map_while(Result::ok);
        let found = records.find_map(|record| match record {
            Record::Metadata(about) => Some(about.metadata),
            _ => None,
        });
        Ok(found.unwrap_or_default())
    }

    /// The extent of a chunk, if that is known without reading it.
    pub fn listed_extent(&self, chunk: usize) -> Option<Extent> {
        self.chunks.get(chunk)?.extent
    }

    /// Whether a read that gave `extent` has got to the end of its chunk.
    pub fn is_all_of(&self, chunk: usize, extent: Extent) -> bool {
        self.listed_extent(chunk).is_none_or(|listed| listed == extent)
    }

    pub(super) const fn scanned(&self) -> u64 {
        self.scanned
    }

    /// How much of the file a chunk takes.
    pub fn bytes_of(&self, chunk: usize) -> u64 {
        self.end_of(chunk) - self.chunks[chunk].bytes.start
    }

    pub(super) fn end_of(&self, chunk: usize) -> u64 {
        self.chunks[chunk].bytes.end
    }

    /// A file is incomplete if it is torn, or still being written.
    pub const fn is_complete(&self) -> bool {
        self.complete
    }

    /// Whether more follows the footer, as when two files have been joined.
    pub(super) fn goes_on(&self) -> io::Result<bool> {
        let (size, mut reader) = (self.file.metadata()?.len(), BufReader::new(&self.file));
        let mut end = reader.seek(SeekFrom::Start(self.scanned))?;
        let mut head = [0; RECORD_HEAD as usize];
        while head[0] != op::FOOTER && reader.read_exact(&mut head).is_ok() {
            let [_, length @ ..] = head;
            let length = u64::from_le_bytes(length).min(size);
            reader.seek_relative(length as i64)?;
            end += RECORD_HEAD + length;
        }
        Ok(end + (mcap::MAGIC.len() as u64) < size)
    }

    pub fn plan(&self, selection: &Selection) -> Plan {
        let wanted = |contents: &Contents| contents.chunks_with(selection, self.chunks());
        Plan { selection: selection.clone(), wanted: self.contents.as_ref().map(wanted) }
    }

    /// The events of one chunk, in order.
    pub fn read(&self, chunk: usize) -> io::Result<Vec<Event>> {
        let mut events = Vec::new();
        self.read_selected(chunk, &Selection::all(), &mut events)?;
        Ok(events)
    }

    /// Adds the selected events of one chunk to `events`, in order, and returns the extent of what it
    /// has searched. That ends early at damage. A chunk of which nothing is sound is
    /// [`io::ErrorKind::InvalidData`].
    pub fn read_into(
        &self,
        chunk: usize,
        plan: &Plan,
        events: &mut Vec<Event>,
    ) -> io::Result<Extent> {
        let is_wanted = plan.wanted.as_ref().is_none_or(|wanted| wanted[chunk]);
        match self.listed_extent(chunk) {
            Some(extent) if !is_wanted => Ok(extent),
            _ => Ok(self.read_selected(chunk, &plan.selection, events)?.0),
        }
    }

    /// Where in the file the sound events of a chunk end.
    pub(super) fn sound_end(&self, chunk: usize) -> io::Result<u64> {
        Ok(self.read_selected(chunk, &Selection::all(), &mut Vec::new())?.1)
    }

    fn read_selected(
        &self,
        chunk: usize,
        selection: &Selection,
        events: &mut Vec<Event>,
    ) -> io::Result<(Extent, u64)> {
        let bytes = self.chunks[chunk].bytes.clone();
        if self.has_columns {
            return read_chunk(&self.file, bytes, selection, events);
        }
        let mut all = stored::unpack(&self.packets_in(bytes)?).map_err(invalid)?;
        // rigd writes no empty chunk, but a torn one that ends in zeros looks like one.
        let (first, last) =
            all.first().zip(all.last()).ok_or_else(|| invalid("a chunk is empty"))?;
        let extent = Extent::of(first, last);
        if !selection.is_all() {
            all.retain(|event| selection.selects(event));
        }
        if events.is_empty() {
            *events = all
        } else {
            events.append(&mut all)
        }
        Ok((extent, self.end_of(chunk)))
    }

    fn packets_in(&self, Range { start, end }: Range<u64>) -> io::Result<Vec<Packet>> {
        let mut file = &self.file;
        file.seek(SeekFrom::Start(start))?;
        let mut input = file.take(end - start);
        let mut reader = LinearReader::new_with_options(
            LinearReaderOptions::default()
                .with_skip_start_magic(true)
                .with_skip_end_magic(true)
                .with_validate_chunk_crcs(true)
                .with_record_length_limit(MOST_BYTES as usize),
        );
        let (mut packets, mut unpacked): (Vec<Packet>, u64) = (Vec::new(), 0);
        while let Some(event) = reader.next_event() {
            match event.map_err(invalid)? {
                LinearReadEvent::ReadRequest(wanted) => {
                    let count = input.read(reader.insert(wanted.min(1 << 16)))?;
                    reader.notify_read(count);
                }
                LinearReadEvent::Record { opcode, data } => {
                    unpacked += RECORD_HEAD + data.len() as u64;
                    if unpacked > MOST_BYTES {
                        return Err(invalid("a chunk unpacks to more than 16 MiB"));
                    }
                    if opcode == op::MESSAGE
                        && let Record::Message { data, .. } =
                            mcap::parse_record(opcode, data).map_err(from_mcap)?
                    {
                        packets.push(postcard::from_bytes(&data).map_err(invalid)?);
                    }
                }
            }
        }
        Ok(packets)
    }
}

fn sound<T>(read: io::Result<T>) -> io::Result<Option<T>> {
    match read {
        Err(error) if error.kind() == io::ErrorKind::InvalidData => Ok(None),
        read => read.map(Some),
    }
}
