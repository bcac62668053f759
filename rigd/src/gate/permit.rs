//! The proof that a call may drive.

use std::sync::Arc;

use rigd_api::ops::{LeaseToken, Request};
use rigd_base::Failure;
use rigd_frames::{Name, Seq};

use super::policy;
use crate::control::Control;
use crate::control::lease::Interruption;

/// What a call needs in order to drive. Only the gate can make one.
pub struct Permit<'a> {
    pub control: &'a Arc<Control>,
    /// The resource that the call acts on, even if it does not name it.
    pub resource: &'a Name,
    /// The position of the call's audit entry.
    pub cursor: Seq,
    pub interruption: Interruption,
    pub(super) request: &'a Request,
    pub(super) token: Option<&'a LeaseToken>,
}

impl Permit<'_> {
    /// A handler asks this before each write, because the rig file or the lease may have changed
    /// while the call waited.
    pub fn still_holds(&self) -> Result<(), Failure> {
        self.interruption.check()?;
        policy::check_request(&self.control.hw.setup(), self.request, self.resource)?;
        self.control.leases.check(self.token)
    }
}
