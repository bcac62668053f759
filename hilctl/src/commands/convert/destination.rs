//! Where a converted log goes. A file gets its name only once it is whole.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rigd_logfiles::Format;
use tempfile::TempPath;

use crate::error::{Error, Result};

pub struct Destination {
    file: File,
    /// The present name of a regular file, and the one that it will get.
    names: Option<(TempPath, PathBuf)>,
    failed: String,
}

impl Destination {
    pub fn open(path: &Path, input: &Path, format: Format) -> Result<Self> {
        let is_stdout = path.as_os_str() == "-";
        let name =
            if is_stdout { "standard output".to_owned() } else { path.display().to_string() };
        let failed = format!("cannot write to {name}");
        let old = metadata(path, io::stdout());
        if let (Some(old), Some(input)) = (&old, metadata(input, io::stdin()))
            && old.is_file()
            && (old.dev(), old.ino()) == (input.dev(), input.ino())
        {
            return Err(Error::input(format!("{failed}: it is the input"), "name another file"));
        }
        let opened = match old {
            _ if is_stdout => duplicate(io::stdout()).map(|file| (file, None)),
            // A pipe or a device is not replaced.
            Some(old) if !old.is_file() => File::create(path).map(|file| (file, None)),
            old => beside(path, old.as_ref()),
        };
        let (file, names) = opened.map_err(|cause| {
            Error::input(format!("{failed}: {cause}"), "name a file in a folder that you may write")
        })?;
        if format.is_binary() && file.is_terminal() {
            let summary = format!("{format} is binary, and {name} is a terminal");
            return Err(Error::input(summary, "name a file, or use a pipe"));
        }
        Ok(Self { file, names, failed })
    }

    /// For a writer that does its own buffering.
    pub const fn file(&self) -> &File {
        &self.file
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(|cause| Error::io(&self.failed, cause))
    }

    /// `header` goes over the start of a regular file.
    pub fn finish(self, header: Option<&[u8]>) -> Result<()> {
        let Some((partial, path)) = self.names else { return Ok(()) };
        let file = &self.file;
        file.write_all_at(header.unwrap_or_default(), 0)
            .and_then(|()| file.sync_all())
            .and_then(|()| Ok(partial.persist(path)?))
            .map_err(|cause| Error::io(&self.failed, cause))
    }
}

fn duplicate(stream: impl AsFd) -> io::Result<File> {
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}

/// Of the file at `path`, or of `stream` if that is `-`.
fn metadata(path: &Path, stream: impl AsFd) -> Option<Metadata> {
    match path.as_os_str() == "-" {
        true => duplicate(stream).ok()?.metadata().ok(),
        false => fs::metadata(path).ok(),
    }
}

/// A new file in the folder of `path`, or of the file that it links to.
fn beside(path: &Path, old: Option<&Metadata>) -> io::Result<(File, Option<(TempPath, PathBuf)>)> {
    if old.is_some_and(|old| old.permissions().readonly()) {
        return Err(io::Error::other("it is read-only"));
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let (file, partial) = tempfile::Builder::new()
        .prefix("hilctl-")
        .suffix(".partial")
        .permissions(Permissions::from_mode(if old.is_some() { 0o600 } else { 0o666 }))
        .tempfile_in(path.parent().unwrap_or(&path))?
        .into_parts();
    if let Some(old) = old {
        file.set_permissions(old.permissions())?;
    }
    Ok((file, Some((partial, path))))
}
