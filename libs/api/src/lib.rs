//! What the daemon and its clients share: the operations, the policy and the stream protocol.

mod artifact;
pub mod inventory;
mod judgement;
pub mod mutation;
mod named;
pub mod ops;
pub mod policy;
pub mod runs;
pub mod stream;
pub mod view;

/// Where the daemon listens unless told otherwise.
pub const DEFAULT_SOCKET: &str = "/run/rigd/rigd.sock";

pub use rigd_base::contract; // SHIM
pub use rigd_diag::uds; // SHIM
pub use rigd_measure as measure; // SHIM
pub use rigd_rigfile::{condition, expression, model}; // SHIM
pub use rigd_signals::catalog; // SHIM
// SHIM
pub mod rig {
    pub use rigd_base::Written;
    pub use rigd_base::target::Protocol;
    pub use rigd_diag::UdsConfig;
    pub use rigd_rigfile::model::Formula;
    pub use rigd_rigfile::*;
    pub use rigd_signals::protect::{ChecksumAlgorithm, ProtectConfig};
}
