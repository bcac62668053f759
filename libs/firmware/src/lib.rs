//! Firmware files: what ELF, Intel HEX and raw binaries put where. No device is touched here.

pub mod core_dump;
mod elf;
mod foreign;
mod format;
pub mod hex;
mod image;
mod problem;
pub mod program;
mod segments;
pub mod variables;

pub use foreign::Foreign;
pub use format::{Architecture, Format};
pub use image::Image;
pub use problem::Problem;
pub use segments::Segment;
