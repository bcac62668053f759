//! Since when each bus and port has not been recorded. It is kept across restarts, so that one
//! which was left out of the rig file for a while has a gap for all of that time.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use rigd_base::file::write_atomically;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{MonoTime, Name};
use rigd_timeline::Disk;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Stored {
    first_start_us: i64,
    /// A resource's time is `None` while it is being recorded.
    closed_at_us: BTreeMap<Name, Option<i64>>,
}

pub struct Downtimes {
    file: Arc<RosterFile>,
    stored: Stored,
}

struct RosterFile {
    path: PathBuf,
    disk: Arc<Disk>,
    /// The latest contents, until they are written.
    unsaved: Mutex<Option<Vec<u8>>>,
    /// This is held during a write, so that earlier contents cannot overtake later ones.
    turn: Mutex<()>,
}

impl RosterFile {
    fn write(&self) {
        let _turn = self.turn.lock();
        let Some(json) = self.unsaved.lock().take() else { return };
        if let Err(error) = write_atomically(&self.path, &json) {
            let what = format!("cannot write {}: {error}", self.path.display());
            let remedy = "check the disk's free space and the folder's permissions";
            self.disk.report(&Failure::new(ErrorType::RecorderFailed, what, remedy));
        }
    }
}

impl Downtimes {
    /// Whatever the last daemon was recording has not been recorded since `down_since`.
    pub fn load(path: PathBuf, disk: Arc<Disk>, down_since: MonoTime) -> Self {
        let down_since = down_since.as_micros();
        let stored =
            std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let mut stored =
            stored.unwrap_or(Stored { first_start_us: down_since, closed_at_us: BTreeMap::new() });
        for closed in stored.closed_at_us.values_mut() {
            closed.get_or_insert(down_since);
        }
        let file = RosterFile { path, disk, unsaved: Mutex::default(), turn: Mutex::default() };
        Self { file: Arc::new(file), stored }
    }

    pub fn begin(&mut self, resource: &Name, time: MonoTime) {
        self.stored.closed_at_us.insert(resource.clone(), Some(time.as_micros()));
    }

    /// Returns since when `resource` had not been recorded.
    pub fn end(&mut self, resource: &Name) -> MonoTime {
        let closed = self.stored.closed_at_us.insert(resource.clone(), None).flatten();
        MonoTime::from_micros(closed.unwrap_or(self.stored.first_start_us))
    }

    /// This does not wait for the disk.
    pub fn save(&self) {
        let json = serde_json::to_vec(&self.stored).expect("it has only string keys");
        if self.file.unsaved.lock().replace(json).is_none() {
            let file = Arc::clone(&self.file);
            Disk::in_background(move || file.write());
        }
    }

    /// Waits until what was saved is on disk.
    pub fn flush(&self) {
        self.file.write();
    }
}
