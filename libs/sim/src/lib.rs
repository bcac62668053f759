//! Virtual ECUs, and a simulated instance of a rig that has only those.
//!
//! Nothing here reads a clock or touches a device. The ECUs are told the time and say what is due,
//! so a live rig and a simulation run the same models.

pub mod ecu;
pub mod network;
pub mod rail;
pub mod simulation;
