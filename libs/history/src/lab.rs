//! What a lab asks of a history: of a bench's own, and of the one that it keeps for all.

use std::collections::BTreeMap;

use rigd_api::ops::{ArtifactId, HEALTH_PROJECT, Health};
use rigd_api::runs::{Clock, Run, RunId};
use rigd_base::Failure;
use rusqlite::Connection;

use crate::columns::{DbResult, Json, Word, brief};
use crate::database::History;
use crate::queries;

impl History {
    /// The run that was started for this assignment of a lab's, if there is one.
    pub fn run_of_assignment(&self, assignment: &str) -> Result<Option<RunId>, Failure> {
        self.read(|db| run_of_assignment(db, assignment))
    }

    /// The latest of the runs that are over.
    pub fn latest_finished(&self) -> Result<Option<RunId>, Failure> {
        let query =
            "SELECT id FROM runs WHERE status NOT IN ('queued', 'running') ORDER BY id DESC";
        Ok(self.read(|db| queries::value(db, query, []))?.map(RunId))
    }

    /// A health run that was aborted counts if it had the rig, since a dead probe ends one so.
    pub fn health(&self) -> Result<Option<Health>, Failure> {
        let query = "SELECT body FROM runs WHERE project = ? AND status IN ('completed', 'aborted')
                     AND body ->> 'started_at' IS NOT NULL ORDER BY id DESC";
        let latest = self.read(|db| queries::value(db, query, [HEALTH_PROJECT]))?;
        let Some(Json(Run { run_id, gate: Some(verdict), .. })) = latest else { return Ok(None) };
        let query = "SELECT body ->> 'test_id', body ->> 'reason' FROM results
                     WHERE run = ? AND status IN ('fail', 'error', 'blocked') ORDER BY number LIMIT 1";
        let first: Option<(String, Option<String>)> =
            self.read(|db| queries::tuples(db, query, [run_id.0]))?.pop();
        let reason = match first {
            Some((test, Some(why))) if !verdict.passed => format!("{test}: {why}"),
            _ => verdict.reason,
        };
        Ok(Some(Health { passed: verdict.passed, reason: brief(&reason, 500) }))
    }

    /// A health run that is not over.
    pub fn health_check(&self) -> Result<Option<RunId>, Failure> {
        let query = "SELECT id FROM runs WHERE project = ? AND status IN ('queued', 'running')";
        Ok(self.read(|db| queries::value(db, query, [HEALTH_PROJECT]))?.map(RunId))
    }

    /// The hashes of the files that any project has.
    pub fn files_of_projects(&self) -> Result<Vec<ArtifactId>, Failure> {
        let query = "SELECT DISTINCT sha256 FROM project_files";
        let hashes = self.read(|db| queries::column::<Word<ArtifactId>>(db, query, []))?;
        Ok(hashes.into_iter().map(|Word(hash)| hash).collect())
    }

    /// The mean seconds of each test's latest five results on this clock, by its suite and its id.
    pub fn durations(
        &self,
        project: &str,
        clock: Clock,
    ) -> Result<BTreeMap<(String, String), f64>, Failure> {
        let query = "SELECT suite_name, test_id, (SELECT avg(duration) FROM (
                         SELECT duration FROM results CROSS JOIN runs ON runs.id = run
                         WHERE test = tests.id AND attempts > 0 AND clock = ?
                         ORDER BY run DESC, number DESC LIMIT 5))
                     FROM tests WHERE project = ?";
        let tests: Vec<(String, String, Option<f64>)> =
            self.read(|db| queries::tuples(db, query, (Word(clock), project)))?;
        Ok(tests.into_iter().filter_map(|(suite, id, mean)| Some(((suite, id), mean?))).collect())
    }
}

pub fn run_of_assignment(db: &Connection, assignment: &str) -> DbResult<Option<RunId>> {
    // Searching the text first spares parsing the JSON of every run.
    let query = "SELECT id FROM runs WHERE instr(body, ?1) AND body ->> 'assignment' = ?1";
    Ok(queries::value(db, query, [assignment])?.map(RunId))
}
