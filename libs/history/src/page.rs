//! One page of a listing.

use rigd_base::limits;
use rigd_base::text::counted;
use rusqlite::{Row, Rows};
use serde::Serialize;

use crate::columns::DbResult;

/// The items of one result, which has a limit on their number and on their size.
pub struct Page<T> {
    pub items: Vec<T>,
    /// Whether an item was turned away.
    pub truncated: bool,
    limit: usize,
    bytes: usize,
}

impl<T: Serialize> Page<T> {
    pub const fn of(limit: usize) -> Self {
        Self { items: Vec::new(), truncated: false, limit, bytes: 0 }
    }

    /// Fills a page from the rows of a query. `item` gives a row's cursor with its item. The cursor
    /// of the last item is returned if there are more.
    pub(crate) fn read<Cursor>(
        mut self,
        mut rows: Rows<'_>,
        mut item: impl FnMut(&Row<'_>) -> DbResult<(Cursor, T)>,
    ) -> DbResult<(Self, Option<Cursor>)> {
        let mut last = None;
        while let Some(row) = rows.next()? {
            let (cursor, item) = item(row)?;
            if !self.take(item) {
                return Ok((self, last));
            }
            last = Some(cursor);
        }
        Ok((self, None))
    }

    /// Adds the item if there is room, and returns whether there was. The first always fits.
    pub fn take(&mut self, item: T) -> bool {
        self.bytes += serde_json::to_vec(&item).map_or(0, |json| json.len());
        let is_full = self.items.len() == self.limit || self.bytes > 2 * limits::RESULT_BYTES;
        self.truncated |= is_full && !self.items.is_empty();
        if !self.truncated {
            self.items.push(item);
        }
        !self.truncated
    }

    /// Says how many there are, such as `no runs`, or `20 runs; there are more: call again with cursor`.
    pub fn summary(&self, noun: &str) -> String {
        let count = counted(self.items.len(), noun);
        match (self.items.len(), self.truncated) {
            (0, _) => format!("no {noun}s"),
            (_, true) => format!("{count}; there are more: call again with `cursor`"),
            (_, false) => count,
        }
    }
}
