//! Keeping the database within its size.

use rigd_base::{ErrorType, Failure};
use rusqlite::Connection;

use super::events;
use crate::columns::DbResult;
use crate::queries;

/// Rows are deleted in this order, so that one long soak costs its own traces before it costs recent runs.
const DELETIONS: &[&str] = &[
    "DELETE FROM runs WHERE id = (SELECT id FROM runs WHERE status NOT IN ('queued', 'running')
     AND id <= (SELECT max(id) - 100 FROM runs) ORDER BY id LIMIT 1)",
    "DELETE FROM details WHERE result IN
     (SELECT result FROM details WHERE is_clean_pass = 1 ORDER BY result LIMIT 16)",
    "DELETE FROM details WHERE result IN (SELECT result FROM details ORDER BY result LIMIT 4)",
    "DELETE FROM runs WHERE id =
     (SELECT id FROM runs WHERE status NOT IN ('queued', 'running') ORDER BY id LIMIT 1)",
    "DELETE FROM suites WHERE NOT pinned",
    "DELETE FROM project_files WHERE NOT pinned",
    "DELETE FROM events WHERE id = (SELECT id FROM events ORDER BY is_resolved DESC, id LIMIT 1)",
];

/// A full database keeps one event for this many of its bytes. That is about an eighth of its size.
const BYTES_PER_EVENT: u64 = 4096;

const UNUSED_FILES: &str =
    "DELETE FROM files WHERE sha256 NOT IN (SELECT sha256 FROM project_files)
     AND NOT EXISTS (SELECT 1 FROM run_files WHERE run_files.sha256 = files.sha256)";

/// Deletes until the database is no larger than `max_bytes`. SQLite reuses the freed pages.
pub fn make_room(db: &Connection, max_bytes: u64) -> DbResult<()> {
    if used_bytes(db)? > max_bytes {
        events::keep_at_most(db, max_bytes / BYTES_PER_EVENT)?;
    }
    let mut deletions = DELETIONS.iter().peekable();
    while used_bytes(db)? > max_bytes {
        let Some(deletion) = deletions.peek() else {
            let summary = format!(
                "the history is at its limit of {max_bytes} bytes, and nothing more can go"
            );
            let remedy =
                "raise `max_database` under [history] in the rig file, or repeat a run less often";
            return Err(Failure::new(ErrorType::HistoryFailed, summary, remedy).into());
        };
        if queries::change(db, deletion, [])? == 0 {
            deletions.next();
        }
        queries::change(db, UNUSED_FILES, [])?;
    }
    Ok(())
}

fn used_bytes(db: &Connection) -> DbResult<u64> {
    let pragma = |name| db.pragma_query_value(None, name, |row| row.get::<_, u32>(0));
    let pages = pragma("page_count")?.saturating_sub(pragma("freelist_count")?);
    Ok(u64::from(pages) * u64::from(pragma("page_size")?))
}
