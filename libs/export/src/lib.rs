//! Events, decoded signals and rows of a table, as the bytes of an output format.
//!
//! This code runs for each frame, so it is a crate of its own that is built for speed. Every
//! writer appends to a buffer of its caller's, and does no I/O.

pub mod signals;
pub mod table;
pub mod transcript;
