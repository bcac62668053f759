//! Debug probes, through probe-rs. Everything here blocks, so rigd gives each target a thread.

mod chip;
pub mod defmt;
mod emulated;
mod failure;
mod flash;
mod link;
pub mod rtt;
pub mod usb;

pub use chip::Chip;
pub use emulated::{EmulatorError, VirtualMcu};
pub use failure::{describe, not_answering};
pub use flash::{Flashing, flash};
pub use link::{Attach, Link, Memory};
pub use probe_rs;
