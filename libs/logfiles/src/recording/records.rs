//! The records that an MCAP file is a series of.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use mcap::records::op;

pub const LIBRARY: &str = concat!("rigd ", env!("CARGO_PKG_VERSION"));
pub const METADATA_NAME: &str = "rigd";
/// An opcode and a length.
pub const RECORD_HEAD: u64 = 9;
/// Far above any record that rigd writes. It bounds what a damaged length can make us allocate.
pub const MOST_BYTES: u64 = 16 << 20;

pub fn invalid(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, error)
}

/// Keeps the kind of an I/O error, so that a full disk can be told from damage.
pub fn from_mcap(error: mcap::McapError) -> io::Error {
    match error {
        mcap::McapError::Io(error) => error,
        other => invalid(other),
    }
}

/// A file that has become shorter since it was opened is damaged, and its disk is not failing.
pub fn cut_short(error: io::Error) -> io::Error {
    if error.kind() == io::ErrorKind::UnexpectedEof { invalid(error) } else { error }
}

pub fn read(file: &File, place: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (place.end - place.start) as usize];
    file.read_exact_at(&mut bytes, place.start).map_err(cut_short)?;
    Ok(bytes)
}

/// Returns the opcode and the length of the record that `bytes` begin with.
pub fn head_of(bytes: &[u8]) -> Option<(u8, u64)> {
    let &[opcode, ref length @ ..] = bytes.first_chunk::<{ RECORD_HEAD as usize }>()?;
    Some((opcode, u64::from_le_bytes(*length)))
}

pub fn record(opcode: u8, fields: &[&[u8]]) -> Vec<u8> {
    let length = fields.iter().map(|field| field.len() as u64).sum::<u64>().to_le_bytes();
    [&[&[opcode][..], &length[..]][..], fields].concat().concat()
}

/// A string, a map or an array in a record has its length before it.
pub fn prefixed(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    [&(bytes.as_ref().len() as u32).to_le_bytes()[..], bytes.as_ref()].concat()
}

/// The end of a file. Zeros say that there is no CRC and no summary.
pub fn ending() -> Vec<u8> {
    [record(op::DATA_END, &[&[0; 4]]), record(op::FOOTER, &[&[0; 20]]), mcap::MAGIC.to_vec()]
        .concat()
}
