//! The commands that share and reach benches.

pub mod lease;
pub mod relay;
pub mod rigs;
