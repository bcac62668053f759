//! The `path` of a tool that gives a file. An agent chooses it, so it can name only a new file
//! inside the working folder.

use std::fmt::Display;
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rigd_api::Failure;
use rigd_api::text::{printable, shortened};
use tempfile::NamedTempFile;

/// The file gets its name only once it is whole.
pub struct Download {
    partial: NamedTempFile,
    path: PathBuf,
}

impl Download {
    pub fn create(typed: &str) -> Result<Self, Failure> {
        let path = Path::new(typed);
        let working = fs::canonicalize(".")
            .map_err(|cause| refusal(path, cause, "start hilctl in a folder that exists"))?;
        // Some MCP clients start their servers there, and then every path would be inside.
        if working.parent().is_none() {
            return Err(refusal(
                path,
                "the working folder is /",
                "start hilctl in the project's folder",
            ));
        }
        let inside = format!("name a new file inside {}", working.display());
        let name =
            path.file_name().filter(|name| typed.as_bytes().ends_with(name.as_encoded_bytes()));
        let name = name.ok_or_else(|| refusal(path, "it names no file", &inside))?;
        let folder = fs::canonicalize(working.join(path.parent().unwrap_or(path)))
            .map_err(|cause| refusal(path, format!("its folder: {cause}"), &inside))?;
        if !folder.starts_with(&working) {
            return Err(refusal(path, "it lies outside the working folder", &inside));
        }
        // A link counts, even one to nothing.
        if fs::symlink_metadata(folder.join(name)).is_ok() {
            return Err(refusal(path, "it exists, and a tool replaces no file", &inside));
        }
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
