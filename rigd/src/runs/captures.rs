//! The folder of the tests' slices of the timeline. Everything here blocks.
//!
//! `ID.part` is being written, or waits for its test's verdict. It then becomes `ID.mcap`, in
//! `failures/` if the attempt did not pass.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use rigd_api::runs::RunId;

/// A file takes whole blocks of the disk, and most slices are smaller than one.
const BLOCK_BYTES: u64 = 4096;

pub struct Captures {
    folder: PathBuf,
    /// Read from the disk by the first run, so that an idle daemon pays nothing.
    index: Mutex<Option<Index>>,
}

#[derive(Default)]
struct Index {
    /// In the order in which they go: by whether it is of a failure, then by age.
    kept: BTreeMap<(bool, u64), (String, u64)>,
    added: u64,
    bytes: u64,
}

impl Index {
    fn add(&mut self, id: String, is_failure: bool, length: u64) {
        let bytes = length.next_multiple_of(BLOCK_BYTES);
        (self.added, self.bytes) = (self.added + 1, self.bytes + bytes);
        self.kept.insert((is_failure, self.added), (id, bytes));
    }
}

fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path)
        .or_else(|it| if it.kind() == ErrorKind::NotFound { Ok(()) } else { Err(it) })
}

impl Captures {
    pub fn in_folder(folder: PathBuf) -> Arc<Self> {
        Arc::new(Self { folder, index: Mutex::default() })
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

    fn folder_of(&self, is_failure: bool) -> PathBuf {
        if is_failure { self.folder.join("failures") } else { self.folder.clone() }
    }

    fn path(&self, id: &str, is_failure: bool) -> PathBuf {
        self.folder_of(is_failure).join(format!("{id}.mcap"))
    }

    fn part(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.part"))
    }

    fn index(&self) -> MappedMutexGuard<'_, Index> {
        MutexGuard::map(self.index.lock(), |index| index.get_or_insert_with(|| self.scan()))
    }

    /// Deletes what a crash left unfinished. Other files are left alone.
    fn scan(&self) -> Index {
        let mut found = Vec::new();
        for is_failure in [false, true] {
            for entry in fs::read_dir(self.folder_of(is_failure)).into_iter().flatten().flatten() {
                let name = entry.file_name();
                let named = name.to_str().and_then(|name| name.split_once('.'));
                match (named.filter(|(id, _)| Self::is_id(id)), entry.metadata()) {
                    (Some((id, "mcap")), Ok(about)) => {
                        let age = (about.modified().ok(), Self::numbers_in(id));
                        found.push((age, id.to_owned(), is_failure, about.len()));
                    }
                    (Some((_, "part")), _) => drop(fs::remove_file(entry.path())),
                    _ => {}
                }
            }
        }
        found.sort();
        let mut index = Index::default();
        found.into_iter().for_each(|(_, id, is_failure, length)| index.add(id, is_failure, length));
        index
    }

    pub fn create(&self, id: &str) -> io::Result<File> {
        drop(self.index());
        File::create(self.part(id)).or_else(|_| {
            fs::create_dir_all(&self.folder)?;
            File::create(self.part(id))
        })
    }

    pub fn discard(&self, id: &str) {
        let _ = fs::remove_file(self.part(id));
    }

    /// Takes in what [`Self::create`] began, and deletes others until all are within `budget`.
    pub fn keep(&self, id: &str, is_failure: bool, budget: u64) -> io::Result<()> {
        let mut index = self.index();
        // Runs are numbered from 1 again when their database has been replaced.
        if let Some(stale) = self.find(id) {
            remove(&stale)?;
            let gone = index.kept.extract_if(.., |_, (other, _)| other == id);
            index.bytes -= gone.map(|(_, (_, bytes))| bytes).sum::<u64>();
        }
        let (part, path) = (self.part(id), self.path(id, is_failure));
        if is_failure {
            fs::create_dir_all(self.folder_of(true))?;
            File::open(&part)?.sync_data()?;
        }
        let length = fs::metadata(&part)?.len();
        fs::rename(part, path)?;
        index.add(id.to_owned(), is_failure, length);
        while index.bytes > budget
            && let Some(((is_failure, _), (id, bytes))) = index.kept.pop_first()
        {
            index.bytes -= bytes;
            remove(&self.path(&id, is_failure))?;
        }
        Ok(())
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
            store.keep(&id, is_failure, 3 * BLOCK_BYTES).unwrap();
        };
        let kept = |store: &Captures| {
            Vec::from_iter(
                (1..9).filter(|&it| store.find(&Captures::id_of(RunId(1), it)).is_some()),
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
        assert_eq!((kept(&store), store.index().bytes), (vec![5, 6, 7], 3 * BLOCK_BYTES));
    }
}
