//! Expectations and triggers on made-up timelines.

mod expectations;

use std::path::Path;
use std::sync::LazyLock;

use rigd_api::rig::RigFile;

static DEMO: LazyLock<RigFile> = LazyLock::new(|| RigFile::load(Path::new("demo")).unwrap());
