//! The commands that drive the device.

pub mod channel;
pub mod instruments;
pub mod load;
pub mod process;
pub mod replay;
pub mod send;
pub mod sim;
pub mod uds;
