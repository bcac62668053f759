//! The judging of expectations, measurements and triggers.

pub mod anchors;
pub mod expect;
pub mod sampler;
pub mod search;
