//! The audit trail's entries for what rigd does of its own accord.

use rigd_base::Failure;
use rigd_frames::{Name, Seq};
use rigd_timeline::Notes;
use serde_json::Value;

use super::last_error::ErrorSlot;
use crate::hw::actions;

#[derive(Clone)]
pub struct AuditTrail {
    notes: Notes,
    last_error: ErrorSlot,
}

impl AuditTrail {
    pub const fn new(notes: Notes, last_error: ErrorSlot) -> Self {
        Self { notes, last_error }
    }

    /// The entry is made at once. The future gives its position, and need not be awaited.
    pub fn record(
        &self,
        resource: &Name,
        action: &str,
        arguments: Value,
        failure: Option<&Failure>,
    ) -> impl Future<Output = Seq> + use<> {
        actions::record_own(&self.notes, resource, action, arguments, failure)
    }

    /// As [`Self::record`], and a failure also becomes the one that `last_error` shows.
    pub async fn report(
        &self,
        resource: &Name,
        action: &str,
        arguments: Value,
        failure: Option<&Failure>,
    ) {
        let cursor = self.record(resource, action, arguments, failure).await;
        if let Some(failure) = failure {
            self.last_error.set(failure, None, cursor);
        }
    }
}
