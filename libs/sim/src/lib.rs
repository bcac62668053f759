//! The rest of the vehicle. All of it is told the time and says what is due: nothing here reads a
//! clock or touches a device, so a live rig and a simulated one run the same code.

pub mod ecu;
pub mod network;
pub mod rail;
pub mod simulation;
pub mod subject;

pub use rigd_bench::lens; // SHIM
pub use rigd_bus::{cyclic, fault, protect, restbus, wave}; // SHIM
