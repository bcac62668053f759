//! The operations that run on both a live and a simulated bench.
//!
//! Each has one [`Handler`], with its refusals, summary and result, written over the primitives of
//! [`Bench`]. The daemon implements those for a live call, and `rigd_sim` for a simulation.

mod bench;
mod conversation;
mod handler;
pub mod handlers;
mod judging;
pub mod lens;
pub mod past;
pub mod scan;
pub mod starts;
pub mod step;
pub mod text;
mod timeline;

pub use self::bench::*;
pub use self::handler::{AnyHandler, Handler};
pub use self::timeline::{EventReader, TimelineView};
