//! From files to a [`Database`]. The reader of a format only has to give its messages.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rigd_base::file;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::database::Database;
use crate::warning::{Warning, Warnings};
use crate::{dbc, limits};

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("cannot read the DBC {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} is larger than {} MiB, the limit for a DBC; is it the right file?", .0.display(), limits::FILE_BYTES >> 20)]
    TooLarge(PathBuf),
    #[error("{} has no usable message (BO_); is it a DBC file?{}", path.display(), aside(first))]
    NoMessages { path: PathBuf, first: Option<Warning> },
}

fn aside(first: &Option<Warning>) -> String {
    first.iter().map(|first| format!(" (line {}: {})", first.line, first.message)).collect()
}

/// The content of a DBC, not yet parsed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DbcFile {
    /// Warnings name the file by this path.
    pub path: PathBuf,
    pub bytes: Arc<[u8]>,
}

impl DbcFile {
    /// The name that stands for [`Self::j1939`] wherever a DBC is asked for.
    pub const J1939: &str = "j1939";
    const J1939_TEXT: &[u8] = b"BA_ \"ProtocolType\" \"J1939\";";

    /// The built-in file which says that all 29-bit messages of the other files are J1939. As a
    /// file, it goes wherever those go: to clients, into suites and into the history.
    pub fn j1939() -> Self {
        Self { path: Self::J1939.into(), bytes: Self::J1939_TEXT.into() }
    }

    pub fn read(path: &Path) -> Result<Self, LoadError> {
        if path.as_os_str() == Self::J1939 {
            return Ok(Self::j1939());
        }
        let path = path.to_owned();
        match file::read_bytes(&path, limits::FILE_BYTES) {
            Ok(bytes) => Ok(Self { path, bytes: bytes.into() }),
            Err(cause) if cause.kind() == io::ErrorKind::FileTooLarge => {
                Err(LoadError::TooLarge(path))
            }
            Err(cause) => Err(LoadError::Unreadable { path, cause }),
        }
    }
}

impl Database {
    pub fn load(paths: &[impl AsRef<Path>]) -> Result<(Self, Vec<Warning>), LoadError> {
        let files = paths.iter().map(|path| DbcFile::read(path.as_ref()));
        Self::of_files(&files.collect::<Result<Vec<_>, _>>()?)
    }

    /// Parses a DBC that is in memory. Warnings name it by `path`.
    pub fn parse(bytes: &[u8], path: &Path) -> Result<(Self, Vec<Warning>), LoadError> {
        Self::of_files(&[DbcFile { path: path.to_owned(), bytes: bytes.into() }])
    }

    /// Where two messages have one id, the later is used, and is in doubt.
    pub fn of_files(files: &[DbcFile]) -> Result<(Self, Vec<Warning>), LoadError> {
        Self::of_layers(&[], files)
    }

    /// A message of `files` is meant to take the place of the one with its id in `base`.
    pub(crate) fn of_layers(
        base: &[DbcFile],
        files: &[DbcFile],
    ) -> Result<(Self, Vec<Warning>), LoadError> {
        let mut database = Self::default();
        let mut is_j1939 = false;
        let mut all_warnings = Vec::new();
        let mut ids_by_name = FxHashMap::default();
        let mut ids_over_base = FxHashSet::default();
        for (index, DbcFile { path, bytes }) in base.iter().chain(files).enumerate() {
            if bytes.len() as u64 > limits::FILE_BYTES {
                return Err(LoadError::TooLarge(path.clone()));
            }
            if **bytes == *DbcFile::J1939_TEXT {
                is_j1939 = true;
                continue;
            }
            let mut warnings = Warnings::about(path);
            let messages = dbc::read(bytes, &mut warnings);
            if messages.is_empty() {
                let first = warnings.finish().into_iter().next();
                return Err(LoadError::NoMessages { path: path.clone(), first });
            }
            for (line, message) in messages {
                let (name, id) = (message.name.clone(), message.id);
                if let Some(other) = ids_by_name.insert(name.clone(), id)
                    && other != id
                {
                    warnings
                        .add(line, format!("{name} is also the name of id 0x{other}; rename one"));
                }
                let is_meant_to = index >= base.len() && ids_over_base.insert(id);
                if let Some(old) = database.insert(message, is_meant_to) {
                    let doubt =
                        format!("{name} replaces the earlier {}: both have id 0x{id}", old.name);
                    warnings.add(line, doubt);
                }
            }
            all_warnings.extend(warnings.finish());
        }
        if is_j1939 {
            database.take_for_j1939();
        }
        database.index_pgns();
        Ok((database, all_warnings))
    }
}
