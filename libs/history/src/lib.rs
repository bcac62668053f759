//! The database of runs, results, projects, schedules and events.
//!
//! Every call blocks, and what it writes is committed when it returns.

mod choice;
mod columns;
mod compare;
mod database;
mod describe;
mod events;
mod files;
mod flakes;
mod gate;
mod listing;
mod measurements;
mod metrics;
mod projects;
mod pruning;
mod quarantine;
mod results;
mod runs;
mod schedules;
mod search;
mod steps;
mod traces;

pub use self::database::{History, News, now};
pub use self::files::{Sources, SuiteEntry, sha256};
pub use self::listing::Page;
pub use self::results::Numbered;
pub use self::schedules::Due;
pub use self::search::{Counts, excerpt};
pub use self::traces::thinned;
