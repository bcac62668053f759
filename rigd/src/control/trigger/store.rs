//! The folder of kept captures. Each is `ID.mcap`, and `ID.json` says what it is.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry as Slot;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use rigd_api::ops::{CaptureState, KeptCapture};
use rigd_base::values::Size;
use rigd_base::{ErrorType, Failure, limits};
use rigd_frames::{Name, Seq};
use rigd_logfiles::recording;

use crate::hw::off_thread;

/// What a capture costs beyond its bytes: its description, and the rest of its last block.
const OVERHEAD_BYTES: u64 = 8192;

pub struct Store {
    folder: PathBuf,
    /// By trigger, oldest first.
    captures: Mutex<BTreeMap<(Name, Seq), KeptCapture>>,
}

impl Store {
    /// Lists the captures, and closes those that a crash left open. Other files are left alone.
    pub fn open(folder: PathBuf) -> Self {
        let store = Self { folder, captures: Mutex::default() };
        for path in fs::read_dir(&store.folder).into_iter().flatten().flatten().map(|it| it.path())
        {
            if path.extension().is_none_or(|extension| extension != "json") {
                continue;
            }
            let capture = fs::read(&path).and_then(|json| Ok(serde_json::from_slice(&json)?));
            let adopted = capture.and_then(|capture: KeptCapture| {
                let id = Self::id_of(&capture.trigger, capture.seq);
                if capture.id != id || store.description(&id) != path {
                    return Err(io::Error::other("it was renamed"));
                }
                store.adopt(capture)
            });
            if let Err(error) = adopted {
                log::warn!("the capture that {} describes is left out: {error}", path.display());
            }
        }
        store
    }

    /// Takes in a capture that nobody is writing.
    fn adopt(&self, mut capture: KeptCapture) -> io::Result<()> {
        let path = self.path(&capture.id);
        if !path.is_file() {
            self.captures.lock().remove(&(capture.trigger.clone(), capture.seq));
            return self.remove(&capture);
        }
        if capture.state == CaptureState::Open {
            // On a full disk these fail, and the file still reads up to its last sound chunk.
            let _ = recording::repair(&path, None);
            (capture.state, capture.gaps) = (CaptureState::Cut, capture.gaps + 1);
            let _ = self.describe(&capture);
        }
        capture.bytes = fs::metadata(&path).map_or(capture.bytes, |file| file.len());
        self.note(&capture);
        Ok(())
    }

    /// It cannot be `.` or `..`, as a trigger's name can.
    pub fn id_of(trigger: &Name, seq: Seq) -> String {
        format!("{trigger}-{seq}")
    }

    pub fn path(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.mcap"))
    }

    fn description(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.json"))
    }

    pub fn is_empty(&self) -> bool {
        self.captures.lock().is_empty()
    }

    /// Newest first. Those that the bench's owner has deleted are forgotten.
    pub async fn list(self: &Arc<Self>) -> Vec<KeptCapture> {
        let store = Arc::clone(self);
        off_thread(move || {
            let mut all: Vec<KeptCapture> = store.captures.lock().values().cloned().collect();
            let deleted = |capture: &mut KeptCapture| {
                capture.state != CaptureState::Open
                    && store.path(&capture.id).try_exists().is_ok_and(|exists| !exists)
            };
            all.extract_if(.., deleted).for_each(|capture| drop(store.remove(&capture)));
            all.sort_by_key(|capture| std::cmp::Reverse(capture.seq));
            all
        })
        .await
    }

    /// The number of a trigger's captures, their bytes, and the id of the newest.
    pub fn usage(&self, trigger: &Name) -> (usize, u64, Option<String>) {
        let captures = self.captures.lock();
        let own = captures.values().filter(|capture| capture.trigger == *trigger);
        let latest = own.clone().next_back().map(|capture| capture.id.clone());
        (own.clone().count(), own.map(|capture| capture.bytes).sum(), latest)
    }

    pub(super) fn begin(
        self: &Arc<Self>,
        capture: KeptCapture,
        budget: u64,
    ) -> io::Result<(Entry, File)> {
        // At a reload, a trigger's old and new settings can both fire on one event.
        match self.captures.lock().entry((capture.trigger.clone(), capture.seq)) {
            Slot::Vacant(slot) => slot.insert(capture.clone()),
            Slot::Occupied(_) => return Err(ErrorKind::AlreadyExists.into()),
        };
        let mut entry = Entry { store: Arc::clone(self), capture, budget };
        fs::create_dir_all(&self.folder)?;
        // The description comes first, so that no crash leaves a file that no budget counts.
        self.describe(&entry.capture)?;
        let file = File::create(self.path(&entry.capture.id))?;
        File::open(&self.folder)?.sync_all()?;
        entry.grow_to(0)?;
        Ok((entry, file))
    }

    /// For a budget that may have been lowered.
    pub(super) async fn trim(
        self: &Arc<Self>,
        trigger: &Name,
        budget: Size,
    ) -> Result<(), Failure> {
        let (store, trigger) = (Arc::clone(self), trigger.clone());
        let trimmed = off_thread(move || store.shrink_to(&trigger, budget.0)).await;
        trimmed.map_err(|error| self.failure(&error))
    }

    /// Deletes the oldest captures of `trigger` until the rest are within its limits.
    fn shrink_to(&self, trigger: &Name, budget: u64) -> io::Result<()> {
        loop {
            let (count, bytes, _) = self.usage(trigger);
            if count <= limits::KEPT_CAPTURES && bytes + count as u64 * OVERHEAD_BYTES <= budget {
                return Ok(());
            }
            let closed =
                |it: &&KeptCapture| it.trigger == *trigger && it.state != CaptureState::Open;
            let Some(oldest) = self.captures.lock().values().find(closed).cloned() else {
                return Ok(());
            };
            self.remove(&oldest)?;
        }
    }

    fn remove(&self, capture: &KeptCapture) -> io::Result<()> {
        for path in [self.path(&capture.id), self.description(&capture.id)] {
            match fs::remove_file(path) {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
        self.captures.lock().remove(&(capture.trigger.clone(), capture.seq));
        Ok(())
    }

    fn note(&self, capture: &KeptCapture) {
        self.captures.lock().insert((capture.trigger.clone(), capture.seq), capture.clone());
    }

    fn describe(&self, capture: &KeptCapture) -> io::Result<()> {
        let mut new = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(&self.folder)?;
        new.write_all(&serde_json::to_vec_pretty(capture)?)?;
        new.as_file().sync_all()?;
        new.persist(self.description(&capture.id))?;
        Ok(())
    }

    pub(super) fn failure(&self, error: &io::Error) -> Failure {
        Failure::new(
            ErrorType::RecorderFailed,
            format!("cannot keep captures in {}: {error}", self.folder.display()),
            "check the disk's free space and the folder's permissions; the next firing tries again",
        )
    }
}

/// A capture that is being written. If it is dropped unclosed, it is kept as far as it got.
pub struct Entry {
    store: Arc<Store>,
    pub capture: KeptCapture,
    budget: u64,
}

impl Entry {
    /// Makes room by deleting older captures.
    pub fn grow_to(&mut self, bytes: u64) -> io::Result<()> {
        self.capture.bytes = bytes;
        self.store.note(&self.capture);
        self.store.shrink_to(&self.capture.trigger, self.budget)
    }

    pub fn close(&mut self, is_cut: bool) -> io::Result<()> {
        self.capture.state = if is_cut { CaptureState::Cut } else { CaptureState::Complete };
        self.capture.gaps += u64::from(is_cut);
        let described = self.store.describe(&self.capture);
        self.store.note(&self.capture);
        described
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        if self.capture.state == CaptureState::Open {
            let _ = self.store.adopt(self.capture.clone());
        }
    }
}
