//! The `path` of a tool that gives a file. An agent may choose it, so it can name only a new file.

use std::fmt::Display;
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rigd_base::Failure;
use rigd_base::text::{printable, shortened};
use tempfile::NamedTempFile;

use crate::roots::Roots;

/// The file gets its name only once it is whole.
pub struct Download {
    partial: NamedTempFile,
    path: PathBuf,
}

impl Download {
    pub fn create(roots: &Roots, typed: &str) -> Result<Self, Failure> {
        let (path, remedy) = (Path::new(typed), "name a new file in a folder that exists");
        let allowed = roots.resolve(path)?;
        let name =
            path.file_name().filter(|name| typed.as_bytes().ends_with(name.as_encoded_bytes()));
        let name = name.ok_or_else(|| refusal(path, "it names no file", remedy))?;
        // A link counts, even one to nothing.
        if fs::symlink_metadata(path).is_ok() {
            return Err(refusal(path, "it exists, and a tool replaces no file", remedy));
        }
        let folder = fs::canonicalize(Path::new(".").join(allowed.parent().unwrap_or(&allowed)))
            .map_err(|cause| refusal(path, format!("its folder: {cause}"), remedy))?;
        let partial = tempfile::Builder::new()
            .prefix("hilctl-")
            .suffix(".partial")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(&folder)
            .map_err(|cause| refusal(path, cause, "name a file in a folder that you may write"))?;
        Ok(Self { partial, path: folder.join(name) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn file(&self) -> &fs::File {
        self.partial.as_file()
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        self.partial.write_all(bytes).map_err(|cause| failed(&self.path, cause))
    }

    /// `header` goes over the start of the file.
    pub fn finish(self, header: &[u8]) -> Result<(), Failure> {
        let file = self.partial.as_file();
        file.write_all_at(header, 0)
            .and_then(|()| file.sync_all())
            .and_then(|()| Ok(self.partial.persist_noclobber(&self.path).map(drop)?))
            .map_err(|cause| failed(&self.path, cause))
    }
}

fn failed(path: &Path, cause: impl Display) -> Failure {
    refusal(path, cause, "the disk is full, or another program has taken the name")
}

fn refusal(path: &Path, cause: impl Display, remedy: &str) -> Failure {
    let summary = format!("cannot write to {}: {cause}", shortened(&path.to_string_lossy(), 200));
    Failure::invalid_argument(printable(&shortened(&summary, 600)), remedy)
}
