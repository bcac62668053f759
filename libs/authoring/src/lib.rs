//! Writes suites from a DBC and a rig.

pub mod behaviour;
pub mod coverage;
pub mod facts;
pub mod generate;
pub mod provider;
pub mod ranges;
pub mod render;
pub mod suite;
pub mod transcribe;
