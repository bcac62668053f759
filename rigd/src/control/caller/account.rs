//! The local accounts of callers, as the system's databases of users and groups have them.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::fs::File;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::unistd::{Gid, Group, Uid, User, getgrouplist};
use parking_lot::Mutex;
use rigd_base::Written;
use rigd_rigfile::{CallerConfig, RigFile};

/// A look-up may ask a server, so its answer is used for this long.
const FRESH_FOR: Duration = Duration::from_secs(10);

/// The accounts by the uid and gid of the process, with when each was looked up.
type Known = BTreeMap<(u32, Option<u32>), (Instant, Arc<Account>)>;

pub struct Account {
    uid: u32,
    pub name: Option<String>,
    /// The name and the number of each of its groups.
    groups: Vec<String>,
}

impl Account {
    /// Returns `None` if the databases cannot be asked, and have never answered for this account.
    pub fn of(uid: u32, gid: Option<u32>) -> Option<Arc<Self>> {
        static KNOWN: Mutex<Known> = Mutex::new(BTreeMap::new());
        let known = KNOWN.lock().get(&(uid, gid)).cloned();
        let is_fresh = known.as_ref().is_some_and(|(time, _)| time.elapsed() < FRESH_FOR);
        let Some(found) = (!is_fresh).then(|| Self::look_up(uid, gid)).flatten() else {
            return known.map(|(_, account)| account);
        };
        let found = Arc::new(found);
        KNOWN.lock().insert((uid, gid), (Instant::now(), Arc::clone(&found)));
        Some(found)
    }

    fn look_up(uid: u32, gid: Option<u32>) -> Option<Self> {
        // With no descriptor to spare, the C library answers that the account is in no group.
        File::open("/dev/null").ok()?;
        let user = User::from_uid(Uid::from_raw(uid)).ok()?;
        let mut gids = Vec::from_iter(gid.map(Gid::from_raw));
        if let Some(user) = &user {
            gids.extend(getgrouplist(&CString::new(&*user.name).ok()?, user.gid).ok()?);
        }
        let mut groups = Vec::new();
        for gid in gids {
            groups.extend(Group::from_gid(gid).ok()?.map(|group| group.name));
            groups.push(gid.to_string());
        }
        Some(Self { uid, name: user.map(|user| user.name), groups })
    }

    pub fn is_named_by(&self, CallerConfig { user, group, .. }: &CallerConfig) -> bool {
        let is_user = |Written(user): &Written| {
            self.name.as_ref() == Some(user) || user.parse() == Ok(self.uid)
        };
        user.as_ref().is_some_and(is_user)
            || group.as_ref().is_some_and(|Written(group)| self.groups.contains(group))
    }
}

/// A misspelt account would keep all its rights. It may also be one that has yet to be made.
pub fn warn_of_unknown_accounts(file: &RigFile) {
    for (name, CallerConfig { user, group, .. }) in &file.callers {
        let user = user
            .as_ref()
            .map(|user| &user.0)
            .filter(|user| matches!(User::from_name(user), Ok(None)));
        let group = group
            .as_ref()
            .map(|group| &group.0)
            .filter(|group| matches!(Group::from_name(group), Ok(None)));
        for (key, unknown) in [("user", user), ("group", group)] {
            if let Some(unknown) = unknown.filter(|unknown| unknown.parse::<u32>().is_err()) {
                log::warn!("callers.{name}.{key}: this computer has no {key} {unknown:?}");
            }
        }
    }
}
