//! When a capture trigger fires, and how many gaps its window has.

mod detector;
mod gap_count;

pub use self::detector::{Detector, Firing};
pub use self::gap_count::GapCount;
