//! Firmware files: what ELF, Intel HEX and raw binaries put where. No device is touched here.

mod elf;
mod format;
pub mod hex;
mod image;
mod problem;
pub mod program;

pub use format::{Architecture, Format};
pub use image::{Image, Segment};
pub use problem::Problem;
