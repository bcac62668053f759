//! Reading a user's file, and writing a file so that nobody sees a part of it.

mod atomic;
mod read;

pub use self::atomic::{AtomicFile, behind_links, write_atomically};
pub use self::read::{Decoded, decode_text, read_bytes, read_text};
