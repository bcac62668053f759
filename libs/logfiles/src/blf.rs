//! Vector's binary format: a header, then containers whose contents join into a run of objects.

mod object;
mod read;
mod write;

use jiff::civil::DateTime;

pub use read::BlfReader;
pub use write::BlfWriter;

pub const MAGIC: &[u8] = b"LOGG";
const OBJECT_MAGIC: &[u8] = b"LOBJ";
const FILE_HEADER_BYTES: usize = 144;
/// The magic, the size and version of the header, and the size and type of the object.
const OBJECT_BASE_BYTES: usize = 16;
const CONTAINER_HEADER_BYTES: usize = 16;
const LOG_CONTAINER: u32 = 10;
const ZLIB: u16 = 2;

/// Little-endian fields by offset. One that lies past the end is zero.
#[derive(Clone, Copy)]
struct Fields<'a>(&'a [u8]);

impl Fields<'_> {
    fn bytes<const N: usize>(self, at: usize) -> [u8; N] {
        self.0.get(at..).and_then(<[u8]>::first_chunk).copied().unwrap_or([0; N])
    }

    fn u8(self, at: usize) -> u8 {
        u8::from_le_bytes(self.bytes(at))
    }

    fn u16(self, at: usize) -> u16 {
        u16::from_le_bytes(self.bytes(at))
    }

    fn u32(self, at: usize) -> u32 {
        u32::from_le_bytes(self.bytes(at))
    }

    fn u64(self, at: usize) -> u64 {
        u64::from_le_bytes(self.bytes(at))
    }

    /// Windows' `SYSTEMTIME`, which is all zeros in a log that has no date.
    fn date(self, at: usize) -> Option<DateTime> {
        let small = |index: usize| i8::try_from(self.u16(at + 2 * index)).ok();
        let (year, nanos) = (self.u16(at).try_into().ok()?, i32::from(self.u16(at + 14)));
        let nanos = nanos.checked_mul(1_000_000)?;
        DateTime::new(year, small(1)?, small(3)?, small(4)?, small(5)?, small(6)?, nanos).ok()
    }
}
