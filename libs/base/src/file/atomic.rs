//! Writing all of a file or nothing.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use nix::fcntl::{AT_FDCWD, AtFlags};
use nix::sys::signal::{SigSet, SigmaskHow};
use nix::unistd::linkat;
use tempfile::{Builder, TempPath};

/// Linux follows no more symbolic links than this.
const MOST_LINKS: usize = 40;

/// Replaces the file at `path` with `bytes`, as [`AtomicFile`] does.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let file = AtomicFile::create(path)?;
    file.file().write_all(bytes)?;
    file.commit()
}

/// A file that has no name until it is whole, so however the program ends, it leaves no part
/// behind. A file that it replaces keeps its mode, its owner and the symbolic links to it.
pub struct AtomicFile {
    file: File,
    path: PathBuf,
    new_mode: u32,
}

impl AtomicFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        let path = behind_links(path)?;
        if let Ok(old) = fs::metadata(&path) {
            if !old.is_file() {
                return Err(io::Error::other("it is not a regular file"));
            }
            if old.permissions().readonly() {
                return Err(io::Error::other("it is read-only"));
            }
        }
        let file = tempfile::tempfile_in(folder_of(&path))?;
        Ok(Self { file, path, new_mode: 0o666 })
    }

    /// Sets the mode that the file gets, less the umask, if it replaces none.
    #[must_use]
    pub fn with_mode(self, new_mode: u32) -> Self {
        Self { new_mode, ..self }
    }

    pub const fn file(&self) -> &File {
        &self.file
    }

    /// The absolute path that the file will have.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Syncs the file and gives it its name.
    pub fn commit(self) -> io::Result<()> {
        self.file.sync_all()?;
        with_signals_blocked(|| Ok(self.under_temporary_name()?.persist(&self.path)?))
    }

    /// As [`Self::commit`], but fails if the name is taken.
    pub fn commit_new(self) -> io::Result<()> {
        self.file.sync_all()?;
        with_signals_blocked(|| Ok(self.under_temporary_name()?.persist_noclobber(&self.path)?))
    }

    /// Only a rename replaces a file at one stroke, so the file needs another name first.
    fn under_temporary_name(&self) -> io::Result<TempPath> {
        let folder = folder_of(&self.path);
        let mut names = Builder::new();
        names.prefix(".rigd-").suffix(".partial");
        names.permissions(Permissions::from_mode(self.new_mode));
        // Making a file is the only way to learn the umask without changing it.
        let model = fs::metadata(&self.path)
            .or_else(|_| names.tempfile_in(folder)?.as_file().metadata())?;
        let source = format!("/proc/self/fd/{}", self.file.as_raw_fd());
        let link = |name: &Path| {
            take_owner_and_mode(&self.file, &model)?;
            Ok(linkat(AT_FDCWD, source.as_str(), AT_FDCWD, name, AtFlags::AT_SYMLINK_FOLLOW)?)
        };
        if let Ok(linked) = names.make_in(folder, link) {
            return Ok(linked.into_temp_path());
        }
        // Only Linux can link a file that has no name, and not on every file system.
        let (mut copy, name) = names.tempfile_in(folder)?.into_parts();
        take_owner_and_mode(&copy, &model)?;
        (&self.file).rewind()?;
        io::copy(&mut &self.file, &mut copy)?;
        copy.sync_all()?;
        Ok(name)
    }
}

/// Changes only what differs, because FAT refuses every such change.
fn take_owner_and_mode(file: &File, model: &Metadata) -> io::Result<()> {
    let present = file.metadata()?;
    if (present.uid(), present.gid()) != (model.uid(), model.gid()) {
        // Only root may give a file away. Another user who may replace it becomes its owner.
        let _ = fchown(file, Some(model.uid()), Some(model.gid()));
    }
    if present.permissions() != model.permissions() {
        file.set_permissions(model.permissions())?;
    }
    Ok(())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Unlike `canonicalize`, this also follows a link to a file that does not exist yet.
pub fn behind_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let Ok(destination) = fs::read_link(&path) else { break };
        path.pop();
        path.push(destination);
    }
    Ok(path)
}

/// A signal that ended the program during `work` would leave the temporary name behind.
fn with_signals_blocked(work: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let before = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    let outcome = work();
    before.thread_set_mask()?;
    outcome
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_cannot_be_linked_is_copied_with_the_old_mode() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        // A file that has had a name can never get another.
        let mut file = File::create_new(&path).unwrap();
        fs::remove_file(&path).unwrap();
        file.write_all(b"new").unwrap();
        fs::write(&path, "old").unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o640)).unwrap();
        AtomicFile { file, path: path.clone(), new_mode: 0o666 }.commit().unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(path.metadata().unwrap().mode() & 0o777, 0o640);
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn a_new_file_does_not_replace_one_that_came_meanwhile() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        let file = AtomicFile::create(&path).unwrap();
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
        write_atomically(&path, b"theirs").unwrap();
        assert_eq!(file.commit_new().unwrap_err().kind(), io::ErrorKind::AlreadyExists);
        assert_eq!(fs::read(&path).unwrap(), b"theirs");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
