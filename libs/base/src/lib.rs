//! What every other crate needs: failures, text, typed values, patterns, files, and threads and memory.

mod backoff;
mod byte_pattern;
pub mod contract;
mod failure;
pub mod file;
pub mod folders;
pub mod json;
pub mod limits;
pub mod memory;
pub mod pattern;
pub mod progress;
pub mod suggest;
pub mod target;
pub mod text;
pub mod values;
mod version;
pub mod work;

pub use backoff::Backoff;
pub use byte_pattern::BytePattern;
pub use failure::{ErrorType, Failure, Reply};
pub use values::Written;
pub use version::VERSION;
