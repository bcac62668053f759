//! Writes suites from a DBC and a rig.

pub mod provider;
pub mod render;
pub mod suite;
