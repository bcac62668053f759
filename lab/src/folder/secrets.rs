//! Making keys, and writing the files that hold them.

use std::fmt::Display;
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use nkeys::KeyPair;
use rigd_base::file::AtomicFile;
use rigd_base::{ErrorType, Failure};
use rigd_lab::LabFile;

/// Gives the seed of a new key, and its public half.
pub fn new_key() -> (String, String) {
    let pair = KeyPair::new_user();
    (pair.seed().expect("a new key has a seed"), pair.public_key())
}

pub fn public_key(file: &LabFile) -> String {
    KeyPair::from_seed(&file.key).expect("a lab file's key is checked").public_key()
}

/// Writes a file that only its owner can read.
pub fn write_secret(path: &Path, text: &str) -> Result<(), Failure> {
    let write = || {
        let file = AtomicFile::create(path)?.with_mode(0o600);
        // The new file takes over the mode of one that it replaces.
        if path.exists() {
            fs::set_permissions(path, Permissions::from_mode(0o600))?;
        }
        file.file().write_all(text.as_bytes())?;
        file.commit()
    };
    write().map_err(cannot("write", path))
}

pub fn cannot<E: Display>(verb: &str, path: &Path) -> impl FnOnce(E) -> Failure {
    move |cause| {
        Failure::new(
            ErrorType::CommandFailed,
            format!("cannot {verb} {}: {cause}", path.display()),
            "check the path, its owner and the room on its disk",
        )
    }
}
