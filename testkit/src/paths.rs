//! Paths are found at run time: a cached test executable may have been built in another checkout.

use std::env;
use std::path::PathBuf;
use std::process::Command;

/// A program of this workspace, from the same build as the running test.
pub fn binary(name: &str) -> PathBuf {
    let test = env::current_exe().unwrap();
    let path = test.ancestors().nth(2).expect("tests are built in PROFILE/deps").join(name);
    assert!(path.is_file(), "{} is missing; run `cargo build --workspace`", path.display());
    path
}

/// `hilctl`, with none of the developer's own settings.
pub fn hilctl() -> Command {
    let mut command = Command::new(binary("hilctl"));
    for setting in [
        "RIGD_SOCKET",
        "RIGD_LAB",
        "RIGD_BENCH",
        "RIGD_LEASE",
        "NO_COLOR",
        "CLICOLOR",
        "CLICOLOR_FORCE",
    ] {
        command.env_remove(setting);
    }
    // Or `list_rigs` would log in to the developer's real benches.
    command.env("XDG_CONFIG_HOME", "/nonexistent");
    command
}

/// The root of the checkout in which the test runs.
pub fn workspace() -> PathBuf {
    let package = env::current_dir().unwrap();
    let root = package.ancestors().find(|folder| folder.join("Cargo.lock").is_file());
    root.expect("tests run inside the checkout").to_owned()
}
