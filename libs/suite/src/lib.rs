//! Suite files, their check against a rig, and the runner. It does no I/O and is told the time.

pub mod check;
pub mod driven;
pub mod evidence;
pub mod executor;
pub mod manifest;
pub mod on_target;
pub mod plan;
pub mod retry;
pub mod runner;
pub mod schema;
pub mod simulated;
pub mod strength;
pub mod subtests;
