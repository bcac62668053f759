//! The database of runs, results, projects, schedules and events.
//!
//! Every call blocks, and what it writes is committed when it returns. `tables` reads and writes
//! rows, `database` gives transactions, and each module above them answers one kind of request.

mod baseline;
mod choice;
mod clock;
mod columns;
mod compare;
mod database;
mod describe;
mod ending;
mod events;
mod excuses;
mod filter;
mod flakes;
mod lab;
mod listing;
mod measurements;
mod metrics;
mod page;
mod projects;
mod quarantine;
mod queries;
mod report;
mod results;
mod runs;
mod schedules;
mod search;
mod steps;
mod submission;
mod tables;
mod verdict;

pub use self::clock::{as_of, now};
pub use self::database::{History, News};
pub use self::page::Page;
pub use self::schedules::Due;
pub use self::search::{Counts, excerpt};
pub use self::submission::Submission;
pub use self::tables::files::{Sources, SuiteEntry, sha256};
pub use self::tables::results::Numbered;
