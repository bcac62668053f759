//! The project as a person on the command line has it.

use std::sync::Arc;

use rigd_peers::Translators;
use rigd_project::Project;
use rigd_project::roots::Roots;

use crate::output::Terminal;

/// A person may name any file, and is told on the terminal how the work goes.
pub fn project() -> Project {
    let observer = Arc::new(Terminal { lists_results: true });
    Project { roots: Roots::Anywhere, observer, peers: &Translators }
}
