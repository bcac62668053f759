//! The daemon. It is a library only so that the benchmarks can reach its parts; nothing here is
//! a stable interface. `docs/architecture.md` shows how the parts fit.

mod anchors;
pub mod artifacts;
mod audit;
mod bridge;
mod channels;
pub mod child;
pub mod cli;
pub mod daemon;
pub mod debug;
mod discovery;
pub mod drivers;
mod ecus;
pub mod history;
pub mod inventory;
mod jobs;
mod lease;
mod ops;
mod processes;
pub mod recorder;
mod restbus;
mod rig;
mod roster;
mod runs;
mod safe_state;
mod serve;
pub mod service;
pub mod simulate;
pub mod state;
pub mod targets;
pub mod timeline;
mod trial;
mod trigger;
