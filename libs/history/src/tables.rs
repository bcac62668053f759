//! The rows of each table, read and written within a caller's transaction.

pub mod events;
pub mod files;
pub mod flakes;
pub mod projects;
pub mod pruning;
pub mod results;
pub mod runs;
