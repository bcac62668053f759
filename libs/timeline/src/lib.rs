//! The rig's one timeline. Sources feed it through the pump, the recorder writes it to disk, and
//! readers hold cursors into it.
//!
//! All that the daemon does for each received frame is here or in a lower crate, because these are
//! built for speed and the daemon's own crate is built for size.

mod archive;
mod disk;
pub mod gaps;
mod ledger;
mod memory;
mod pump;
mod query;
mod reader;
mod recorder;
pub mod rings;
mod source;
pub mod store;
mod tally;
#[cfg(test)]
mod tests;
mod thinning;
mod timeline;

pub use self::disk::{Disk, OnDisk};
pub use self::ledger::LedgerFile;
pub use self::memory::Memory;
pub use self::query::{Lens, Query, StartAt};
pub use self::reader::{Batch, Reader};
pub use self::recorder::{Recorder, RecorderProgress, RecorderSettings};
pub use self::source::{Arrival, Arrivals, Poll, Source};
pub use self::tally::{Counts, Tally};
pub use self::timeline::{Notes, Timeline};
