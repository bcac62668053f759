//! The proof that a call may drive.

use std::sync::Arc;

use rigd_api::ops::LeaseToken;
use rigd_api::requirement::Requirement;
use rigd_base::Failure;
use rigd_frames::{Name, Seq};
use rigd_rigfile::Permission;

use super::policy;
use crate::control::Control;
use crate::control::caller::Caller;
use crate::control::exercised::Driven;
use crate::control::lease::Interruption;

/// What a call needs in order to drive. Only the gate can make one.
pub struct Permit<'a> {
    pub control: &'a Arc<Control>,
    /// The resource that the call acts on, even if it does not name it.
    pub resource: &'a Name,
    /// The position of the call's audit entry.
    pub cursor: Seq,
    pub interruption: Interruption,
    pub(super) caller: &'a Caller,
    /// The permission of the call's operation, which one that only halts does not have.
    pub(super) permission: Option<Permission>,
    pub(super) needs: &'a [Requirement],
    pub(super) token: Option<&'a LeaseToken>,
}

impl Permit<'_> {
    /// A handler asks this before each write, because the rig file or the lease may have changed
    /// while the call waited.
    pub fn still_holds(&self) -> Result<(), Failure> {
        self.interruption.check()?;
        policy::check_needs(&self.control.hw.setup(), self.caller, self.needs)?;
        self.control.leases.check(self.token)
    }

    /// As [`Self::still_holds`], and for `needs` too, which may show only in a file that the call
    /// names. A reload that takes one of them away undoes what the call has driven.
    pub fn demand(&self, needs: &[Requirement]) -> Result<(), Failure> {
        self.still_holds()?;
        policy::check_needs(&self.control.hw.setup(), self.caller, needs)?;
        if let Some(permission) = self.permission {
            let driven = Driven { resource: self.resource.clone(), permission };
            self.control.exercised.note(self.caller, &driven, needs);
        }
        Ok(())
    }
}
