//! Reading a BLF log, one container at a time.

use std::io::{self, Read};

use flate2::bufread::ZlibDecoder;
use memchr::memmem;
use rigd_frames::WallTime;

use super::{
    CONTAINER_HEADER_BYTES, Fields, LOG_CONTAINER, MAGIC, OBJECT_BASE_BYTES, OBJECT_MAGIC, ZLIB,
    object,
};
use crate::problem::Unreadable;
use crate::{Error, Item, Warning, Zone};

/// The limit for an object, and for a container both packed and unpacked. Vector writes 128 KiB.
const MAX_OBJECT_BYTES: usize = 16 << 20;
/// Writers disagree on the padding after an object, so the next is looked for this far.
const MAX_PADDING: usize = 7;
/// More than this, left over at the end, is not one torn frame but the work of a damaged size.
const MAX_TORN_BYTES: usize = 4096;
/// The part of the file's header that every version has, to the end of the start time.
const KNOWN_HEADER_BYTES: usize = 56;

pub struct BlfReader<R> {
    input: R,
    offset: u64,
    /// The size of the file by its header. A writer that could not go back leaves less.
    stated_size: u64,
    start: WallTime,
    packed: Vec<u8>,
    /// Unpacked objects, of which the last may go on in the next container.
    objects: Vec<u8>,
    position: usize,
    /// Bytes before the next object are the rest of damage that has been reported.
    resyncing: bool,
    ended: bool,
    end_reported: bool,
}

impl<R: Read> BlfReader<R> {
    pub fn new(mut input: R, zone: &Zone) -> Result<Self, Error> {
        let mut header = Vec::new();
        (&mut input).take(KNOWN_HEADER_BYTES as u64).read_to_end(&mut header)?;
        let fields = Fields(&header);
        let size = u64::from(fields.u32(4));
        let rest = size.saturating_sub(header.len() as u64);
        if !header.starts_with(MAGIC) {
            return Err(Error::Invalid("it does not begin as a BLF file does".into()));
        }
        if header.len() < KNOWN_HEADER_BYTES
            || size > MAX_OBJECT_BYTES as u64
            || io::copy(&mut (&mut input).take(rest), &mut io::sink())? < rest
        {
            return Err(Error::Invalid("its BLF header is cut short or damaged".into()));
        }
        Ok(Self {
            input,
            offset: size,
            stated_size: fields.u64(16),
            start: fields.date(40).and_then(|date| zone.instant(date)).unwrap_or_default(),
            packed: Vec::new(),
            objects: Vec::new(),
            position: 0,
            resyncing: false,
            ended: false,
            end_reported: false,
        })
    }

    pub fn next_item(&mut self) -> Result<Option<Item>, Error> {
        loop {
            if let Some(item) = self.next_unpacked() {
                return Ok(Some(item));
            }
            if self.ended {
                return Ok(self.leftover().map(Item::Warning));
            }
            self.objects.drain(..std::mem::take(&mut self.position));
            if let Some(warning) = self.unpack()? {
                self.end_reported = self.ended && warning.lost_data();
                return Ok(Some(Item::Warning(warning)));
            }
        }
    }

    fn next_unpacked(&mut self) -> Option<Item> {
        loop {
            let rest = &self.objects[self.position..];
            if rest.len() < OBJECT_BASE_BYTES {
                return None;
            }
            if !rest.starts_with(OBJECT_MAGIC) {
                let skipped = memmem::find(rest, OBJECT_MAGIC).unwrap_or(rest.len() - 3);
                self.position += skipped;
                if skipped > MAX_PADDING && !std::mem::replace(&mut self.resyncing, true) {
                    return Some(Item::Warning(
                        self.damage("bytes that are no object were skipped"),
                    ));
                }
                continue;
            }
            let size = Fields(rest).u32(8) as usize;
            let nested = Fields(rest).u32(12) == LOG_CONTAINER;
            if nested || !(OBJECT_BASE_BYTES..=MAX_OBJECT_BYTES).contains(&size) {
                self.position += OBJECT_MAGIC.len();
                self.resyncing = true;
                return Some(Item::Warning(self.damage("an object's size or type is impossible")));
            }
            let read = object::read(rest.get(..size)?, self.start);
            self.position += size;
            self.resyncing = false;
            match read {
                Ok(None) => {}
                Ok(Some(record)) => return Some(Item::Frame(record)),
                Err(Unreadable(cause)) => return Some(Item::Warning(self.damage(&cause))),
            }
        }
    }

    fn damage(&self, what: &str) -> Warning {
        Warning::loss(format!("before byte {}: {what}", self.offset))
    }

    fn leftover(&mut self) -> Option<Warning> {
        let rest = &self.objects[self.position..];
        let torn =
            rest.iter().any(|&byte| byte != 0) && rest.len() > 3 || self.offset < self.stated_size;
        if std::mem::replace(&mut self.end_reported, true) {
            None
        } else if rest.len() > MAX_TORN_BYTES || memmem::find_iter(rest, OBJECT_MAGIC).count() > 1 {
            Some(self.damage("an object claims more bytes than the file has"))
        } else {
            torn.then(Warning::torn)
        }
    }

    /// Adds up to `count` bytes to `packed`, which grows only with what the file really holds.
    fn fetch(&mut self, count: usize) -> io::Result<bool> {
        let fetched = (&mut self.input).take(count as u64).read_to_end(&mut self.packed)?;
        self.offset += fetched as u64;
        self.ended = fetched < count;
        Ok(!self.ended)
    }

    /// Makes the end of the file count as a tear.
    const fn tear(&mut self) {
        self.stated_size = u64::MAX;
    }

    /// Adds the content of the file's next object to `objects`.
    fn unpack(&mut self) -> io::Result<Option<Warning>> {
        self.packed.clear();
        let mut whole = self.fetch(OBJECT_BASE_BYTES)?;
        let padding = memmem::find(&self.packed, OBJECT_MAGIC).filter(|&at| at <= MAX_PADDING);
        if whole && let Some(padding) = padding {
            self.packed.drain(..padding);
            whole = self.fetch(padding)?;
        }
        if !whole {
            if self.packed.iter().any(|&byte| byte != 0) {
                self.tear();
            }
            return Ok(None);
        }
        let size = Fields(&self.packed).u32(8) as usize;
        if padding.is_none() || !(OBJECT_BASE_BYTES..=MAX_OBJECT_BYTES).contains(&size) {
            self.ended = true;
            return Ok(Some(self.damage(match padding {
                None => "no container begins here, so the rest cannot be read",
                Some(_) => "a container's size is not between 16 bytes and 16 MiB, so the rest cannot be read",
            })));
        }
        if !self.fetch(size - OBJECT_BASE_BYTES)? {
            self.tear();
        }
        let fields = Fields(&self.packed);
        if fields.u32(12) != LOG_CONTAINER {
            self.objects.extend_from_slice(&self.packed);
            return Ok(None);
        }
        let content =
            self.packed.get(OBJECT_BASE_BYTES + CONTAINER_HEADER_BYTES..).unwrap_or_default();
        let fault = match fields.u16(OBJECT_BASE_BYTES) {
            0 => {
                self.objects.extend_from_slice(content);
                return Ok(None);
            }
            ZLIB => {
                let before = self.objects.len();
                let mut decoder = ZlibDecoder::new(content).take(MAX_OBJECT_BYTES as u64 + 1);
                match decoder.read_to_end(&mut self.objects) {
                    Ok(count) if count > MAX_OBJECT_BYTES => {
                        self.objects.truncate(before);
                        self.ended = true;
                        "a container unpacks to more than 16 MiB, so the rest is not read"
                    }
                    Ok(_) if memmem::find(decoder.get_ref().get_ref(), OBJECT_MAGIC).is_some() => {
                        "a container's size takes in the next, which is lost"
                    }
                    Ok(_) => return Ok(None),
                    // What a torn container gives before its end is sound.
                    Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof && self.ended => {
                        return Ok(None);
                    }
                    Err(_) => {
                        self.objects.clear();
                        "a container is damaged, and was skipped"
                    }
                }
            }
            _ => {
                self.objects.clear();
                "a container is packed in an unknown way, and was skipped"
            }
        };
        self.resyncing = true;
        Ok(Some(self.damage(fault)))
    }
}
