//! The files of runs and projects, each kept once under its hash.

use std::collections::BTreeMap;

use rigd_api::ops::ArtifactId;
use rigd_api::runs::RunId;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::clock::now;
use crate::columns::{DbResult, Json, Word};
use crate::queries;
use crate::tables::projects;

/// What a run is made from. It is empty for inline steps, but for the DBCs.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub suites: Vec<SuiteEntry>,
    /// Manifests, files of blocks and the suites' own DBCs, by their paths in the project.
    pub files: BTreeMap<String, Vec<u8>>,
    /// The firmware and logs that steps name, by their paths. The store of artifacts has them.
    pub artifacts: BTreeMap<String, ArtifactId>,
    /// The content of each DBC that the run's `dbcs` names.
    pub dbcs: Vec<Vec<u8>>,
    /// Whether the project keeps the suites and files that it had, in place of these.
    pub leaves_project_alone: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SuiteEntry {
    pub name: String,
    /// The path of the suite's manifest, among the files.
    pub path: String,
    /// The ids of the suite's tests.
    pub tests: Vec<String>,
}

pub fn sha256(content: &[u8]) -> ArtifactId {
    ArtifactId(Sha256::digest(content).into())
}

fn keep(db: &Connection, content: &[u8]) -> DbResult<Word<ArtifactId>> {
    let hash = Word(sha256(content));
    queries::change(db, "INSERT OR IGNORE INTO files VALUES (?, ?)", params![hash, content])?;
    Ok(hash)
}

pub fn keep_for_run(db: &Connection, run: RunId, sources: &Sources) -> DbResult<()> {
    let files = sources.files.iter().map(|(path, content)| (Some(path), content));
    for (path, content) in files.chain(sources.dbcs.iter().map(|content| (None, content))) {
        let hash = keep(db, content)?;
        queries::change(db, "INSERT INTO run_files VALUES (?, ?, ?)", (run.0, hash, path))?;
    }
    Ok(())
}

/// Makes these the project's current suites and files. Only what is `pinned` replaces what was.
pub fn keep_for_project(
    db: &Connection,
    project: &str,
    sources: &Sources,
    pinned: bool,
) -> DbResult<()> {
    projects::ensure(db, project)?;
    if sources.leaves_project_alone {
        return Ok(());
    }
    let mut hashes = sources.artifacts.clone();
    for (path, content) in &sources.files {
        hashes.insert(path.clone(), keep(db, content)?.0);
    }
    for (path, hash) in hashes {
        let upsert = "INSERT INTO project_files VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE
                      SET sha256 = ?3, pinned = ?4, updated_at = ?5 WHERE ?4 >= pinned";
        queries::change(db, upsert, (project, path, Word(hash), pinned, now()))?;
    }
    for SuiteEntry { name, path, tests } in &sources.suites {
        let delete =
            "DELETE FROM suites WHERE project = ? AND (name = ? OR path = ?) AND ? >= pinned";
        queries::change(db, delete, (project, name, path, pinned))?;
        let insert = "INSERT OR IGNORE INTO suites VALUES (?, ?, ?, ?, ?, ?)";
        queries::change(db, insert, (project, name, path, Json(tests), pinned, now()))?;
    }
    Ok(())
}
