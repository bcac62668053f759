//! The table of runs.

use rigd_api::runs::{Run, RunId, RunOrigin, RunRef};
use rigd_base::Failure;
use rigd_base::json::word;
use rusqlite::Connection;

use crate::columns::{DbResult, Json, Word, not_found};
use crate::queries;

pub fn load(db: &Connection, which: RunRef) -> DbResult<Run> {
    let latest = || {
        let id: Option<u32> = queries::value(db, "SELECT id FROM runs ORDER BY id DESC", [])?;
        id.ok_or_else(|| not_found("the history has no run yet", "start one with run_test_suite"))
    };
    let id: u32 = match which {
        RunRef::Id(id) => id.0,
        RunRef::Latest => latest()?,
    };
    match queries::value(db, "SELECT body FROM runs WHERE id = ?", [id])? {
        Some(Json(run)) => Ok(run),
        None => Err(not_found(
            format!("the history has no run {id}; the latest is {}", latest()?),
            "list_runs shows the runs; the oldest go when the history reaches its size",
        )),
    }
}

pub fn load_unfinished(db: &Connection, id: RunId) -> DbResult<Run> {
    let run = load(db, id.into())?;
    if run.status.is_over() {
        let summary = format!("run {id} is over: it was {}", word(&run.status));
        return Err(Failure::invalid_argument(summary, "start another run").into());
    }
    Ok(run)
}

pub fn save(db: &Connection, run: &Run) -> DbResult<()> {
    let RunOrigin { suite_name, firmware, git_revision, clock, .. } = &run.origin;
    let update = "UPDATE runs SET suite_name = ?, firmware = ?, git_revision = ?, clock = ?,
                  status = ?, body = ? WHERE id = ?";
    let (firmware, status) = (firmware.map(Word), Word(run.status));
    let values = (suite_name, firmware, git_revision, Word(clock), status, Json(run), run.run_id.0);
    queries::change(db, update, values)?;
    Ok(())
}
