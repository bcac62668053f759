//! Whether the rig file is valid, in force, and safe from those whom it restricts.

use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rigd_api::ops::Status;
use rigd_project::shell::shell_word;
use rigd_rigfile::{DEMO, Permission, RigFile, RigFileError};

use super::access::{Account, READ, WRITE};
use super::{Check, Finding};

const RELOAD: &str = "`sudo systemctl reload-or-restart rigd`";

/// `service` is the user that the daemon runs as, if it is the installed one.
pub fn examine(path: &Path, service: Option<&Account>, status: Option<&Status>) -> Vec<Finding> {
    if path.as_os_str() == DEMO {
        return Vec::new();
    }
    let mut findings = vec![contents(path, status)];
    findings.extend(fs::metadata(path).ok().and_then(|file| mode(path, &file, service)));
    findings
}

fn contents(path: &Path, status: Option<&Status>) -> Finding {
    let shown = path.display();
    let word = shell_word(path);
    match RigFile::load(path) {
        Ok(rig) if status.is_some_and(|status| !is_in_force(&rig, status)) => {
            Check::RigFile.warning(format!("rigd is not running what {shown} says"), RELOAD)
        }
        Ok(_) => Check::RigFile.ok(format!("{shown} is valid")),
        Err(RigFileError::Unreadable { cause, .. }) if cause.kind() == ErrorKind::NotFound => {
            Check::RigFile.ok(format!("there is no {shown}; `hilctl init` writes one"))
        }
        Err(RigFileError::Unreadable { cause, .. }) => Check::RigFile
            .warning(format!("{shown} was not checked: {cause}"), "`sudo hilctl doctor`"),
        Err(error) => Check::RigFile.fault(
            error.to_string().lines().next().unwrap_or_default(),
            format!("mend what `hilctl check {word}` lists, then {RELOAD}"),
        ),
    }
}

/// Compares as much as a status shows. A bitrate is not compared, since the controller may have
/// refused it.
fn is_in_force(rig: &RigFile, status: &Status) -> bool {
    // The status shows what we may do, which a table under `callers` may make less.
    let fits = |permission, name, writable: bool| {
        let is_granted = rig.permissions.allow(permission, name);
        is_granted == writable || (is_granted && !rig.callers.is_empty())
    };
    rig.name == status.name
        && rig.resources().count() == status.buses.len() + status.ports.len()
        && status.buses.iter().all(|bus| {
            let is_same = fits(Permission::CanWrite, &bus.name, bus.writable);
            rig.can.contains_key(&bus.name) && (is_same || bus.link.listen_only)
        })
        && status.ports.iter().all(|port| {
            rig.uart.get(&port.name).is_some_and(|config| config.baud == port.baud)
                && fits(Permission::UartWrite, &port.name, port.writable)
        })
}

fn mode(path: &Path, file: &Metadata, service: Option<&Account>) -> Option<Finding> {
    let shown = path.display();
    let word = shell_word(path);
    let secure = match service {
        Some(_) => format!("`sudo chown root:root {word} && sudo chmod 644 {word}`"),
        None => format!("`chmod o-w {word}`"),
    };
    if service.is_some_and(|rigd| !rigd.may(READ, file)) {
        return Some(Check::RigFile.fault(format!("the user rigd may not read {shown}"), secure));
    }
    // Clients share the daemon's group.
    let is_open = file.mode() & WRITE != 0 || service.is_some_and(|rigd| rigd.may(WRITE, file));
    is_open.then(|| {
        let what = format!("clients could edit {shown}, and so allow themselves to drive");
        Check::RigFile.warning(what, secure)
    })
}
