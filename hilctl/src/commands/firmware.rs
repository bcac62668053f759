//! The commands that flash and debug.

pub mod debug;
pub mod flash;
