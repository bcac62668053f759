//! What every other crate needs: failures, text, typed values, patterns and files.

mod backoff;
pub mod contract;
mod failure;
pub mod file;
pub mod folders;
pub mod json;
pub mod limits;
pub mod pattern;
pub mod progress;
pub mod suggest;
pub mod target;
pub mod text;
pub mod values;
mod version;

pub use backoff::Backoff;
pub use failure::{ErrorType, Failure, Reply};
pub use values::Written;
pub use version::VERSION;
