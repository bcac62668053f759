//! A part of a chunk in its file: one MCAP message, with a head that says what is where in its body.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use mcap::records::op;
use rigd_frames::Name;
use rigd_frames::stored::Header;
use serde::{Deserialize, Serialize};

use crate::recording::extent::Extent;
use crate::recording::records::invalid;
use crate::recording::records::{self, MOST_BYTES, RECORD_HEAD};

pub const CHANNEL: u16 = 1;
/// What MCAP puts before a message's data: a channel, a number and two times.
const MESSAGE_HEAD: usize = RECORD_HEAD as usize + 22;
/// The body has a checksum for each so many bytes, so that a column can be checked by itself.
const PAGE: usize = 2048;
/// One read of this size gets nearly every head.
const USUAL_HEAD: u64 = 1024;

/// This is a file format: never change it.
#[derive(Default, Serialize, Deserialize)]
pub struct Head {
    /// How many parts of the chunk come before this one.
    pub number: u32,
    pub extent: Extent,
    /// The buses that are new in the chunk, each with a wall offset.
    pub sources: Vec<(Name, i64)>,
    /// The columns that are new in the chunk, each with the number of its source.
    pub columns: Vec<(u32, Header)>,
    /// The body begins with these.
    pub packets: Vec<PackedPacket>,
    /// The bytes that follow, for each column that the chunk has so far.
    pub lengths: Vec<u32>,
    pub checksums: Vec<[u8; 4]>,
}

/// A packet of format 1 whose payload is compressed with zstd. Every event but a frame is in one.
#[derive(Serialize, Deserialize)]
pub struct PackedPacket {
    pub tag: String,
    pub resource: Name,
    pub length: u32,
    pub unpacked_length: u32,
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    crc32fast::hash(bytes).to_le_bytes()
}

#[allow(unexpected_cfgs, reason = "a fuzzer would never get past a checksum")]
fn is_sound(bytes: &[u8], stored: [u8; 4]) -> bool {
    cfg!(fuzzing) || checksum(bytes) == stored
}

pub fn to_record(mut head: Head, body: &[u8]) -> io::Result<Vec<u8>> {
    head.checksums = body.chunks(PAGE).map(checksum).collect();
    let began = head.extent.wall_offset.to_wall(head.extent.first_time);
    let nanos = u64::try_from(began.as_micros()).unwrap_or(0).saturating_mul(1000).to_le_bytes();
    let head = postcard::to_stdvec(&head).map_err(invalid)?;
    let length = (head.len() as u32).to_le_bytes();
    let channel = CHANNEL.to_le_bytes();
    let fields: [&[u8]; 8] =
        [&channel, &[0; 4], &nanos, &nanos, &length, &checksum(&head), &head, body];
    Ok(records::record(op::MESSAGE, &fields))
}

pub struct Part {
    pub head: Head,
    pub body: Range<u64>,
}

impl Part {
    /// Reads the head of the part that begins where `within` does.
    pub fn at(file: &File, within: Range<u64>) -> io::Result<Self> {
        let damaged = || invalid("the head of a part is damaged");
        let mut bytes =
            records::read(file, within.start..within.end.min(within.start + USUAL_HEAD))?;
        let prefix = *bytes.first_chunk::<{ MESSAGE_HEAD + 8 }>().ok_or_else(damaged)?;
        let [.., a, b, c, d, e, f, g, h] = prefix;
        let head_end = prefix.len() as u64 + u64::from(u32::from_le_bytes([a, b, c, d]));
        let (opcode, length) = records::head_of(&prefix).ok_or_else(damaged)?;
        let end = length.saturating_add(RECORD_HEAD);
        if opcode != op::MESSAGE
            || head_end > end
            || end > MOST_BYTES.min(within.end - within.start)
        {
            return Err(damaged());
        }
        if head_end > bytes.len() as u64 {
            bytes = records::read(file, within.start..within.start + head_end)?;
        }
        let head = &bytes[prefix.len()..head_end as usize];
        if !is_sound(head, [e, f, g, h]) {
            return Err(damaged());
        }
        let head = postcard::from_bytes(head).map_err(invalid)?;
        Ok(Self { head, body: within.start + head_end..within.start + end })
    }

    /// Reads the pages that hold `wanted` of the body into `pages`, and returns those bytes.
    pub fn read<'a>(
        &self,
        file: &File,
        wanted: Range<usize>,
        pages: &'a mut Vec<u8>,
    ) -> io::Result<&'a [u8]> {
        let length = (self.body.end - self.body.start) as usize;
        if wanted.end > length || self.head.checksums.len() != length.div_ceil(PAGE) {
            return Err(invalid("a part is not as long as its head says"));
        }
        let start = wanted.start / PAGE * PAGE;
        pages.resize(wanted.end.next_multiple_of(PAGE).min(length) - start, 0);
        file.read_exact_at(pages, self.body.start + start as u64).map_err(records::cut_short)?;
        let mut checked = pages.chunks(PAGE).zip(&self.head.checksums[start / PAGE..]);
        if checked.any(|(page, stored)| !is_sound(page, *stored)) {
            return Err(invalid("a checksum is wrong"));
        }
        Ok(&pages[wanted.start - start..wanted.end - start])
    }
}
