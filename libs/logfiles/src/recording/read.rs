//! Reading needs no index, so that a file that is torn or still growing reads like any other.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use mcap::records::{Record, op};
use mcap::sans_io::{LinearReadEvent, LinearReader, LinearReaderOptions};
use rigd_frames::Event;
use rigd_frames::stored::{self, Packet};

use super::{PROFILE, from_mcap, invalid};

/// An opcode and a length.
const RECORD_HEAD: u64 = 9;
/// Far above what rigd writes. It bounds what a damaged length can make us allocate.
const CHUNK_BYTES: u64 = 16 << 20;

/// An open file, with the places of its chunks.
pub struct Recording {
    file: File,
    chunks: Vec<Range<u64>>,
    /// The end of the last whole record of the data section.
    scanned: u64,
    complete: bool,
}

impl Recording {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let mut head = Vec::new();
        (&mut file).take(64).read_to_end(&mut head)?;
        let Some(rest) = head.strip_prefix(mcap::MAGIC) else {
            return Err(invalid("it does not begin as an MCAP file does"));
        };
        let profile = [&(PROFILE.len() as u32).to_le_bytes(), PROFILE.as_bytes()].concat();
        if !rest.get(RECORD_HEAD as usize..).is_some_and(|body| body.starts_with(&profile)) {
            return Err(invalid("it is an MCAP file, but not a recording of rigd"));
        }
        let scanned = mcap::MAGIC.len() as u64;
        let mut recording = Self { file, chunks: Vec::new(), scanned, complete: false };
        recording.rescan()?;
        Ok(recording)
    }

    /// Finds the chunks that were added since the file was opened.
    pub fn rescan(&mut self) -> io::Result<()> {
        let size = self.file.metadata()?.len();
        let mut reader = BufReader::new(&self.file);
        reader.seek(SeekFrom::Start(self.scanned))?;
        while !self.complete && self.scanned + RECORD_HEAD <= size {
            let mut head = [0; RECORD_HEAD as usize];
            reader.read_exact(&mut head)?;
            let [opcode, length @ ..] = head;
            let length = u64::from_le_bytes(length);
            // After a power cut a file can end in zeros.
            if opcode == 0 || length > size - self.scanned - RECORD_HEAD {
                break;
            }
            let record = self.scanned..self.scanned + RECORD_HEAD + length;
            self.complete = opcode == op::DATA_END;
            self.scanned = record.end;
            if opcode == op::CHUNK {
                self.chunks.push(record);
            }
            reader.seek_relative(length as i64)?;
        }
        Ok(())
    }

    pub const fn chunks(&self) -> usize {
        self.chunks.len()
    }

    /// How much of the file a chunk takes.
    pub fn bytes_of(&self, chunk: usize) -> u64 {
        self.chunks[chunk].end - self.chunks[chunk].start
    }

    pub(super) fn end_of(&self, chunk: usize) -> u64 {
        self.chunks[chunk].end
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

    /// The events of one chunk, in order. Damage is [`io::ErrorKind::InvalidData`].
    pub fn read(&self, chunk: usize) -> io::Result<Vec<Event>> {
        let Range { start, end } = self.chunks[chunk];
        let mut file = &self.file;
        file.seek(SeekFrom::Start(start))?;
        let mut input = file.take(end - start);
        let mut reader = LinearReader::new_with_options(
            LinearReaderOptions::default()
                .with_skip_start_magic(true)
                .with_skip_end_magic(true)
                .with_validate_chunk_crcs(true)
                .with_record_length_limit(CHUNK_BYTES as usize),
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
                    if unpacked > CHUNK_BYTES {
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
        // rigd writes no empty chunk, but a torn one that ends in zeros looks like one.
        if packets.is_empty() {
            return Err(invalid("a chunk is empty"));
        }
        stored::unpack(&packets).map_err(invalid)
    }
}

/// Whether the file ends as a whole MCAP file does.
pub fn is_finished(path: &Path) -> io::Result<bool> {
    let mut file = File::open(path)?;
    let mut tail = [0; mcap::MAGIC.len()];
    if file.metadata()?.len() <= 2 * tail.len() as u64 {
        return Ok(false);
    }
    file.seek(SeekFrom::End(-(tail.len() as i64)))?;
    file.read_exact(&mut tail)?;
    Ok(tail == mcap::MAGIC)
}

/// Makes a torn file whole: cuts it after its last sound chunk and adds a footer, with no index.
/// What is cut off is first saved as `remains`, if that is given. Returns false, and changes
/// nothing, if there is no sound chunk.
pub fn repair(path: &Path, remains: Option<&Path>) -> io::Result<bool> {
    let recording = match Recording::open(path) {
        Err(error) if error.kind() == io::ErrorKind::InvalidData => return Ok(false),
        opened => opened?,
    };
    let mut sound = None;
    for chunk in (0..recording.chunks()).rev() {
        match recording.read(chunk) {
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {}
            Err(error) => return Err(error),
            Ok(_) => {
                sound = Some(chunk);
                break;
            }
        }
    }
    let Some(sound) = sound else { return Ok(false) };
    let end = recording.chunks[sound].end;
    let mut file = fs::OpenOptions::new().read(true).write(true).open(path)?;
    let size = file.metadata()?.len();
    // What follows the last chunk of a cleanly cut file is only that chunk's index.
    let only_index = sound + 1 == recording.chunks() && recording.scanned == size;
    if let Some(remains) = remains.filter(|_| !only_index) {
        file.seek(SeekFrom::Start(end))?;
        io::copy(&mut file, &mut File::create(remains)?)?;
    }
    file.set_len(end)?;
    file.seek(SeekFrom::Start(end))?;
    // Zeros say that there is no CRC and no summary.
    let zeroed = |opcode, length: u8| {
        [&[opcode][..], &u64::from(length).to_le_bytes(), &vec![0; length.into()]].concat()
    };
    file.write_all(&[&zeroed(op::DATA_END, 4), &zeroed(op::FOOTER, 20), mcap::MAGIC].concat())?;
    file.sync_all()?;
    Ok(true)
}
