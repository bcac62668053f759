//! The rest of the vehicle. All of it is told the time and says what is due: nothing here reads a
//! clock or touches a device, so a live rig and a simulated one run the same code.

pub mod cyclic;
pub mod ecu;
pub mod fault;
pub mod lens;
pub mod network;
pub mod protect;
pub mod rail;
pub mod restbus;
pub mod simulation;
pub mod subject;
pub mod wave;
