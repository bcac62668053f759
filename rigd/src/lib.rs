//! The daemon. It is a library only so that the packaging can reach its command line; nothing here
//! is a stable interface. `docs/developing/architecture.md` shows how the parts fit.

mod control;
mod gate;
mod history;
mod hw;
mod ops;
pub mod process;
mod runs;
mod serve;
