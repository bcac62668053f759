//! Since when each bus and port has not been recorded. It is kept across restarts, so that one
//! which was left out of the rig file for a while has a gap for all of that time.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use rigd_frames::{MonoTime, Name};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Stored {
    first_start_us: i64,
    /// `None` while it is being recorded.
    closed_at_us: BTreeMap<Name, Option<i64>>,
}

pub struct Roster {
    path: PathBuf,
    stored: Stored,
}

impl Roster {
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

    pub fn close(&mut self, resource: &Name, time: MonoTime) {
        self.stored.closed_at_us.insert(resource.clone(), Some(time.as_micros()));
    }

    /// Returns since when `resource` had not been recorded.
    pub fn open(&mut self, resource: &Name) -> MonoTime {
        let closed = self.stored.closed_at_us.insert(resource.clone(), None).flatten();
        MonoTime::from_micros(closed.unwrap_or(self.stored.first_start_us))
    }

    pub fn save(&self) {
        let save = || {
            let mut file =
                tempfile::NamedTempFile::new_in(self.path.parent().unwrap_or(Path::new(".")))?;
            file.write_all(&serde_json::to_vec(&self.stored)?)?;
            file.as_file().sync_data()?;
            std::io::Result::Ok(file.persist(&self.path)?)
        };
        if let Err(error) = save() {
            log::warn!("cannot write {}: {error}", self.path.display());
        }
    }
}
