//! The release that this build belongs to.

/// The version of rigd and hilctl, which are released together.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
