//! Reading a log of any format.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::blf::{self, BlfReader};
use crate::counted::{Count, Counted};
use crate::pcap::{self, PcapReader};
use crate::recording::FrameReader;
use crate::text::TextReader;
use crate::{Error, Format, Item, ReadOptions};

/// Enough for every magic number.
const HEAD_BYTES: u64 = 8;
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];

type Input = Box<dyn Read>;

enum Source {
    Text(Box<TextReader<Input>>),
    Blf(Box<BlfReader<BufReader<Input>>>),
    Pcap(Box<PcapReader<Input>>),
    Mcap(Box<FrameReader>),
}

/// The frames of a log in the order of the file, with warnings in their places. An error ends it.
pub struct Reader {
    source: Source,
    count: Count,
    ended: bool,
}

impl Reader {
    /// `-` is standard input.
    pub fn open(path: &Path, options: ReadOptions) -> Result<Self, Error> {
        if path.as_os_str() == "-" {
            return Self::new(io::stdin(), options);
        }
        Self::start(File::open(path)?, Some(path), options)
    }

    pub fn new(input: impl Read + 'static, options: ReadOptions) -> Result<Self, Error> {
        Self::start(input, None, options)
    }

    fn start(
        input: impl Read + 'static,
        path: Option<&Path>,
        options: ReadOptions,
    ) -> Result<Self, Error> {
        let (mut input, count) = Counted::new(input);
        let mut head = Vec::new();
        (&mut input).take(HEAD_BYTES).read_to_end(&mut head)?;
        if head.starts_with(GZIP_MAGIC) {
            return Err(Error::Invalid("it is packed with gzip; pipe it through zcat".into()));
        }
        let by_extension = path.and_then(Format::of_extension);
        let mut input: Input = Box::new(Cursor::new(head.clone()).chain(input));
        let source = match options.format.or_else(|| binary_format(&head)) {
            Some(Format::Blf) => {
                Source::Blf(BlfReader::new(BufReader::new(input), &options.zone)?.into())
            }
            Some(Format::Pcapng) => Source::Pcap(PcapReader::new(input, &head)?.into()),
            Some(Format::Mcap) => match path.filter(|path| path.is_file()) {
                Some(path) => Source::Mcap(FrameReader::open(path)?.into()),
                // Chunks are found by seeking, which a pipe cannot do.
                None => {
                    let mut copy = NamedTempFile::new()?;
                    io::copy(&mut input, &mut copy)?;
                    Source::Mcap(FrameReader::open(copy.path())?.into())
                }
            },
            Some(Format::Jsonl) => return Err(Error::UnknownFormat),
            None if head.is_empty() && by_extension.is_some_and(Format::is_binary) => {
                return Err(Error::Invalid("it is empty".into()));
            }
            _ => Source::Text(TextReader::new(input, by_extension, options).into()),
        };
        Ok(Self { source, count, ended: false })
    }

    /// The format of a text log is known only once a frame has been read.
    pub fn format(&self) -> Option<Format> {
        match &self.source {
            Source::Text(reader) => reader.format(),
            Source::Blf(_) => Some(Format::Blf),
            Source::Pcap(_) => Some(Format::Pcapng),
            Source::Mcap(_) => Some(Format::Mcap),
        }
    }

    pub(crate) fn recording(&mut self) -> Option<&mut FrameReader> {
        match &mut self.source {
            Source::Mcap(reader) => Some(reader),
            _ => None,
        }
    }

    pub fn bytes_read(&self) -> u64 {
        match &self.source {
            Source::Mcap(reader) => reader.bytes_read(),
            _ => self.count.get(),
        }
    }
}

impl Iterator for Reader {
    type Item = Result<Item, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ended {
            return None;
        }
        let item = match &mut self.source {
            Source::Text(reader) => reader.next_item(),
            Source::Blf(reader) => reader.next_item(),
            Source::Pcap(reader) => reader.next_item(),
            Source::Mcap(reader) => reader.next_item().map_err(Error::Io),
        };
        self.ended = !matches!(item, Ok(Some(_)));
        item.transpose()
    }
}

fn binary_format(head: &[u8]) -> Option<Format> {
    // A text log may begin with the word `LOGGING`, but BLF goes on with a small 32-bit size.
    if head.starts_with(blf::MAGIC) && head.get(7).is_none_or(|&byte| byte == 0) {
        Some(Format::Blf)
    } else if pcap::has_magic(head) {
        Some(Format::Pcapng)
    } else {
        head.starts_with(mcap::MAGIC).then_some(Format::Mcap)
    }
}
