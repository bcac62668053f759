//! rigd's public surface: the rig file, the table of operations, errors and the stream protocol.

pub mod catalog;
pub mod condition;
pub mod contract;
pub mod expression;
mod failure;
pub mod inventory;
pub mod json;
pub mod limits;
pub mod measure;
pub mod model;
pub mod mutation;
pub mod ops;
pub mod pattern;
pub mod policy;
pub mod progress;
pub mod reference;
pub mod rig;
pub mod runs;
pub mod stream;
pub mod suggest;
pub mod text;
pub mod uds;
pub mod values;
pub mod view;

pub use failure::{ErrorType, Failure, Reply};

/// The version of rigd and hilctl, which are released together.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Where the daemon listens unless told otherwise.
pub const DEFAULT_SOCKET: &str = "/run/rigd/rigd.sock";
