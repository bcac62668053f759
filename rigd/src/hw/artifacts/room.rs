//! Keeping the store within its budget.

use std::collections::HashMap;
use std::time::SystemTime;

use rigd_api::ops::ArtifactId;
use rigd_base::values::Size;
use rigd_base::{ErrorType, Failure, limits};
use rigd_timeline::store::{Item, Store, Usage, list_files};

use super::{Artifacts, NAME, PART, extensions};

/// An artifact on disk, whole or begun.
struct Entry {
    id: ArtifactId,
    last_used: SystemTime,
    bytes: u64,
}

impl Item for Entry {
    type Key = (SystemTime, [u8; 32]);

    fn key(&self) -> Self::Key {
        (self.last_used, self.id.0)
    }

    fn bytes(&self) -> u64 {
        self.bytes
    }

    fn files(&self) -> Vec<String> {
        extensions().chain([PART, NAME]).map(|ending| format!("{}.{ending}", self.id)).collect()
    }
}

impl Artifacts {
    /// Evicts what has gone unused for longest, until `size` bytes of `coming` fit in `budget`.
    pub(super) fn make_room(
        &self,
        coming: ArtifactId,
        size: u64,
        budget: Size,
    ) -> Result<(), Failure> {
        let mut others = self.entries();
        others.remove(&coming);
        let pins = self.pins.lock();
        let is_pinned =
            |entry: &Entry| pins.get(&entry.id).is_some_and(|pin| pin.strong_count() > 0);
        let pinned: u64 = others.values().filter(|entry| is_pinned(entry)).map(Entry::bytes).sum();
        if pinned + size > budget.0 {
            return Err(Failure::new(
                ErrorType::ArtifactTooLarge,
                format!(
                    "the store of {budget} has no room for {} beside the {} that is in use",
                    Size(size),
                    Size(pinned)
                ),
                "the bench's owner can raise `max_total` under [artifacts]",
            ));
        }
        let store = Store::new(self.folder.clone());
        others.into_values().for_each(|entry| store.insert(entry));
        let left = Usage { items: limits::ARTIFACTS - 1, bytes: budget.0 - size };
        // A file that cannot be deleted is no reason to refuse another.
        let _ = store.shrink_to(left, is_pinned);
        Ok(())
    }

    fn entries(&self) -> HashMap<ArtifactId, Entry> {
        let entries = list_files(&self.folder).filter_map(|(name, about)| {
            let (id, _) = name.split_once('.').filter(|&(_, extension)| extension != NAME)?;
            let id = id.parse().ok()?;
            Some((id, Entry { id, last_used: about.modified().ok()?, bytes: about.len() }))
        });
        entries.collect()
    }
}
