use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use nix::fcntl::OFlag;
use nix::pty::{PtyMaster, grantpt, posix_openpt, ptsname_r, unlockpt};
use tempfile::TempDir;

use crate::wait_until;

/// A pseudo-terminal. The test holds the far end: a device on a serial line, or a user at a
/// keyboard. Dropping it hangs up, as unplugging does.
pub struct Pty {
    /// Holds `path`, and goes first. The kernel gives a terminal's number to the next test, and a
    /// daemon that is still looking for its own must not find that one.
    _folder: TempDir,
    master: PtyMaster,
    path: PathBuf,
    received: Vec<u8>,
}

impl Pty {
    pub fn open() -> Self {
        let flags = OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC | OFlag::O_NONBLOCK;
        let master = posix_openpt(flags).unwrap();
        grantpt(&master).unwrap();
        unlockpt(&master).unwrap();
        let folder = TempDir::with_prefix("rigd-pty-").unwrap();
        let path = folder.path().join("tty");
        symlink(ptsname_r(&master).unwrap(), &path).unwrap();
        fs::set_permissions(folder.path(), Permissions::from_mode(0o755)).unwrap();
        Self { _folder: folder, path, master, received: Vec::new() }
    }

    /// The device that the program under test opens.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// That device, opened to be a program's stdin or stdout.
    pub fn terminal(&self) -> File {
        let mut options = OpenOptions::new();
        options.read(true).write(true).custom_flags(OFlag::O_NOCTTY.bits());
        options.open(&self.path).unwrap()
    }

    pub fn write(&mut self, mut bytes: &[u8]) {
        wait_until("the terminal to take its input", || {
            while let Ok(written @ 1..) = self.master.write(bytes) {
                bytes = &bytes[written..];
            }
            bytes.is_empty()
        });
    }

    /// Everything that the program has written so far.
    pub fn received(&mut self) -> &[u8] {
        // It always ends in an error: EAGAIN, or EIO while nobody has the device open.
        let _ = self.master.read_to_end(&mut self.received);
        &self.received
    }

    /// Waits until what the program has written contains `text`, and returns all of it.
    #[track_caller]
    pub fn wait_for_text(&mut self, text: &str) -> String {
        let mut seen = String::new();
        wait_until(&format!("{text:?} on the terminal"), || {
            seen = String::from_utf8_lossy(self.received()).into_owned();
            seen.contains(text)
        });
        seen
    }
}
