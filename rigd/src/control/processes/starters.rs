//! A helper process runs under rigd's account, and yet has only the rights of whoever started it.
//!
//! All that a program starts stays below its supervisor, which adopts the orphans. So a caller's
//! ancestors tell whether it belongs to a helper, whatever it does to its environment.

use std::collections::BTreeMap;
use std::iter::successors;
use std::path::Path;

use nix::unistd::geteuid;
use parking_lot::Mutex;
use rigd_base::{ErrorType, Failure};
use rigd_frames::Name;

use crate::control::caller::{Caller, Lineage};
use crate::hw::child::Child;

/// The line of ancestors breaks if one of them ends while it is being followed.
const TRIES: usize = 3;

/// The name and the starter of each helper process, by the pid of its supervisor.
#[derive(Default)]
pub struct Starters(Mutex<BTreeMap<u64, (Name, Caller)>>);

fn is_running(pid: u64) -> bool {
    Path::new(&format!("/proc/{pid}")).exists()
}

impl Starters {
    /// The entry lasts as long as the supervisor, which may outlive `child` by a moment.
    pub(super) fn note(&self, child: &Child, name: &Name, starter: &Caller) {
        let mut starters = self.0.lock();
        starters.retain(|&pid, _| is_running(pid));
        starters.extend(child.id().map(|pid| (pid.into(), (name.clone(), starter.clone()))));
    }

    /// Returns `caller`, with its starter's rights if it is part of a helper process.
    pub fn identify(&self, caller: &Caller) -> Result<Caller, Failure> {
        let pid = caller.pid().filter(|_| caller.principal().uid == geteuid().as_raw());
        let mut starters = self.0.lock();
        starters.retain(|&pid, _| is_running(pid));
        let Some(pid) = pid.filter(|_| !starters.is_empty()) else { return Ok(caller.clone()) };
        let daemon = u64::from(std::process::id());
        for _ in 0..TRIES {
            let parent = Lineage::of(pid).map(|lineage| lineage.parent).ok_or_else(|| {
                Failure::new(
                    ErrorType::PermissionDenied,
                    format!("rigd cannot tell whether {caller} is a helper process"),
                    "that process has ended, or rigd has run out of descriptors; connect again",
                )
            })?;
            let parent_of = |pid: &u64| Lineage::of(pid).map(|lineage| lineage.parent);
            let ancestors = Vec::from_iter(successors(Some(parent), parent_of));
            let supervisor = ancestors.windows(2).find(|pair| pair[1] == daemon);
            if let Some((name, starter)) = supervisor.and_then(|pair| starters.get(&pair[0])) {
                return Ok(caller.as_helper_of(starter, name));
            } else if ancestors.last() == Some(&0) {
                break;
            }
        }
        Ok(caller.clone())
    }
}
