//! The commands that read results.

pub mod export;
pub mod measurements;
pub mod metrics;
pub mod runs;
pub mod triage;
