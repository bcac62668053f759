//! Where a command's file goes. It has no name until it is whole, so however the command ends, it
//! leaves no part behind.

use std::fmt::Display;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, IsTerminal, Seek, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nix::fcntl::{AT_FDCWD, AtFlags};
use nix::sys::signal::{SigSet, SigmaskHow};
use nix::unistd::linkat;
use tempfile::{Builder, TempPath};

use crate::error::{Error, Result};

pub struct Destination {
    file: File,
    /// The name that a regular file will get.
    path: Option<PathBuf>,
    failed: String,
}

impl Destination {
    /// Refuses to replace one of `inputs`. `-` is a standard stream.
    pub fn open<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<Self> {
        let is_stdout = path.as_os_str() == "-";
        let name =
            if is_stdout { "standard output".to_owned() } else { path.display().to_string() };
        let failed = format!("cannot write to {name}");
        let old = metadata(path, io::stdout());
        let mut inputs = inputs.into_iter().filter_map(|input| metadata(input, io::stdin()));
        if let Some(old) = old.as_ref().filter(|old| old.is_file())
            && inputs.any(|input| (old.dev(), old.ino()) == (input.dev(), input.ino()))
        {
            return Err(Error::input(format!("{failed}: it is the input"), "name another file"));
        }
        let opened = match old {
            _ if is_stdout => duplicate(io::stdout()).map(|file| (file, None)),
            // A pipe or a device is not replaced.
            Some(old) if !old.is_file() => File::create(path).map(|file| (file, None)),
            old => beside(path, old.as_ref()).map(|(file, path)| (file, Some(path))),
        };
        let (file, path) = opened.map_err(|cause| {
            Error::input(format!("{failed}: {cause}"), "name a file in a folder that you may write")
        })?;
        Ok(Self { file, path, failed })
    }

    pub fn is_terminal(&self) -> bool {
        self.file.is_terminal()
    }

    /// Call it if `format` is binary.
    pub fn refuse_terminal(&self, format: impl Display) -> Result<()> {
        if self.is_terminal() {
            let summary = format!("{format} is binary, and the output is a terminal");
            return Err(Error::input(summary, "name a file, or use a pipe"));
        }
        Ok(())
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
        let Some(path) = &self.path else { return Ok(()) };
        let file = &self.file;
        file.write_all_at(header.unwrap_or_default(), 0)
            .and_then(|()| file.sync_all())
            .and_then(|()| undisturbed(|| give_name(file, path)))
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

/// A file with no name in the folder of `path`, or of the file that it links to, and that path.
fn beside(path: &Path, old: Option<&Metadata>) -> io::Result<(File, PathBuf)> {
    if old.is_some_and(|old| old.permissions().readonly()) {
        return Err(io::Error::other("it is read-only"));
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    Ok((tempfile::tempfile_in(path.parent().unwrap_or(&path))?, path))
}

/// Holds signals back while `work` runs.
fn undisturbed(work: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let before = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    let outcome = work();
    before.thread_set_mask()?;
    outcome
}

/// Only a rename replaces a file at one stroke, so it gets another name first.
fn give_name(file: &File, path: &Path) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut names = Builder::new();
    names.prefix("hilctl-").suffix(".partial").permissions(Permissions::from_mode(0o666));
    // The system shows which mode a new file gets, the umask being what it is.
    let model = fs::metadata(path).or_else(|_| names.tempfile_in(folder)?.as_file().metadata())?;
    let partial =
        linked(file, &model, &names, folder).or_else(|_| copied(file, &model, &names, folder))?;
    Ok(partial.persist(path)?)
}

/// Works on most of Linux's file systems.
fn linked(file: &File, model: &Metadata, names: &Builder, folder: &Path) -> io::Result<TempPath> {
    file.set_permissions(model.permissions())?;
    let source = format!("/proc/self/fd/{}", file.as_raw_fd());
    let link = |name: &Path| {
        Ok(linkat(AT_FDCWD, source.as_str(), AT_FDCWD, name, AtFlags::AT_SYMLINK_FOLLOW)?)
    };
    Ok(names.make_in(folder, link)?.into_temp_path())
}

fn copied(
    mut file: &File,
    model: &Metadata,
    names: &Builder,
    folder: &Path,
) -> io::Result<TempPath> {
    let (mut copy, partial) = names.tempfile_in(folder)?.into_parts();
    // FAT refuses to change a mode.
    if copy.metadata()?.permissions() != model.permissions() {
        copy.set_permissions(model.permissions())?;
    }
    file.rewind()?;
    io::copy(&mut file, &mut copy)?;
    copy.sync_all()?;
    Ok(partial)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_cannot_be_linked_is_copied_with_the_old_mode() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        // One that has had a name can never get another.
        let mut file = File::create_new(&path).unwrap();
        fs::remove_file(&path).unwrap();
        file.write_all(b"new").unwrap();
        fs::write(&path, "old").unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o640)).unwrap();
        give_name(&file, &path).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(path.metadata().unwrap().mode() & 0o777, 0o640);
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
