//! rigd's public surface: the rig file, the table of operations, errors and the stream protocol.

pub mod catalog;
pub mod condition;
pub mod contract;
pub mod expression;
pub mod inventory;
pub mod measure;
pub mod model;
pub mod mutation;
pub mod ops;
pub mod policy;
pub mod reference;
pub mod rig;
pub mod runs;
pub mod stream;
pub mod uds;
pub mod view;

/// Where the daemon listens unless told otherwise.
pub const DEFAULT_SOCKET: &str = "/run/rigd/rigd.sock";
