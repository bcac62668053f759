//! Suite files, the judging of expectations and the runner. It does no I/O and is told the time.

pub mod bench;
pub mod plan;
pub mod search;
