//! What the daemon and its clients share: the operations, the policy and the stream protocol.

mod artifact;
pub mod inventory;
mod judgement;
pub mod labels;
pub mod moment;
pub mod mutation;
mod named;
pub mod ops;
pub mod policy;
pub mod requirement;
pub mod runs;
pub mod secrets;
pub mod stream;
pub mod view;

/// Where the daemon listens unless told otherwise.
pub const DEFAULT_SOCKET: &str = "/run/rigd/rigd.sock";
