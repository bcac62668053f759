//! Manifests and the runner, on the simulated demo rig.

mod manifests;
mod mistakes;
mod on_target;
mod running;
mod starts;
mod sweeps;

use std::path::Path;
use std::sync::{Arc, LazyLock};

use rigd_rigfile::RigFile;

static DEMO: LazyLock<Arc<RigFile>> = LazyLock::new(|| {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../rigs/demo.toml");
    Arc::new(RigFile::parse(&std::fs::read_to_string(&path).unwrap(), &path).unwrap())
});
