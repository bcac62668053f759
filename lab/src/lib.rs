//! Sets up, serves and joins a lab of benches.
//!
//! It is a library so that manuals can be made from [`cli::Cli`], and so that a benchmark can
//! [`join`] many benches from one process.

pub mod cli;
mod demo;
mod fleet;
mod folder;
mod join;
mod keys;
mod leader;
mod quota;
mod serve;

pub use self::join::join;
