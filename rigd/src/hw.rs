//! The hardware: buses, ports, channels, targets and virtual ECUs, and the programs behind them.

pub mod artifacts;
pub(crate) mod bridge;
pub(crate) mod channels;
pub mod child;
pub mod debug;
pub(crate) mod discovery;
pub mod drivers;
pub(crate) mod ecus;
pub mod inventory;
pub(crate) mod roster;
pub mod targets;
