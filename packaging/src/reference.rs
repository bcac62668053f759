//! The generated pages of the manual.
//!
//! Each page has a template beside its module. That holds the prose, and `{{name}}` where a
//! generated part goes.

pub mod command_line;
mod keys;
mod limits;
mod markdown;
pub mod rig_file;
pub mod suites;
pub mod tools;
