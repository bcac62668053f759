//! The daemon's process: its command line, and its life from start to stop.

pub mod cli;
pub mod daemon;
pub mod service;
pub mod simulate;
