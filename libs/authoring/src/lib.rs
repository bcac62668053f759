//! Writes suites from a DBC and a rig.

pub mod coverage;
pub mod facts;
pub mod generate;
pub mod provider;
pub mod ranges;
pub mod render;
pub mod suite;
