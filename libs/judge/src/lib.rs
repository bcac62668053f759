//! The judging of expectations, measurements, conditions and `until`, and where each starts.
//!
//! Nothing here reads a clock or waits. It is shown events and told the time, so a verdict is the
//! same on a live bench, in a simulation and on a recording.

pub mod anchors;
pub mod assertions;
pub mod blame;
mod evaluator;
pub mod expect;
pub mod find;
pub mod latest;
pub mod quiet;
pub mod recurrence;
pub mod sampler;
pub mod start;
pub mod stretch;
pub mod trigger;
pub mod until;
