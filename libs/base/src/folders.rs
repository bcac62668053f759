//! The user's folders, by the XDG rules. Each is `None` if the user has no home folder.

use std::path::PathBuf;

use etcetera::BaseStrategy;
use etcetera::base_strategy::Xdg;

/// The folder that holds every program's settings.
pub fn config_home() -> Option<PathBuf> {
    Some(Xdg::new().ok()?.config_dir())
}

/// The folder of our settings.
pub fn config() -> Option<PathBuf> {
    Some(config_home()?.join("rigd"))
}

/// The folder of what we keep between runs.
pub fn state() -> Option<PathBuf> {
    Some(Xdg::new().ok()?.state_dir()?.join("rigd"))
}
