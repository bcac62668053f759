//! A folder for each group of commands that `--help` shows. A command only takes arguments, calls
//! a library and prints.

pub mod agents;
pub mod authoring;
pub mod drive;
pub mod firmware;
pub mod logs;
pub mod observe;
pub mod results;
pub mod setup;
pub mod sharing;
pub mod testing;
