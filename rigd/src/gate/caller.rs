use std::fmt;

use nix::unistd::{Uid, User};
use rigd_api::runs::{RunId, ScheduleId};
use rigd_frames::Name;

/// Who is calling, for the audit trail. The kernel or the bus vouches for the uid; a name in front
/// of it is that user's word.
#[derive(Clone, Debug)]
pub struct Caller(String);

impl Caller {
    pub fn on_socket(uid: u32, pid: Option<i32>, introduced_as: Option<&Name>) -> Self {
        let name = introduced_as.map(|name| format!("{name} via ")).unwrap_or_default();
        let pid = pid.filter(|&pid| pid > 0).map(|pid| format!(" pid {pid}")).unwrap_or_default();
        Self(format!("{name}{}{pid}", user(uid)))
    }

    pub fn on_dbus(uid: u32) -> Self {
        Self(format!("{} on D-Bus", user(uid)))
    }

    /// The caller of the steps of a run that `self` started.
    pub fn through_run(&self, run: RunId) -> Self {
        Self(format!("run {run} of {self}"))
    }

    pub fn of_schedule(id: ScheduleId) -> Self {
        Self(format!("schedule {id}"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn user(uid: u32) -> String {
    match User::from_uid(Uid::from_raw(uid)) {
        Ok(Some(user)) => format!("uid {uid} ({})", user.name),
        _ => format!("uid {uid}"),
    }
}

impl fmt::Display for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
