//! Plots of signals over time, from the frames of a log or of the recording.

mod gaps;
pub mod html;
pub mod svg;
mod traces;

pub use self::gaps::Gaps;
pub use self::traces::{Line, MOST_POINTS, Plot, Traces, Wanted};
