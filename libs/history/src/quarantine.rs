//! Putting tests in quarantine.

use rigd_api::ops::{ListQuarantine, QuarantineCase, QuarantineList, QuarantineSet, Quarantined};
use rigd_api::runs::DEFAULT_PROJECT;
use rigd_base::{Failure, suggest};
use rusqlite::{Connection, params};

use crate::clock::now;
use crate::columns::{DbResult, Json, brief, not_found, signed};
use crate::database::History;
use crate::filter::Filter;
use crate::page::Page;
use crate::queries;
use crate::tables::projects;

const DEFAULT_TESTS: usize = 100;

/// Each test that has a result, is in quarantine, or is in a suite that is kept.
const KNOWN: &str = "SELECT project, suite_name, test_id FROM tests
    UNION SELECT project, name, value FROM suites, json_each(tests)";

impl History {
    pub fn quarantine(&self, request: &QuarantineCase, by: &str) -> Result<QuarantineSet, Failure> {
        self.write(|db| {
            let test_id = request.test_id.clone();
            let quarantined = request.quarantined != Some(false);
            let (project, suite_name, doubt) = locate(db, request, quarantined)?;
            let entry = quarantined.then(|| Quarantined {
                project: project.clone(),
                suite_name: suite_name.clone(),
                test_id: test_id.clone(),
                reason: request.reason.clone(),
                by: by.to_owned(),
                since: now(),
            });
            projects::ensure(db, &project)?;
            db.execute(
                "INSERT INTO tests (project, suite_name, test_id, quarantine) VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT DO UPDATE SET quarantine = ?4",
                params![project, suite_name, test_id, entry.map(Json)],
            )?;
            let state = if quarantined {
                "is in quarantine: it still runs, and its failure does not fail a run"
            } else {
                "is out of quarantine"
            };
            let summary = brief(&format!("{suite_name}/{test_id} of {project} {state}{doubt}"), 2000);
            Ok(QuarantineSet { summary, project, suite_name, test_id, quarantined })
        })
    }

    pub fn list_quarantine(&self, request: &ListQuarantine) -> Result<QuarantineList, Failure> {
        self.read(|db| {
            projects::check_known(db, request.project.as_deref())?;
            let filter = Filter::default()
                .and("project = ?", request.project.as_ref())
                .and("id > ?", request.cursor.map(signed));
            let query = format!(
                "SELECT id, quarantine FROM tests WHERE quarantine IS NOT NULL AND {filter} ORDER BY id"
            );
            let mut query = db.prepare(&query)?;
            let page = Page::of(request.limit.unwrap_or(DEFAULT_TESTS));
            let (page, cursor) = page.read(query.query(filter.values())?, |row| {
                let (id, Json(test)): (i64, Json<Quarantined>) = row.try_into()?;
                Ok((id.unsigned_abs(), test))
            })?;
            Ok(QuarantineList { summary: page.summary("quarantined test"), tests: page.items, cursor })
        })
    }
}

/// The project and suite that are meant, and the end of a summary if the test is not known there.
fn locate(
    db: &Connection,
    request: &QuarantineCase,
    may_be_new: bool,
) -> DbResult<(String, String, String)> {
    let QuarantineCase { test_id, suite_name, project, .. } = request;
    let filter = Filter::default()
        .and("project = ?", project.as_ref())
        .and("suite_name = ?", suite_name.as_ref());
    let query = format!("SELECT * FROM ({KNOWN}) WHERE {filter}");
    let known: Vec<(String, String, String)> = queries::tuples(db, &query, filter.values())?;
    let guess = || suggest::did_you_mean(test_id, known.iter().map(|(.., id)| id.as_str()));
    let namesakes = Vec::from_iter(known.iter().filter(|(.., id)| id == test_id));
    match (&namesakes[..], suite_name) {
        ([(project, suite, _)], _) => Ok((project.clone(), suite.clone(), String::new())),
        ([], Some(suite)) if may_be_new => Ok((
            project.as_deref().unwrap_or(DEFAULT_PROJECT).to_owned(),
            suite.clone(),
            format!(". No such test has run yet{}", guess()),
        )),
        ([], _) => Err(not_found(
            format!("the history knows no test `{test_id}` there{}", guess()),
            "get_results and list_quarantine show the ids; one that has never run needs `suite_name`",
        )),
        (several, _) => {
            let places = several
                .iter()
                .map(|(project, suite, _)| format!("suite {suite} of project {project}"));
            let places = Vec::from_iter(places).join(", ");
            let summary = format!("several tests are called `{}`", brief(test_id, 100));
            let remedy = brief(&format!("give `suite_name` and `project`: {places}"), 1000);
            Err(Failure::invalid_argument(summary, remedy).into())
        }
    }
}
