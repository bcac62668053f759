//! Which tests cannot fail a run: those in quarantine, and those that a ratchet excuses.

use rigd_api::ops::Excuses;
use rigd_api::runs::{Excuse, GateMode, RunOrigin, TestResult};
use rigd_base::Failure;
use rusqlite::Connection;

use crate::columns::{DbResult, Word};
use crate::database::History;
use crate::queries;

impl History {
    /// The mode of a run that asks for none.
    pub fn gate_mode(&self, project: &str) -> Result<GateMode, Failure> {
        let query = "SELECT gate FROM projects WHERE key = ?";
        let mode = self.read(|db| queries::value(db, query, [project]))?;
        Ok(mode.map_or_else(GateMode::default, |Word(mode)| mode))
    }

    /// The tests of a project that could not fail a run now.
    pub fn excuses(&self, project: &str, mode: GateMode) -> Result<Excuses, Failure> {
        let query = "SELECT suite_name, test_id FROM tests
                     WHERE project = ? AND (quarantine IS NOT NULL OR baseline_run IS NOT NULL)";
        self.read(|db| {
            let mut all = Excuses::new();
            for (suite, test) in queries::tuples::<(String, String)>(db, query, [project])? {
                if let Some(excuse) = excuse(db, project, mode, &suite, &test)? {
                    all.entry(suite).or_default().insert(test, excuse);
                }
            }
            Ok(all)
        })
    }
}

pub fn of_result(
    db: &Connection,
    run: &RunOrigin,
    result: &TestResult,
) -> DbResult<Option<Excuse>> {
    let of = |test: &String| excuse(db, &run.project, run.gate_mode, &result.suite_name, test);
    let own = of(&result.test_id)?;
    // Only quarantine is handed down: a subtest that has passed must go on passing.
    let of_whole = result.about.part_of.as_ref().map(of).transpose()?.flatten();
    Ok(own.or(of_whole.filter(|&excuse| excuse == Excuse::Quarantined)))
}

fn excuse(
    db: &Connection,
    project: &str,
    mode: GateMode,
    suite: &str,
    test: &str,
) -> DbResult<Option<Excuse>> {
    let query =
        "SELECT quarantine IS NOT NULL, baseline_run IS NOT NULL AND NOT has_passed FROM tests
                 WHERE project = ? AND suite_name = ? AND test_id = ?";
    let standing = queries::tuples(db, query, [project, suite, test])?.pop();
    let (is_quarantined, is_in_baseline): (bool, bool) = standing.unwrap_or_default();
    Ok(if is_quarantined {
        Some(Excuse::Quarantined)
    } else {
        (mode == GateMode::Ratchet && is_in_baseline).then_some(Excuse::NeverPassed)
    })
}
