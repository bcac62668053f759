//! Debug probes, through probe-rs. Everything here blocks, so rigd gives each target a thread.

mod chip;
pub mod cortex_m;
pub mod defmt;
mod emulated;
mod espressif;
mod failure;
mod flash;
mod link;
mod memory;
pub mod rtt;
mod uicr;
pub mod usb;

pub use chip::Chip;
pub use emulated::{EmulatorError, VirtualMcu};
pub use failure::{describe, not_answering};
pub use flash::{Flashing, IdfSource, flash};
pub use link::{Attach, Link};
pub use memory::Memory;
pub use probe_rs;
