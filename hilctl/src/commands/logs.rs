//! The commands that work on log files.

pub mod convert;
pub mod decode;
