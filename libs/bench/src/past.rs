//! Questions about the past, each written once for a bench's recording and for a log.

mod channel;
mod expect;
mod find;
mod log;
mod recorded;
mod source;
mod stats;

pub use self::channel::channel_history;
pub use self::expect::expect;
pub use self::find::find;
pub use self::log::{Dbcs, Log, Reading};
pub use self::recorded::Recorded;
pub use self::source::{Extent, Past, Source, Visitor, listed};
pub use self::stats::stats;
