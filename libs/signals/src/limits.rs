//! A file past the first limit is refused. Past the others a statement or a signal is skipped.

use std::time::Duration;

pub const FILE_BYTES: u64 = 32 << 20;
pub const STATEMENT_BYTES: usize = 1 << 20;
pub const NAME_BYTES: usize = 256;
pub const SIGNALS_PER_MESSAGE: usize = 4096;
/// How many multiplexers may lie above one signal.
pub const MULTIPLEXER_DEPTH: usize = 8;
/// How many ranges of multiplexer values may select one signal.
pub const MULTIPLEXER_RANGES: usize = 256;
/// A longer cycle time is taken as none.
pub const CYCLE_TIME: Duration = Duration::from_secs(24 * 3600);
/// How many warnings about one file are kept. The rest are counted.
pub const WARNINGS: usize = 200;
