//! DBC files, compiled once so that frames decode fast. `docs/signals.md` says how they are read.

pub mod catalog;
mod database;
mod dbc;
mod encode;
mod field;
mod message;
pub mod protect;
mod raw;
mod scale;
mod setting;
pub mod thinning;
mod value;

pub use database::{Database, DbcFile, LoadError, Warning};
pub use encode::{EncodeError, Setting};
pub use message::{Message, Selector, Signal};
pub use scale::RawType;
pub use setting::SignalValue;
pub use value::{NotANumber, Value};

/// Past the first a file is refused. Past the others a statement or signal is skipped.
pub mod limits {
    pub const FILE_BYTES: u64 = 32 << 20;
    pub const STATEMENT_BYTES: usize = 1 << 20;
    pub const NAME_BYTES: usize = 256;
    pub const SIGNALS_PER_MESSAGE: usize = 4096;
    /// Multiplexers above one signal.
    pub const MULTIPLEXER_DEPTH: usize = 8;
    /// Ranges of multiplexer values that select one signal.
    pub const MULTIPLEXER_RANGES: usize = 256;
    /// Warnings about one file; the rest are counted.
    pub const WARNINGS: usize = 200;
}
