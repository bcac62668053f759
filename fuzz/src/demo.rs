//! The rig against which suites, conditions and calls are checked.

use std::sync::{Arc, LazyLock};

use rigd_rigfile::{DEMO, RigFile};

pub static RIG: LazyLock<Arc<RigFile>> =
    LazyLock::new(|| RigFile::load(DEMO.as_ref()).expect("it is built in").into());
