//! The ids of jobs. A device's faults are jobs too, although the device keeps them itself.

use std::sync::atomic::{AtomicU64, Ordering};

use rigd_api::ops::JobId;

pub fn new_job_id() -> JobId {
    static LAST: AtomicU64 = AtomicU64::new(0);
    JobId(LAST.fetch_add(1, Ordering::Relaxed) + 1)
}
