//! Expectations and triggers on made-up timelines.

mod bench;
mod echoes;
mod evidence;
mod expectations;
mod model;
mod triggers;

use std::path::Path;
use std::sync::LazyLock;

use rigd_rigfile::RigFile;

static DEMO: LazyLock<RigFile> = LazyLock::new(|| RigFile::load(Path::new("demo")).unwrap());
