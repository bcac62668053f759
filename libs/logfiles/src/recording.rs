//! rigd's recordings, which are MCAP files. See `docs/reference/recording-format.md`.
//!
//! Captures and exports have format 1, whose messages are packets of events. The recorder's
//! segments have format 2, which can be searched. One [`Recording`] reads both.

mod columns;
mod extent;
mod frames;
mod read;
mod records;
mod repair;
mod write;

pub use columns::write::ColumnWriter;
pub use extent::Extent;
pub(crate) use frames::FrameReader;
pub use read::{Plan, Recording};
pub use repair::{is_finished, is_unused, repair};
pub use write::Writer;
