//! Suite files, the judging of expectations and the runner. It does no I/O and is told the time.

pub mod bench;
pub mod check;
pub mod evidence;
pub mod manifest;
pub mod plan;
pub mod runner;
pub mod schema;
pub mod simulated;
pub mod strength;

pub use rigd_judge::{anchors, expect, sampler, search}; // SHIM
