//! Since when each bus and port has not been recorded. It is kept across restarts, so that one
//! which was left out of the rig file for a while has a gap for all of that time.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rigd_base::file::write_atomically;
use rigd_frames::{MonoTime, Name};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Stored {
    first_start_us: i64,
    /// A resource's time is `None` while it is being recorded.
    closed_at_us: BTreeMap<Name, Option<i64>>,
}

pub struct Downtimes {
    path: PathBuf,
    stored: Stored,
}

impl Downtimes {
    /// Whatever the last daemon was recording has not been recorded since `down_since`.
    pub fn load(path: PathBuf, down_since: MonoTime) -> Self {
        let down_since = down_since.as_micros();
        let stored =
            std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let mut stored =
            stored.unwrap_or(Stored { first_start_us: down_since, closed_at_us: BTreeMap::new() });
        for closed in stored.closed_at_us.values_mut() {
            closed.get_or_insert(down_since);
        }
        Self { path, stored }
    }

    pub fn begin(&mut self, resource: &Name, time: MonoTime) {
        self.stored.closed_at_us.insert(resource.clone(), Some(time.as_micros()));
    }

    /// Returns since when `resource` had not been recorded.
    pub fn end(&mut self, resource: &Name) -> MonoTime {
        let closed = self.stored.closed_at_us.insert(resource.clone(), None).flatten();
        MonoTime::from_micros(closed.unwrap_or(self.stored.first_start_us))
    }

    pub fn save(&self) {
        let json = serde_json::to_vec(&self.stored).expect("it has only string keys");
        if let Err(error) = write_atomically(&self.path, &json) {
            log::warn!("cannot write {}: {error}", self.path.display());
        }
    }
}
