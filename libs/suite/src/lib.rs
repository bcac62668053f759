//! Suite files, the judging of expectations and the runner. It does no I/O and is told the time.

pub mod anchors;
pub mod bench;
pub mod evidence;
pub mod expect;
pub mod plan;
pub mod runner;
pub mod search;
pub mod simulated;
