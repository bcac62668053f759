//! Why a socket cannot be used, and who may use a file.

use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::{FileTypeExt, MetadataExt};

use nix::unistd::{Group, User, geteuid};
use rigd_api::DEFAULT_SOCKET;
use rigd_project::shell::shell_word;
use tokio::net::UnixStream;

use super::{Check, Finding};
use crate::prelude::*;

pub const READ: u32 = 0o4;
pub const WRITE: u32 = 0o2;
const SEARCH: u32 = 0o1;

/// A user as the system's lists have it, which a running session may not have caught up with.
pub struct Account(User);

impl Account {
    pub fn of_service() -> Option<Self> {
        User::from_name("rigd").ok().flatten().map(Self)
    }

    fn is_in(&self, group: &Group) -> bool {
        self.0.gid == group.gid || group.mem.contains(&self.0.name)
    }

    /// Judges by the file's mode alone.
    pub fn may(&self, access: u32, file: &Metadata) -> bool {
        let shift = if file.uid() == self.0.uid.as_raw() {
            6
        } else if group_of(file).is_some_and(|group| self.is_in(&group)) {
            3
        } else {
            0
        };
        (file.mode() >> shift) & access == access
    }
}

fn group_of(file: &Metadata) -> Option<Group> {
    Group::from_gid(file.gid().into()).ok().flatten()
}

/// Gives the group whose members have `access` to `file`. Nobody is advised to join root's.
pub fn group_to_join(access: u32, file: &Metadata) -> Option<Group> {
    group_of(file).filter(|_| file.gid() != 0 && (file.mode() >> 3) & access == access)
}

/// `socket` is given if it is on this computer.
pub async fn diagnose(socket: Option<&Path>, failure: &Failure) -> Finding {
    let check = match failure.error_type {
        ErrorType::VersionMismatch => Check::Version,
        _ => Check::Socket,
    };
    let as_told = || check.fault(&failure.summary, failure.likely_causes.join("; "));
    let Some(socket) = socket else { return as_told() };
    let Err(cause) = UnixStream::connect(socket).await else { return as_told() };
    let path = socket.display();
    let start = if socket == Path::new(DEFAULT_SOCKET) {
        "`sudo systemctl restart rigd.socket rigd`; if it fails, `journalctl -u rigd` says why"
            .to_owned()
    } else {
        format!("`rigd --rig FILE --socket {}`", shell_word(socket))
    };
    if fs::metadata(socket).is_ok_and(|file| !file.file_type().is_socket()) {
        return check.fault(
            format!("{path} is not a socket"),
            format!("give --socket or RIGD_SOCKET the path of rigd's, usually {DEFAULT_SOCKET}"),
        );
    }
    match cause.kind() {
        ErrorKind::NotFound => check.fault(format!("there is no socket {path}"), start),
        ErrorKind::ConnectionRefused => {
            check.fault(format!("{path} refuses connections: its rigd has ended"), start)
        }
        ErrorKind::PermissionDenied => denied(socket).unwrap_or_else(as_told),
        _ => as_told(),
    }
}

fn denied(socket: &Path) -> Option<Finding> {
    // If the socket cannot even be seen, the last folder that can is the obstacle.
    let (path, file) =
        socket.ancestors().find_map(|path| Some((path, fs::metadata(path).ok()?)))?;
    let (access, letters) = if path == socket { (WRITE, "rw") } else { (SEARCH, "x") };
    let you = Account(User::from_uid(geteuid()).ok()??);
    let shown = path.display();
    let word = shell_word(path);
    Some(match group_to_join(access, &file) {
        Some(group) if you.is_in(&group) => Check::Socket.fault(
            format!("you are in the group {}, but this session began before that", group.name),
            format!("log in again, or `newgrp {}` for this shell", shell_word(&group.name)),
        ),
        Some(group) => Check::Socket.fault(
            format!("{shown} is for the group {}, which you are not in", group.name),
            format!(
                "`sudo usermod -aG {} {}`, then log in again",
                shell_word(&group.name),
                shell_word(&you.0.name)
            ),
        ),
        None => Check::Socket.fault(
            format!("{shown} is closed to you, and there is no group to join for it"),
            format!(
                "use sudo, or let your group in: `sudo chgrp {} {word} && sudo chmod g+{letters} {word}`",
                you.0.gid
            ),
        ),
    })
}
