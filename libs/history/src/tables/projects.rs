//! The table of projects.

use rigd_api::runs::DEFAULT_PROJECT;
use rigd_base::suggest;
use rusqlite::Connection;

use crate::columns::{DbResult, not_found};
use crate::queries;

/// Makes the project unless it exists, and returns whether it had to.
pub fn ensure(db: &Connection, key: &str) -> DbResult<bool> {
    Ok(queries::change(db, "INSERT OR IGNORE INTO projects (key) VALUES (?)", [key])? > 0)
}

/// A misspelt project must not look like one in which all is well.
pub fn check_known(db: &Connection, key: Option<&str>) -> DbResult<()> {
    let Some(key) = key.filter(|&key| key != DEFAULT_PROJECT) else { return Ok(()) };
    if db.prepare_cached("SELECT 1 FROM projects WHERE key = ?")?.exists([key])? {
        return Ok(());
    }
    let known: Vec<String> = queries::column(db, "SELECT key FROM projects", [])?;
    let guess = suggest::did_you_mean(key, known.iter().map(String::as_str));
    Err(not_found(
        format!("the history has no project `{key}`{guess}"),
        "list_projects shows them; a project is made by its first run, or by create_project",
    ))
}
