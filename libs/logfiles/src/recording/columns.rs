//! Format 2, in which the recorder keeps its segments: a column of frames for each id.
//!
//! A *chunk* can be read by itself. It is written in *parts*, one for each sync, and a column goes
//! on from part to part, so that small writes compress as well as large ones. The *index* at the
//! end of a file says which chunks have which columns.

mod bits;
mod column;
pub(super) mod index;
pub(super) mod part;
pub(super) mod read;
pub(super) mod write;

/// The `profile` of the MCAP header. A reader of format 1 refuses it, and does not find it empty.
pub(super) const PROFILE: &str = "rigd.v2";
