//! Suite files, the judging of expectations and the runner. It does no I/O and is told the time.

pub mod anchors;
pub mod bench;
pub mod check;
pub mod evidence;
pub mod expect;
pub mod manifest;
pub mod plan;
pub mod runner;
pub mod sampler;
pub mod schema;
pub mod search;
pub mod simulated;
pub mod strength;
