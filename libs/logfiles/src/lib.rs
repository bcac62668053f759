//! Log file formats.

pub mod candump;
pub mod recording;
