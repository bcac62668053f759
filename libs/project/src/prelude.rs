//! The names that nearly every module of this crate needs.

pub use std::path::{Path, PathBuf};

pub use rigd_base::text::{counted, printable, shortened};
pub use rigd_base::{ErrorType, Failure, limits};
pub use rigd_client::{Bench, Connection};
pub use serde_json::{Value, json};

pub use crate::{Error, Notice, Project, Result, files};
