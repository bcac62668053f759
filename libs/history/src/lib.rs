//! The database of runs, results, projects, schedules and events.
//!
//! Every call blocks, and what it writes is committed when it returns.

mod columns;
mod database;
mod files;
mod gate;
mod pruning;
mod results;
mod runs;

pub use self::database::{History, News};
pub use self::files::{Sources, SuiteEntry, sha256};
pub use self::results::Numbered;
