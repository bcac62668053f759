//! The last record of a closed segment. It only repeats what the heads of the parts say.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;

use rigd_frames::stored::{Header, Schema};
use rigd_frames::{Name, Selection};
use serde::{Deserialize, Serialize};

use crate::recording::extent::Extent;
use crate::recording::records::{self, MOST_BYTES, RECORD_HEAD, invalid};

/// MCAP leaves the opcodes from this one on to applications.
const OPCODE: u8 = 0x80;
/// Past so many contents, a bus's further ids are not told apart. Random ids would fill the disk.
const MOST_CONTENTS: usize = 1024;

/// This is a file format: never change it.
#[derive(Default, Serialize, Deserialize)]
pub struct Index {
    /// Where in the file the first chunk begins.
    pub start: u64,
    /// The length of each chunk, and its extent.
    pub chunks: Vec<(u64, Extent)>,
    pub contents: Contents,
}

/// For each resource and content, a bit for each chunk, which is set if the chunk has it.
#[derive(Default, Serialize, Deserialize)]
pub struct Contents(BTreeMap<Name, BTreeMap<Content, Vec<u8>>>);

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Content {
    Frames(Header),
    OtherFrames,
    /// Packets with this tag.
    Packets(String),
}

impl Contents {
    /// Says of each of so many chunks whether it may have anything that is selected.
    pub fn chunks_with(&self, selection: &Selection, chunks: usize) -> Vec<bool> {
        let mut union = vec![0; chunks.div_ceil(8)];
        for (resource, contents) in &self.0 {
            let is_selected = |content: &Content| match content {
                Content::Frames(header) => header
                    .to_frame()
                    .is_none_or(|(frame, _)| selection.selects_frame(resource, &frame)),
                Content::OtherFrames => selection.selects_any(resource, Schema::Can),
                Content::Packets(tag) => {
                    Schema::from_tag(tag).is_some_and(|kind| selection.selects_any(resource, kind))
                }
            };
            for (_, bits) in contents.iter().filter(|(content, _)| is_selected(content)) {
                union.iter_mut().zip(bits).for_each(|(all, bits)| *all |= bits);
            }
        }
        (0..chunks).map(|chunk| union[chunk / 8] >> (chunk % 8) & 1 == 1).collect()
    }
}

impl Index {
    /// Notes that the chunk which will be added next has `content`.
    pub fn note(&mut self, resource: &Name, mut content: Content) {
        let contents = self.contents.0.entry(resource.clone()).or_default();
        let is_full = contents.len() >= MOST_CONTENTS;
        if is_full && matches!(content, Content::Frames(_)) && !contents.contains_key(&content) {
            content = Content::OtherFrames;
        }
        let (bits, chunk) = (contents.entry(content).or_default(), self.chunks.len());
        bits.resize(chunk / 8 + 1, 0);
        bits[chunk / 8] |= 1 << (chunk % 8);
    }

    pub fn to_record(&self) -> io::Result<Vec<u8>> {
        let bytes = postcard::to_stdvec(self).map_err(invalid)?;
        let (checksum, length) = (crc32fast::hash(&bytes), bytes.len() as u32);
        Ok(records::record(OPCODE, &[&bytes, &checksum.to_le_bytes(), &length.to_le_bytes()]))
    }

    /// Returns `None` if the file has no index, or one that is damaged or is not its own.
    pub fn of(file: &File) -> io::Result<Option<Self>> {
        let (size, ending) = (file.metadata()?.len(), records::ending());
        let Some(end) = size.checked_sub(8 + ending.len() as u64) else { return Ok(None) };
        let tail = records::read(file, end..size)?;
        let Some(&[a, b, c, d, e, f, g, h]) = tail.strip_suffix(&*ending) else { return Ok(None) };
        let length = u64::from(u32::from_le_bytes([e, f, g, h]));
        if length > MOST_BYTES.min(end.saturating_sub(RECORD_HEAD)) {
            return Ok(None);
        }
        let bytes = records::read(file, end - length..end)?;
        let is_sound = crc32fast::hash(&bytes) == u32::from_le_bytes([a, b, c, d]);
        let index = is_sound.then(|| postcard::from_bytes::<Self>(&bytes).ok()).flatten();
        Ok(index.filter(|index| {
            let mut lengths = index.chunks.iter().map(|&(length, _)| length);
            lengths.try_fold(index.start, u64::checked_add)
                == (end - length).checked_sub(RECORD_HEAD)
        }))
    }
}
