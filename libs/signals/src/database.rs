//! The messages of one or more DBC files, and finding the one that describes a frame.

use std::collections::hash_map::Entry;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rigd_frames::{CanFrame, CanId, FrameFormat};
use rustc_hash::FxHashMap;

use crate::{Message, dbc, limits};

/// Something in a DBC that was skipped, or read in a way that its author may not have meant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub path: PathBuf,
    /// Counted from 1.
    pub line: usize,
    pub message: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: line {}: {}", self.path.display(), self.line, self.message)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("cannot read the DBC {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} is larger than {} MiB, the limit for a DBC; is it the right file?", .0.display(), limits::FILE_BYTES >> 20)]
    TooLarge(PathBuf),
    #[error(fmt = explain_no_messages)]
    NoMessages { path: PathBuf, first: Option<Warning> },
}

fn explain_no_messages(
    path: &Path,
    first: &Option<Warning>,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    write!(f, "{} has no usable message (BO_); is it a DBC file?", path.display())?;
    first.iter().try_for_each(|first| write!(f, " (line {}: {})", first.line, first.message))
}

/// The content of a DBC, not yet understood.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DbcFile {
    /// What warnings call it.
    pub path: PathBuf,
    pub bytes: Arc<[u8]>,
}

impl DbcFile {
    pub fn read(path: &Path) -> Result<Self, LoadError> {
        Ok(Self { path: path.to_owned(), bytes: read(path)?.into() })
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Database {
    messages: Vec<Message>,
    by_id: FxHashMap<CanId, usize>,
    /// J1939 messages, under each of their [`j1939_keys`].
    by_pgn: [FxHashMap<u32, usize>; 3],
}

impl Database {
    /// Where two messages have one id, the later is used.
    pub fn load(paths: &[impl AsRef<Path>]) -> Result<(Self, Vec<Warning>), LoadError> {
        Self::of(paths.iter().map(|path| Ok((path.as_ref(), read(path.as_ref())?))))
    }

    /// A DBC that is in memory. `path` is what warnings call it.
    pub fn parse(bytes: &[u8], path: &Path) -> Result<(Self, Vec<Warning>), LoadError> {
        Self::of([Ok((path, bytes))])
    }

    pub fn of_files(files: &[DbcFile]) -> Result<(Self, Vec<Warning>), LoadError> {
        Self::of(files.iter().map(|file| Ok((&*file.path, &file.bytes))))
    }

    fn of<'a>(
        files: impl IntoIterator<Item = Result<(&'a Path, impl AsRef<[u8]>), LoadError>>,
    ) -> Result<(Self, Vec<Warning>), LoadError> {
        let (mut database, mut all_warnings) = (Self::default(), Vec::new());
        let mut ids_by_name = FxHashMap::default();
        for file in files {
            let (path, bytes) = file?;
            if bytes.as_ref().len() as u64 > limits::FILE_BYTES {
                return Err(LoadError::TooLarge(path.to_owned()));
            }
            let mut warnings = dbc::Warnings::about(path);
            let messages = dbc::read(bytes.as_ref(), &mut warnings);
            if messages.is_empty() {
                let first = warnings.finish().into_iter().next();
                return Err(LoadError::NoMessages { path: path.to_owned(), first });
            }
            for (line, message) in messages {
                let Message { name, id, .. } = &message;
                if let Some(other) =
                    ids_by_name.insert(name.clone(), *id).filter(|other| other != id)
                {
                    warnings
                        .add(line, format!("{name} is also the name of id 0x{other}; rename one"));
                }
                if let Some(replaced) = database.insert(message) {
                    warnings.add(line, replaced);
                }
            }
            all_warnings.extend(warnings.finish());
        }
        for (index, message) in database.messages.iter().enumerate().filter(|(_, it)| it.j1939) {
            for (map, key) in database.by_pgn.iter_mut().zip(j1939_keys(message.id)) {
                map.entry(key).or_insert(index);
            }
        }
        Ok((database, all_warnings))
    }

    /// Says so if `message` takes the place of a different one.
    fn insert(&mut self, message: Message) -> Option<String> {
        match self.by_id.entry(message.id) {
            Entry::Vacant(vacant) => {
                vacant.insert(self.messages.len());
                self.messages.push(message);
                None
            }
            Entry::Occupied(occupied) => {
                let slot = &mut self.messages[*occupied.get()];
                let old = std::mem::replace(slot, message);
                (old != *slot).then(|| {
                    format!(
                        "{} replaces the earlier {}: both have id 0x{}",
                        slot.name, old.name, old.id
                    )
                })
            }
        }
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// The message with the frame's id and width, or else the J1939 message with its PGN.
    #[inline]
    pub fn index_of(&self, frame: &CanFrame) -> Option<usize> {
        if matches!(frame.format(), FrameFormat::Remote | FrameFormat::Error) {
            return None;
        }
        let id = frame.id();
        let by_pgn = || {
            let mut levels = self.by_pgn.iter().zip(j1939_keys(id));
            id.is_extended().then(|| levels.find_map(|(map, key)| map.get(&key)))?
        };
        self.by_id.get(&id).or_else(by_pgn).copied()
    }

    pub fn message_of(&self, frame: &CanFrame) -> Option<&Message> {
        self.index_of(frame).map(|index| &self.messages[index])
    }
}

/// From the closest match to the loosest: all but the priority, the PGN and source, the PGN.
fn j1939_keys(id: CanId) -> [u32; 3] {
    let number = id.number();
    // Below PDU format 240 the next byte is a destination, and no part of the PGN.
    let pgn_mask = if (number >> 16) as u8 >= 240 { 0x03ff_ff00 } else { 0x03ff_0000 };
    [0x03ff_ffff, pgn_mask | 0xff, pgn_mask].map(|mask| number & mask)
}

fn read(path: &Path) -> Result<Vec<u8>, LoadError> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| LoadError::Unreadable { path: path.to_owned(), cause })?;
    Ok(bytes)
}
