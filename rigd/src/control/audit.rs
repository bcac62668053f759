//! The audit trail's entries for what rigd does of its own accord, and the latest failure.

use std::sync::Arc;

use parking_lot::Mutex;
use rigd_api::ops::LatestError;
use rigd_base::Failure;
use rigd_frames::{Name, Seq, WallTime};
use rigd_timeline::Notes;
use serde_json::Value;

use crate::hw::actions;

#[derive(Clone)]
pub struct AuditTrail {
    pub notes: Notes,
    pub last_error: ErrorSlot,
}

impl AuditTrail {
    /// Makes an entry. A failure also becomes the one that `last_error` shows.
    pub async fn report(
        &self,
        resource: &Name,
        action: &str,
        arguments: Value,
        failure: Option<&Failure>,
    ) {
        let cursor = actions::record_own(&self.notes, resource, action, arguments, failure).await;
        if let Some(failure) = failure {
            self.last_error.set(failure, None, cursor);
        }
    }
}

/// The failure that `last_error` shows.
#[derive(Clone, Default)]
pub struct ErrorSlot(Arc<Mutex<Option<LatestError>>>);

impl ErrorSlot {
    pub fn get(&self) -> Option<LatestError> {
        self.0.lock().clone()
    }

    /// `call` is the tool and the caller, if it was a call that failed.
    pub fn set(&self, failure: &Failure, call: Option<(String, String)>, cursor: Seq) {
        let (tool, caller) = call.unzip();
        *self.0.lock() = Some(LatestError {
            summary: failure.summary.clone(),
            error_type: Some(failure.error_type),
            likely_causes: failure.likely_causes.clone(),
            tool,
            caller,
            timestamp: Some(WallTime::now().as_secs_f64()),
            cursor: Some(cursor),
        });
    }
}
