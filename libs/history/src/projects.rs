//! Projects, and the suites and files that are kept for them.

mod blocks;

use std::collections::BTreeMap;

use rigd_api::ops::{
    ArtifactId, CreateProject, Deleted, KeptSuite, ListProjects, ListSuites, Project, ProjectList,
    ProjectSaved, SuiteList,
};
use rigd_api::runs::{DEFAULT_PROJECT, Run};
use rigd_base::{Failure, limits, suggest};
use rusqlite::{Connection, Row, params};

use crate::columns::{DbResult, Json, Word, brief, not_found};
use crate::database::History;
use crate::page::Page;
use crate::queries;
use crate::tables::files::{self, Sources};
use crate::tables::{projects, pruning};

const LISTED_TESTS: usize = 100;

const PROJECTS: &str = "SELECT key, name, description, owner, gate,
    (SELECT count(*) FROM suites WHERE project = key),
    (SELECT count(*) FROM tests WHERE project = key AND quarantine IS NOT NULL),
    (SELECT body FROM runs WHERE project = key ORDER BY id DESC LIMIT 1) FROM projects";

impl History {
    pub fn save_project(&self, request: &CreateProject) -> Result<ProjectSaved, Failure> {
        let CreateProject { key, name, description, owner, gate } = request;
        self.write(|db| {
            pruning::make_room(db, self.max_bytes())?;
            let done = if projects::ensure(db, key)? { "made" } else { "changed" };
            db.execute(
                "UPDATE projects SET name = coalesce(?, name), description = coalesce(?, description),
                 owner = coalesce(?, owner), gate = coalesce(?, gate) WHERE key = ?",
                params![name, description, owner, gate.map(Word), key],
            )?;
            let project = db.query_row(&format!("{PROJECTS} WHERE key = ?"), [key], project_of)?;
            Ok(ProjectSaved { summary: format!("{done} the project {}", brief(key, 100)), project })
        })
    }

    pub fn list_projects(&self, request: &ListProjects) -> Result<ProjectList, Failure> {
        self.read(|db| {
            let mut query =
                db.prepare(&format!("{PROJECTS} WHERE ?1 IS NULL OR key > ?1 ORDER BY key"))?;
            let (page, cursor) = Page::of(limits::LISTED)
                .read(query.query([&request.cursor])?, |row| Ok((row.get(0)?, project_of(row)?)))?;
            Ok(ProjectList { summary: page.summary("project"), projects: page.items, cursor })
        })
    }

    pub fn list_suites(&self, request: &ListSuites) -> Result<SuiteList, Failure> {
        let project = request.project.as_deref().unwrap_or(DEFAULT_PROJECT);
        self.read(|db| {
            projects::check_known(db, Some(project))?;
            let mut query = db.prepare(
                "SELECT name, path, sha256, suites.pinned, suites.updated_at, tests
                 FROM suites LEFT JOIN project_files USING (project, path)
                 WHERE project = ?1 AND (?2 IS NULL OR name > ?2) ORDER BY name",
            )?;
            let rows = query.query((project, &request.cursor))?;
            let (page, cursor) =
                Page::of(limits::LISTED).read(rows, |row| Ok((row.get(0)?, suite_of(row)?)))?;
            let summary =
                format!("the project {} has {}", brief(project, 100), page.summary("suite"));
            Ok(SuiteList { summary, suites: page.items, cursor })
        })
    }

    /// Keeps suites and files for a project, in such a way that no run replaces them.
    pub fn pin(&self, project: &str, sources: &Sources) -> Result<(), Failure> {
        self.write(|db| {
            pruning::make_room(db, self.max_bytes())?;
            files::keep_for_project(db, project, sources, true)
        })
    }

    pub fn delete_suite(&self, project: &str, name: &str) -> Result<Deleted, Failure> {
        self.write(|db| {
            for path in manifests(db, project, &[name.to_owned()])? {
                for table in ["suites", "project_files"] {
                    let delete = format!("DELETE FROM {table} WHERE project = ? AND path = ?");
                    db.execute(&delete, (project, &path))?;
                }
            }
            let summary = brief(&format!("{name} is no longer a suite of {project}"), 1100);
            Ok(Deleted { summary })
        })
    }

    /// The paths of the manifests of these suites, or of all. There is one at least.
    pub fn manifests(&self, project: &str, suites: &[String]) -> Result<Vec<String>, Failure> {
        self.read(|db| manifests(db, project, suites))
    }

    /// The hashes of the project's files, by their paths. A project that does not exist has none.
    pub fn project_files(&self, project: &str) -> Result<BTreeMap<String, ArtifactId>, Failure> {
        let query = "SELECT path, sha256 FROM project_files WHERE project = ?";
        let files = self.read(|db| queries::tuples::<(String, Word<_>)>(db, query, [project]))?;
        Ok(files.into_iter().map(|(path, Word(hash))| (path, hash)).collect())
    }

    pub fn file(&self, sha256: ArtifactId) -> Result<Option<Vec<u8>>, Failure> {
        let query = "SELECT content FROM files WHERE sha256 = ?";
        self.read(|db| queries::value(db, query, [Word(sha256)]))
    }

    pub fn check_project(&self, project: &str) -> Result<(), Failure> {
        self.read(|db| projects::check_known(db, Some(project)))
    }
}

fn manifests(db: &Connection, project: &str, wanted: &[String]) -> DbResult<Vec<String>> {
    projects::check_known(db, Some(project))?;
    let query = "SELECT name, path FROM suites WHERE project = ? ORDER BY path";
    let suites: Vec<(String, String)> = queries::tuples(db, query, [project])?;
    if suites.is_empty() {
        return Err(not_found(
            format!("the project {project} has no suites"),
            "run one with `hilctl run`, or store one with create_suite; list_projects shows the others",
        ));
    }
    if wanted.is_empty() {
        return Ok(suites.into_iter().map(|(_, path)| path).collect());
    }
    let path_of = |typed: &String| {
        let found = suites.iter().find(|(name, path)| name == typed || path == typed);
        found.map(|(_, path)| path.clone()).ok_or_else(|| {
            let guess = suggest::did_you_mean(typed, suites.iter().map(|(name, _)| name.as_str()));
            let summary = format!("the project {project} has no suite `{typed}`{guess}");
            not_found(summary, "list_suites shows them")
        })
    };
    wanted.iter().map(path_of).collect()
}

fn project_of(row: &Row<'_>) -> rusqlite::Result<Project> {
    let last = row.get::<_, Option<Json<Run>>>(7)?.map(|Json(run)| run);
    Ok(Project {
        key: row.get(0)?,
        name: row.get(1)?,
        description: row.get(2)?,
        owner: row.get(3)?,
        gate: row.get::<_, Word<_>>(4)?.0,
        suites: row.get(5)?,
        quarantined: row.get(6)?,
        last_run_id: last.as_ref().map(|run| run.run_id),
        last_gate: last.and_then(|run| run.gate),
    })
}

fn suite_of(row: &Row<'_>) -> rusqlite::Result<KeptSuite> {
    let Json(tests): Json<Vec<String>> = row.get(5)?;
    Ok(KeptSuite {
        suite_name: row.get(0)?,
        path: row.get(1)?,
        sha256: row.get::<_, Option<Word<_>>>(2)?.map(|Word(hash)| hash),
        pinned: row.get(3)?,
        updated_at: row.get(4)?,
        test_count: tests.len(),
        tests: tests.into_iter().take(LISTED_TESTS).collect(),
    })
}
