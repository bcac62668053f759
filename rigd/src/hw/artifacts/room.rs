//! Keeping the store within its budget.

use std::collections::HashMap;
use std::fs;
use std::time::SystemTime;

use rigd_api::ops::ArtifactId;
use rigd_base::values::Size;
use rigd_base::{ErrorType, Failure, limits};

use super::{Artifacts, NAME, PART, extensions, store_failed};

impl Artifacts {
    /// Evicts what has gone unused for longest, until `size` bytes of `coming` fit in `budget`.
    pub(super) fn make_room(
        &self,
        coming: ArtifactId,
        size: u64,
        budget: Size,
    ) -> Result<(), Failure> {
        let mut others = self.stored().map_err(store_failed)?;
        others.remove(&coming);
        let mut count = others.len() + 1;
        let mut total = size + others.values().map(|&(_, bytes)| bytes).sum::<u64>();
        let pins = self.pins.lock();
        others.retain(|id, _| pins.get(id).is_none_or(|pin| pin.strong_count() == 0));
        let pinned = total - size - others.values().map(|&(_, bytes)| bytes).sum::<u64>();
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
        let mut oldest_first = Vec::from_iter(others);
        oldest_first.sort_by_key(|&(_, (used, _))| used);
        for (id, (_, bytes)) in oldest_first {
            if total <= budget.0 && count <= limits::ARTIFACTS {
                break;
            }
            for extension in extensions().chain([PART, NAME]) {
                let _ = fs::remove_file(self.path(id, extension));
            }
            (total, count) = (total - bytes, count - 1);
        }
        Ok(())
    }

    /// The last use and the length of each file, whole or begun.
    fn stored(&self) -> std::io::Result<HashMap<ArtifactId, (SystemTime, u64)>> {
        let mut stored = HashMap::new();
        for entry in fs::read_dir(&self.folder)? {
            let entry = entry?;
            let name = entry.file_name();
            let Some((id, extension)) = name.to_str().and_then(|name| name.split_once('.')) else {
                continue;
            };
            if let (Ok(id), Ok(about), true) = (id.parse(), entry.metadata(), extension != NAME) {
                stored.insert(id, (about.modified()?, about.len()));
            }
        }
        Ok(stored)
    }
}
