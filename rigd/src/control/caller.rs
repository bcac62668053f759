//! Who is calling, and which of the rig file's `[callers]` that is.

mod account;
mod lineage;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rigd_api::runs::{RunId, ScheduleId};
use rigd_frames::Name;
use rigd_rigfile::{CallerConfig, RigFile};

use self::account::Account;
pub use self::account::warn_of_unknown_accounts;
pub use self::lineage::Lineage;
use crate::hw::Setup;

/// Whose calls these are, whatever process or connection they come from. The kernel or the bus
/// vouches for the uid. The name is that user's word, and can only take rights away.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Principal {
    pub uid: u32,
    /// The name that `hilctl relay --as` has given.
    pub name: Option<Name>,
}

impl Principal {
    /// Reads a caller as it is shown, which is how the history keeps the author of a schedule.
    fn of_shown(shown: &str) -> Option<Self> {
        let (name, rest) = match shown.split_once(" via ") {
            Some((name, rest)) => (Some(name.parse().ok()?), rest),
            None => (None, shown),
        };
        Some(Self { uid: rest.strip_prefix("uid ")?.split(' ').next()?.parse().ok()?, name })
    }
}

#[derive(Clone, Debug)]
pub struct Caller {
    /// Its name in the audit trail.
    shown: Arc<str>,
    principal: Principal,
    gid: Option<u32>,
    pid: Option<i32>,
    connection: u64,
    is_scheduled: bool,
}

impl Caller {
    fn new(shown: String, principal: Principal) -> Self {
        static CONNECTIONS: AtomicU64 = AtomicU64::new(0);
        let connection = CONNECTIONS.fetch_add(1, Ordering::Relaxed);
        let shown = shown.into();
        Self { shown, principal, gid: None, pid: None, connection, is_scheduled: false }
    }

    pub fn on_socket(uid: u32, gid: u32, pid: Option<i32>, introduced_as: Option<Name>) -> Self {
        // A process in another pid namespace has the pid 0.
        let pid = pid.filter(|&pid| pid > 0);
        let via = introduced_as.as_ref().map(|name| format!("{name} via ")).unwrap_or_default();
        let process = pid.map(|pid| format!(" pid {pid}")).unwrap_or_default();
        let shown = format!("{via}{}{process}", user(uid, Some(gid)));
        Self { gid: Some(gid), pid, ..Self::new(shown, Principal { uid, name: introduced_as }) }
    }

    pub fn on_dbus(uid: u32, pid: Option<i32>) -> Self {
        let shown = format!("{} on D-Bus", user(uid, None));
        Self { pid: pid.filter(|&pid| pid > 0), ..Self::new(shown, Principal { uid, name: None }) }
    }

    /// This caller as a part of the helper `process`, with the rights of whoever started that.
    pub(super) fn as_helper_of(&self, starter: &Self, process: &Name) -> Self {
        let Self { principal, gid, is_scheduled, .. } = starter.clone();
        let name = principal.name.or_else(|| self.principal.name.clone());
        let via = name.as_ref().map(|name| format!("{name} via ")).unwrap_or_default();
        let shown = format!("{via}{} through the process {process}", user(principal.uid, gid));
        let principal = Principal { uid: principal.uid, name };
        Self { shown: shown.into(), principal, gid, is_scheduled, ..self.clone() }
    }

    /// The caller of the steps of a run that `self` started. It has the same rights.
    pub fn through_run(&self, run: RunId) -> Self {
        Self { shown: format!("run {run} of {self}").into(), ..self.clone() }
    }

    /// A schedule has the rights that its author has now. `None` if that is nobody.
    pub fn of_schedule(id: ScheduleId, created_by: &str) -> Option<Self> {
        let author = Principal::of_shown(created_by)?;
        Some(Self { is_scheduled: true, ..Self::new(format!("schedule {id}"), author) })
    }

    pub fn as_str(&self) -> &str {
        &self.shown
    }

    pub const fn principal(&self) -> &Principal {
        &self.principal
    }

    pub const fn pid(&self) -> Option<i32> {
        self.pid
    }

    pub(super) fn lineage(&self) -> Option<Lineage> {
        Lineage::of(self.pid?)
    }

    pub const fn is_scheduled(&self) -> bool {
        self.is_scheduled
    }

    /// A number that tells its connection from every other. A run has that of its starter.
    pub const fn connection(&self) -> u64 {
        self.connection
    }

    /// The names of the tables under `[callers]` that apply to it.
    pub fn tables_in(&self, file: &RigFile) -> Vec<Name> {
        let applies = |(name, config): &(&Name, &CallerConfig)| {
            // An account that cannot be looked up must not escape its table.
            let is_its_account = || {
                let account = Account::of(self.principal.uid, self.gid);
                account.is_none_or(|account| account.is_named_by(config))
            };
            self.principal.name.as_ref() == Some(*name)
                || ((config.user.is_some() || config.group.is_some()) && is_its_account())
        };
        file.callers.iter().filter(applies).map(|(name, _)| name.clone()).collect()
    }

    /// `setup` with only the permissions that this caller has.
    pub fn view_of(&self, mut setup: Arc<Setup>) -> Arc<Setup> {
        let tables = self.tables_in(&setup.file);
        if tables != setup.file.narrowed_by {
            Arc::make_mut(&mut setup).file.narrowed_by = tables;
        }
        setup
    }
}

fn user(uid: u32, gid: Option<u32>) -> String {
    match Account::of(uid, gid).and_then(|account| account.name.clone()) {
        Some(name) => format!("uid {uid} ({name})"),
        None => format!("uid {uid}"),
    }
}

impl fmt::Display for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shown.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_caller_is_known_again_by_how_it_is_shown() {
        let agent = Caller::on_socket(0, 0, Some(7), "agent".parse().ok());
        let other = Caller::on_socket(54_321, 1, None, None);
        let helper = other.as_helper_of(&agent, &Name::rig());
        for caller in [agent, other, helper, Caller::on_dbus(0, None)] {
            assert_eq!(Principal::of_shown(caller.as_str()).as_ref(), Some(caller.principal()));
        }
    }
}
