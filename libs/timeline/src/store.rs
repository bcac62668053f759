//! A folder that is kept within a budget, by deleting its items in the order of their keys.
//!
//! The store only counts and deletes. Its owner names and writes the files, and tells it of them.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

/// Some files that are counted and deleted together.
pub trait Item {
    /// The item with the lowest key is the first to be deleted.
    type Key: Ord + Clone;

    fn key(&self) -> Self::Key;

    /// What it costs of the budget.
    fn bytes(&self) -> u64;

    /// The paths of its files within the folder, in the order of deletion. They need not all exist.
    fn files(&self) -> Vec<String>;
}

/// How much a store holds, or may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage {
    pub items: usize,
    pub bytes: u64,
}

impl Usage {
    /// Makes a budget that allows any number of items.
    pub const fn of_bytes(bytes: u64) -> Self {
        Self { items: usize::MAX, bytes }
    }
}

pub struct Store<I: Item> {
    folder: PathBuf,
    /// This is never held during disk work, so that a slow disk cannot hold up the status.
    index: Mutex<Index<I>>,
}

struct Index<I: Item> {
    items: BTreeMap<I::Key, I>,
    bytes: u64,
}

impl<I: Item> Index<I> {
    fn insert(&mut self, item: I) {
        self.remove(&item.key());
        self.bytes += item.bytes();
        self.items.insert(item.key(), item);
    }

    fn remove(&mut self, key: &I::Key) -> Option<I> {
        let item = self.items.remove(key)?;
        self.bytes -= item.bytes();
        Some(item)
    }
}

/// Lists the names in `folder`, with what is known of each. A folder that is missing is empty.
pub fn list_files(folder: &Path) -> impl Iterator<Item = (String, Metadata)> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.metadata().ok()?)))
}

impl<I: Item> Store<I> {
    /// The store starts empty, whatever is in the folder.
    pub const fn new(folder: PathBuf) -> Self {
        Self { folder, index: Mutex::new(Index { items: BTreeMap::new(), bytes: 0 }) }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn usage(&self) -> Usage {
        let index = self.index.lock();
        Usage { items: index.items.len(), bytes: index.bytes }
    }

    /// Every other use of the store waits while this is held.
    pub fn items(&self) -> MappedMutexGuard<'_, BTreeMap<I::Key, I>> {
        MutexGuard::map(self.index.lock(), |index| &mut index.items)
    }

    /// Counts `item`, in place of any that has its key.
    pub fn insert(&self, item: I) {
        self.index.lock().insert(item);
    }

    /// Counts `item` unless its key is taken, and returns whether it has.
    pub fn insert_new(&self, item: I) -> bool {
        let mut index = self.index.lock();
        let is_new = !index.items.contains_key(&item.key());
        if is_new {
            index.insert(item);
        }
        is_new
    }

    /// Stops counting an item, and leaves its files.
    pub fn forget(&self, key: &I::Key) {
        self.index.lock().remove(key);
    }

    /// Makes a file, and the folder if need be. The file's name outlasts a power cut.
    pub fn create(&self, path: &Path) -> io::Result<File> {
        if !self.folder.is_dir() {
            fs::create_dir_all(&self.folder)?;
            File::open(self.folder.join(".."))?.sync_all()?;
        }
        let file = File::create(path)?;
        File::open(&self.folder)?.sync_all()?;
        Ok(file)
    }

    /// An item that cannot be deleted is forgotten all the same, or it would stand in the way of
    /// every later one.
    pub fn delete(&self, item: &I) -> io::Result<()> {
        self.forget(&item.key());
        item.files().iter().try_for_each(|file| match fs::remove_file(self.folder.join(file)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        })
    }

    /// Deletes items until the rest are within `budget` or pinned. Returns the first failure.
    pub fn shrink_to(&self, budget: Usage, is_pinned: impl Fn(&I) -> bool) -> io::Result<()> {
        let mut outcome = Ok(());
        while let Some(item) = self.take_excess(budget, &is_pinned) {
            outcome = outcome.and(self.delete(&item));
        }
        outcome
    }

    fn take_excess(&self, budget: Usage, is_pinned: impl Fn(&I) -> bool) -> Option<I> {
        let mut index = self.index.lock();
        if index.bytes <= budget.bytes && index.items.len() <= budget.items {
            return None;
        }
        let first = index.items.values().find(|item| !is_pinned(item))?.key();
        index.remove(&first)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Numbered {
        number: u8,
        bytes: u64,
    }

    impl Item for Numbered {
        type Key = u8;

        fn key(&self) -> u8 {
            self.number
        }

        fn bytes(&self) -> u64 {
            self.bytes
        }

        fn files(&self) -> Vec<String> {
            vec![format!("{}.absent", self.number), self.number.to_string()]
        }
    }

    #[test]
    fn the_lowest_keys_go_first_unless_they_are_pinned() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(folder.path().join("store"));
        for number in 1..=5 {
            store.create(&store.folder().join(number.to_string())).unwrap();
            store.insert(Numbered { number, bytes: 1 });
            store.insert(Numbered { number, bytes: 10 });
        }
        assert!(!store.insert_new(Numbered { number: 5, bytes: 99 }));
        let kept_within = |budget| {
            store.shrink_to(budget, |item| item.number == 1).unwrap();
            let mut names = Vec::from_iter(list_files(store.folder()).map(|(name, _)| name));
            names.sort();
            names.concat()
        };
        assert_eq!(kept_within(Usage::of_bytes(50)), "12345");
        assert_eq!(kept_within(Usage::of_bytes(49)), "1345");
        assert_eq!(kept_within(Usage { items: 2, bytes: 50 }), "15");
        assert_eq!(kept_within(Usage::of_bytes(0)), "1");
        assert_eq!(store.usage(), Usage { items: 1, bytes: 10 });
    }
}
