//! The permissions that callers have used since the last safe state. A reload that takes one of them
//! away has to undo what was done with it.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use rigd_api::policy;
use rigd_api::requirement::Requirement;
use rigd_frames::Name;
use rigd_rigfile::{Permission, RigFile};

use super::caller::{Caller, Principal};

/// Callers choose their own names, so the rig file does not limit their number.
const MOST_USES: usize = 16_384;

/// What a call has driven: its resource, by the permission of its operation.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Driven {
    pub resource: Name,
    pub permission: Permission,
}

#[derive(Default)]
pub struct Exercised(Mutex<BTreeMap<(Driven, Requirement, Principal), Caller>>);

impl Exercised {
    pub fn note(&self, caller: &Caller, driven: &Driven, needs: &[Requirement]) {
        let mut uses = self.0.lock();
        if driven.permission == Permission::ChannelWrite {
            // A channel has only the value of whoever set it last.
            uses.retain(|(earlier, ..), _| earlier != driven);
        }
        for need in needs {
            if uses.len() >= MOST_USES {
                uses.pop_first();
            }
            uses.insert((driven.clone(), need.clone(), caller.principal().clone()), caller.clone());
        }
    }

    pub(super) fn clear(&self) {
        self.0.lock().clear();
    }

    /// Returns, and forgets, all that `file` would not have allowed.
    pub(super) fn take_forbidden_by(&self, file: &RigFile) -> Vec<Driven> {
        let mut uses = self.0.lock();
        let forbidden = uses.extract_if(.., |(_, need, _), caller| {
            policy::check(file, &caller.tables_in(file), need).is_err()
        });
        forbidden.map(|((driven, ..), _)| driven).collect()
    }
}
