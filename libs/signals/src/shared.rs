//! One parsed copy of a database, however many buses, suites and runs name its files.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, Weak};

use crate::database::Database;
use crate::load::{DbcFile, LoadError};
use crate::message::{Message, Signal};
use crate::warning::Warning;

/// The hashes of the contents of the base files, and of those that are laid over them.
type Key = [Vec<u64>; 2];

struct Parsed {
    /// The database goes with its last user.
    database: Weak<Database>,
    warnings: Vec<Warning>,
    /// What the warnings call the files.
    paths: Vec<PathBuf>,
}

/// Its keys are random, so nobody can make two files with one hash.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
static PARSED: Mutex<BTreeMap<Key, Parsed>> = Mutex::new(BTreeMap::new());

fn parsed() -> MutexGuard<'static, BTreeMap<Key, Parsed>> {
    let mut parsed = PARSED.lock().unwrap_or_else(PoisonError::into_inner);
    parsed.retain(|_, parsed| parsed.database.strong_count() > 0);
    parsed
}

impl Database {
    /// Lays `files` over `base`, unless a database of the same contents is in use already.
    pub fn shared(
        base: &[DbcFile],
        files: &[DbcFile],
    ) -> Result<(Arc<Self>, Vec<Warning>), LoadError> {
        let hash = |file: &DbcFile| HASHER.hash_one(&file.bytes);
        let key = [base, files].map(|layer| Vec::from_iter(layer.iter().map(hash)));
        let paths = Vec::from_iter(base.iter().chain(files).map(|file| file.path.clone()));
        if let Some(known) = parsed().get(&key)
            && let Some(database) = known.database.upgrade()
        {
            let renamed = |warning: &Warning| {
                let index = known.paths.iter().position(|path| *path == warning.path);
                Warning { path: paths[index.unwrap_or_default()].clone(), ..warning.clone() }
            };
            return Ok((database, known.warnings.iter().map(renamed).collect()));
        }
        let (database, warnings) = Self::of_layers(base, files)?;
        let database = Arc::new(database);
        let known =
            Parsed { database: Arc::downgrade(&database), warnings: warnings.clone(), paths };
        parsed().insert(key, known);
        Ok((database, warnings))
    }
}

impl Message {
    /// About how much memory it takes.
    pub fn bytes_in_memory(&self) -> usize {
        let of_signal = |signal: &Signal| {
            let choices = signal.choices.iter().map(|choice| size_of_val(choice) + choice.1.len());
            let texts = signal.name.len() + signal.unit.len() + signal.comment.len();
            size_of::<Signal>() + texts + choices.sum::<usize>()
        };
        size_of::<Self>() + self.name.len() + self.signals.iter().map(of_signal).sum::<usize>()
    }
}
