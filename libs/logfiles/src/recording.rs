//! rigd's recordings: MCAP files whose messages are packets of events. See `docs/reference/recording-format.md`.

mod frames;
mod read;
mod write;

use std::io;

pub(crate) use frames::FrameReader;
pub use read::{Recording, is_finished, repair};
pub use write::Writer;

/// The `profile` of the MCAP header.
const PROFILE: &str = "rigd";
/// The version of everything about a file that the tags of its packets do not cover.
pub const FORMAT_VERSION: u32 = 1;

fn invalid(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, error)
}

/// Keeps the kind of an I/O error, so that a full disk can be told from damage.
fn from_mcap(error: mcap::McapError) -> io::Error {
    match error {
        mcap::McapError::Io(error) => error,
        other => invalid(other),
    }
}
