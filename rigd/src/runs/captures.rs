//! The folder of the tests' slices of the timeline. Everything here blocks.
//!
//! `ID.part` is being written, or waits for its test's verdict. It then becomes `ID.mcap`, in
//! `failures/` if the attempt did not pass. A core dump is `ID.core`, and goes when its slice does.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use rigd_api::runs::RunId;
use rigd_base::file::write_atomically;
use rigd_base::{ErrorType, Failure};
use rigd_timeline::store::{Item, Store, Usage, list_files};

/// A file takes whole blocks of the disk, and most slices are smaller than one.
const BLOCK_BYTES: u64 = 4096;
const FAILURES: &str = "failures";

pub struct Captures {
    folder: PathBuf,
    /// The first run reads this from the disk, so that an idle daemon pays nothing.
    store: OnceLock<Store<Slice>>,
    added: AtomicU64,
}

struct Slice {
    id: String,
    is_failure: bool,
    /// A later slice has a higher number.
    number: u64,
    length: u64,
}

impl Item for Slice {
    /// The oldest slices go first, and those of failures go last.
    type Key = (bool, u64);

    fn key(&self) -> Self::Key {
        (self.is_failure, self.number)
    }

    fn bytes(&self) -> u64 {
        self.length.next_multiple_of(BLOCK_BYTES)
    }

    fn files(&self) -> Vec<String> {
        vec![file_name(&self.id, self.is_failure), core_dump_name(&self.id)]
    }
}

fn file_name(id: &str, is_failure: bool) -> String {
    if is_failure { format!("{FAILURES}/{id}.mcap") } else { format!("{id}.mcap") }
}

fn core_dump_name(id: &str) -> String {
    format!("{id}.core")
}

pub fn not_kept(id: &str, error: &io::Error) -> Failure {
    let summary = format!("cannot keep the capture {id}: {error}");
    let remedy =
        "check the disk's free space and the folder's permissions; the test's verdict stands";
    Failure::new(ErrorType::RecorderFailed, summary, remedy)
}

impl Captures {
    pub fn in_folder(folder: PathBuf) -> Arc<Self> {
        Arc::new(Self { folder, store: OnceLock::new(), added: AtomicU64::new(0) })
    }

    /// `attempt` counts through the whole run. A trigger's capture always has a `-` in its id.
    pub fn id_of(run: RunId, attempt: u64) -> String {
        format!("run{run}_{attempt}")
    }

    /// Only what passes this becomes a path.
    pub fn is_id(typed: &str) -> bool {
        Self::numbers_in(typed).is_some()
    }

    fn numbers_in(id: &str) -> Option<(u32, u64)> {
        let (run, attempt) = id.strip_prefix("run")?.split_once('_')?;
        Some((run.parse().ok()?, attempt.parse().ok()?))
    }

    /// The MCAP file of a capture, if it is still kept.
    pub fn find(&self, id: &str) -> Option<PathBuf> {
        let places = [true, false].map(|is_failure| self.path(id, is_failure));
        places.into_iter().find(|path| Self::is_id(id) && path.is_file())
    }

    fn path(&self, id: &str, is_failure: bool) -> PathBuf {
        self.folder.join(file_name(id, is_failure))
    }

    fn part(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.part"))
    }

    fn core_dump_path(&self, id: &str) -> PathBuf {
        self.folder.join(core_dump_name(id))
    }

    pub fn add_core_dump(&self, id: &str, bytes: &[u8]) -> io::Result<()> {
        write_atomically(&self.core_dump_path(id), bytes)
    }

    pub fn core_dump(&self, id: &str) -> io::Result<Vec<u8>> {
        self.find(id).ok_or(io::ErrorKind::NotFound)?;
        fs::read(self.core_dump_path(id))
    }

    fn store(&self) -> &Store<Slice> {
        self.store.get_or_init(|| self.scan())
    }

    fn next_slice(&self, id: &str, is_failure: bool, length: u64) -> Slice {
        let number = self.added.fetch_add(1, Ordering::Relaxed);
        let dump = fs::metadata(self.core_dump_path(id)).map_or(0, |about| about.len());
        Slice { id: id.to_owned(), is_failure, number, length: length + dump }
    }

    /// Deletes what a crash left unfinished. Other files are left alone.
    fn scan(&self) -> Store<Slice> {
        let mut found = Vec::new();
        for (is_failure, folder) in [(false, &self.folder), (true, &self.folder.join(FAILURES))] {
            for (name, about) in list_files(folder) {
                match name.split_once('.').filter(|(id, _)| Self::is_id(id)) {
                    Some((id, "mcap")) => {
                        let age = (about.modified().ok(), Self::numbers_in(id));
                        found.push((age, id.to_owned(), is_failure, about.len()));
                    }
                    Some((_, "part")) => drop(fs::remove_file(folder.join(&name))),
                    Some((id, "core")) if self.find(id).is_none() => self.discard(id),
                    _ => {}
                }
            }
        }
        found.sort();
        let store = Store::new(self.folder.clone());
        for (_, id, is_failure, length) in found {
            store.insert(self.next_slice(&id, is_failure, length));
        }
        store
    }

    pub fn create(&self, id: &str) -> io::Result<File> {
        // The scan comes first, or it would take this file for one that a crash has left.
        self.store();
        // Runs are numbered from 1 again when their database has been replaced.
        let _ = fs::remove_file(self.core_dump_path(id));
        File::create(self.part(id)).or_else(|_| {
            fs::create_dir_all(&self.folder)?;
            File::create(self.part(id))
        })
    }

    pub fn discard(&self, id: &str) {
        let _ = fs::remove_file(self.part(id));
        let _ = fs::remove_file(self.core_dump_path(id));
    }

    /// Takes in what [`Self::create`] began, and deletes others until all are within `budget`. With
    /// `sync`, it outlasts a loss of power.
    pub fn keep(&self, id: &str, is_failure: bool, sync: bool, budget: u64) -> io::Result<()> {
        let store = self.store();
        // The cases of one test share its capture, and the first of them has had it kept.
        if !self.part(id).exists() && self.find(id).is_some() {
            return Ok(());
        }
        // Runs are numbered from 1 again when their database has been replaced.
        if let Some(stale) = self.find(id) {
            fs::remove_file(stale)?;
            let counted = store.items().values().find(|slice| slice.id == id).map(Slice::key);
            counted.iter().for_each(|key| store.forget(key));
        }
        let (part, path) = (self.part(id), self.path(id, is_failure));
        if is_failure {
            fs::create_dir_all(self.folder.join(FAILURES))?;
        }
        if sync {
            File::open(&part)?.sync_data()?;
        }
        let length = fs::metadata(&part)?.len();
        fs::rename(part, &path)?;
        if let Some(folder) = path.parent().filter(|_| sync) {
            File::open(folder)?.sync_all()?;
        }
        store.insert(self.next_slice(id, is_failure, length));
        store.shrink_to(Usage::of_bytes(budget), |_| false)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn the_oldest_go_first_and_those_of_failures_last_also_after_a_restart() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Captures::in_folder(folder.path().join("captures"));
        let add = |store: &Captures, number, is_failure| {
            let id = Captures::id_of(RunId(1), number);
            store.create(&id).unwrap().write_all(b"x").unwrap();
            store.keep(&id, is_failure, true, 3 * BLOCK_BYTES).unwrap();
        };
        let kept = |store: &Captures| {
            Vec::from_iter(
                (1..9).filter(|&number| store.find(&Captures::id_of(RunId(1), number)).is_some()),
            )
        };
        let store = open();
        (1..=4).for_each(|number| add(&store, number, number == 1));
        assert_eq!(kept(&store), [1, 3, 4]);
        store.create("run1_8").unwrap();

        let store = open();
        (5..=6).for_each(|number| add(&store, number, true));
        assert_eq!(kept(&store), [1, 5, 6]);
        assert!(!store.part("run1_8").exists());
        add(&store, 7, true);
        assert_eq!(kept(&store), [5, 6, 7]);
        add(&store, 7, false);
        assert_eq!((kept(&store), store.store().usage().bytes), (vec![5, 6, 7], 3 * BLOCK_BYTES));
    }
}
