//! The latest failure, which `last_error` shows.

use std::sync::Arc;

use parking_lot::Mutex;
use rigd_api::ops::LatestError;
use rigd_base::Failure;
use rigd_frames::{Seq, WallTime};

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
