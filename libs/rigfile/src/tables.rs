//! The tables of a rig file, as they are written.

mod can;
mod channels;
mod ecu;
mod gateway;
mod instrument;
mod permissions;
mod process;
mod profile;
mod program;
mod resource;
mod restbus;
mod settings;
mod target;
mod trigger;
mod uart;

pub use can::*;
pub use channels::*;
pub use ecu::*;
pub use gateway::*;
pub use instrument::*;
pub use permissions::*;
pub use process::*;
pub use profile::*;
pub use program::*;
pub use resource::*;
pub use restbus::*;
pub use settings::*;
pub use target::*;
pub use trigger::*;
pub use uart::*;
