//! The folder of kept captures. Each is `ID.mcap`, and `ID.json` says what it is.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use rigd_api::ops::{CaptureState, KeptCapture};
use rigd_base::file::write_atomically;
use rigd_base::values::Size;
use rigd_base::{ErrorType, Failure, limits};
use rigd_frames::{Name, Seq};
use rigd_logfiles::recording;
use rigd_timeline::Disk;
use rigd_timeline::store::{self, Item, Usage};
use tokio::sync::Semaphore;

/// What a capture costs beyond its bytes: its description, and the rest of its last block.
const OVERHEAD_BYTES: u64 = 8192;
static LISTINGS: Semaphore = Semaphore::const_new(2);

pub struct Store {
    folder: PathBuf,
    disk: Arc<Disk>,
    /// The triggers share the folder, and each has a budget of its own.
    by_trigger: Mutex<BTreeMap<Name, Arc<store::Store<Kept>>>>,
}

struct Kept(KeptCapture);

impl Item for Kept {
    type Key = Seq;

    fn key(&self) -> Seq {
        self.0.seq
    }

    fn bytes(&self) -> u64 {
        self.0.bytes + OVERHEAD_BYTES
    }

    fn files(&self) -> Vec<String> {
        vec![format!("{}.mcap", self.0.id), format!("{}.json", self.0.id)]
    }
}

impl Store {
    /// Lists the captures, and closes those that a crash left open. Other files are left alone.
    pub fn open(folder: PathBuf, disk: Arc<Disk>) -> Self {
        let store = Self { folder, disk, by_trigger: Mutex::default() };
        for (name, _) in
            store::list_files(&store.folder).filter(|(name, _)| name.ends_with(".json"))
        {
            let path = store.folder.join(name);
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

    fn of(&self, trigger: &Name) -> Arc<store::Store<Kept>> {
        let new = || Arc::new(store::Store::new(self.folder.clone()));
        Arc::clone(self.by_trigger.lock().entry(trigger.clone()).or_insert_with(new))
    }

    /// Takes in a capture that nobody is writing.
    fn adopt(&self, mut capture: KeptCapture) -> io::Result<()> {
        let path = self.path(&capture.id);
        if !path.is_file() {
            return self.delete(capture);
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

    /// An id cannot be `.` or `..`, as a trigger's name can.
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
        self.by_trigger.lock().values().all(|captures| captures.usage().items == 0)
    }

    /// Lists the captures, newest first. Those that the bench's owner has deleted are forgotten.
    pub async fn list(self: &Arc<Self>) -> Result<Vec<KeptCapture>, Failure> {
        let store = Arc::clone(self);
        self.disk
            .run(&LISTINGS, move || {
                let mut all = Vec::new();
                for captures in store.by_trigger.lock().values() {
                    all.extend(captures.items().values().map(|Kept(capture)| capture.clone()));
                }
                let deleted = |capture: &mut KeptCapture| {
                    capture.state != CaptureState::Open
                        && store.path(&capture.id).try_exists().is_ok_and(|exists| !exists)
                };
                all.extract_if(.., deleted).for_each(|capture| drop(store.delete(capture)));
                all.sort_by_key(|capture| std::cmp::Reverse(capture.seq));
                Ok(all)
            })
            .await
    }

    /// Returns the number of a trigger's captures, their bytes, and the id of the newest.
    pub fn usage(&self, trigger: &Name) -> (usize, u64, Option<String>) {
        let captures = self.of(trigger);
        let items = captures.items();
        let latest = items.values().next_back().map(|Kept(capture)| capture.id.clone());
        (items.len(), items.values().map(|Kept(capture)| capture.bytes).sum(), latest)
    }

    pub(super) fn begin(
        self: &Arc<Self>,
        capture: KeptCapture,
        budget: u64,
    ) -> io::Result<(Entry, File)> {
        // At a reload, a trigger's old and new settings can both fire on one event.
        let captures = self.of(&capture.trigger);
        if !captures.insert_new(Kept(capture.clone())) {
            return Err(ErrorKind::AlreadyExists.into());
        }
        let mut entry = Entry { store: Arc::clone(self), capture, budget };
        fs::create_dir_all(&self.folder)?;
        // The description comes first, so that no crash leaves a file that no budget counts.
        self.describe(&entry.capture)?;
        let file = captures.create(&self.path(&entry.capture.id))?;
        entry.grow_to(0)?;
        Ok((entry, file))
    }

    /// Applies a budget that may have been lowered.
    pub(super) async fn trim(
        self: &Arc<Self>,
        trigger: &Name,
        budget: Size,
    ) -> Result<(), Failure> {
        let (store, trigger) = (Arc::clone(self), trigger.clone());
        let trimmed = self.disk.run_patiently(move || store.shrink_to(&trigger, budget.0)).await;
        trimmed.map_err(|error| self.failure(&error))
    }

    /// Deletes the oldest captures of `trigger` until the rest are within its limits.
    fn shrink_to(&self, trigger: &Name, budget: u64) -> io::Result<()> {
        let budget = Usage { items: limits::KEPT_CAPTURES, bytes: budget };
        self.of(trigger).shrink_to(budget, |Kept(capture)| capture.state == CaptureState::Open)
    }

    fn delete(&self, capture: KeptCapture) -> io::Result<()> {
        self.of(&capture.trigger).delete(&Kept(capture))
    }

    fn note(&self, capture: &KeptCapture) {
        self.of(&capture.trigger).insert(Kept(capture.clone()));
    }

    fn describe(&self, capture: &KeptCapture) -> io::Result<()> {
        write_atomically(&self.description(&capture.id), &serde_json::to_vec_pretty(capture)?)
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
    pub store: Arc<Store>,
    pub capture: KeptCapture,
    pub budget: u64,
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
