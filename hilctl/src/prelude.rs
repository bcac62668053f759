//! The names that nearly every command needs.

pub use std::path::{Path, PathBuf};
pub use std::time::Duration;

pub use rigd_base::text::{counted, printable, shortened};
pub use rigd_base::values::Span;
pub use rigd_base::{ErrorType, Failure, Reply, limits};
pub use rigd_client::{Bench, Connection};
pub use rigd_frames::Name;
pub use rigd_project::{Error, Result};
pub use serde::Serialize;
pub use serde_json::json;

pub use crate::bench_args::BenchArgs;
pub use crate::output::table::{Cell, table};
pub use crate::output::{BAD, DOUBTFUL, GOOD, word};
pub use crate::parsers::{named, request};
pub use crate::project::project;
pub(crate) use crate::{dbcs, output};
