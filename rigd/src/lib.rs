//! The daemon. It is a library only so that the benchmarks can reach its parts; nothing here is
//! a stable interface. `docs/architecture.md` shows how the parts fit.

mod control;
mod gate;
pub mod history;
pub mod hw;
mod ops;
pub mod process;
pub mod recorder;
mod rig;
mod runs;
mod serve;
pub mod state;
pub mod timeline;
