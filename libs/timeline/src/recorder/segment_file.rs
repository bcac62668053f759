//! The file of the segment that is being written.

use std::fs::File;
use std::io::{self, Write};

use nix::fcntl::{FallocateFlags, fallocate};

/// The least room that is reserved at once. It grows with the file, by a quarter each time.
const LEAST_RESERVE: u64 = 32 << 10;

/// A file whose room is reserved ahead. A sync that must also record a new size, or newly taken
/// blocks, writes several times as much to the device as one that has only data.
pub(super) struct SegmentFile {
    pub file: File,
    written: u64,
    reserved: u64,
    /// The size at which the segment will be closed.
    usual_bytes: u64,
}

impl SegmentFile {
    pub const fn new(file: File, usual_bytes: u64) -> Self {
        Self { file, written: 0, reserved: 0, usual_bytes }
    }

    pub const fn written(&self) -> u64 {
        self.written
    }

    /// Gives up the room that was not used, and returns the size of the synced file.
    pub fn close(self) -> io::Result<u64> {
        self.file.set_len(self.written)?;
        self.file.sync_all()?;
        Ok(self.written)
    }
}

impl Write for SegmentFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let end = self.written + bytes.len() as u64;
        if end > self.reserved {
            self.reserved = (end + LEAST_RESERVE.max(end / 4)).min(self.usual_bytes).max(end);
            let (start, length) = (self.written as _, (self.reserved - self.written) as _);
            // Not every file system can do this, and a full one will refuse the write too.
            let _ = fallocate(&self.file, FallocateFlags::empty(), start, length);
        }
        let count = self.file.write(bytes)?;
        self.written += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
