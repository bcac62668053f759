//! How much one read returns.

use serde::Serialize;

pub const DEFAULT_ITEMS: usize = 200;
/// Claude Code puts a result of more than 50,000 characters into a file.
const DEFAULT_BYTES: usize = 40_000;

/// A read with no `limit` is also bounded in bytes, because agents' clients cut a long result.
pub struct Page {
    limit: usize,
    bytes_left: Option<usize>,
}

impl Page {
    pub fn new(limit: Option<usize>) -> Self {
        Self {
            limit: limit.unwrap_or(DEFAULT_ITEMS),
            bytes_left: limit.is_none().then_some(DEFAULT_BYTES),
        }
    }

    pub fn is_full(&self, items: usize) -> bool {
        items >= self.limit || self.bytes_left == Some(0)
    }

    /// Counts what `item` adds to the result. It is made only if bytes are counted.
    pub fn count<T: Serialize>(&mut self, item: impl FnOnce() -> T) {
        if let Some(left) = &mut self.bytes_left {
            *left =
                left.saturating_sub(serde_json::to_vec(&item()).map_or(0, |json| json.len()) + 1);
        }
    }
}
