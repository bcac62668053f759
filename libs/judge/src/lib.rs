//! The judging of expectations, measurements, triggers and `until`, and where each starts.
//!
//! Nothing here reads a clock or waits. It is shown events and told the time, so a verdict is the
//! same on a live bench, in a simulation and on a recording.

pub mod anchors;
pub mod assertions;
pub mod blame;
pub mod expect;
pub mod latest;
pub mod quiet;
pub mod recurrence;
pub mod sampler;
pub mod start;
pub mod trigger;
pub mod until;
