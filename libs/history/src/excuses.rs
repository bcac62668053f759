//! Which tests cannot fail a run: those in quarantine, and those that a ratchet excuses.

use rigd_api::runs::{Excuse, GateMode};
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

    /// Tells a dry run why each test, given as its suite's name and its id, could not fail a run.
    pub fn excuses(
        &self,
        project: &str,
        mode: GateMode,
        tests: &[(String, String)],
    ) -> Result<Vec<Option<Excuse>>, Failure> {
        self.read(|db| {
            tests.iter().map(|(suite, test)| excuse(db, project, mode, suite, test)).collect()
        })
    }
}

pub fn excuse(
    db: &Connection,
    project: &str,
    mode: GateMode,
    suite: &str,
    test: &str,
) -> DbResult<Option<Excuse>> {
    let query = "SELECT quarantine IS NOT NULL, has_passed FROM tests
                 WHERE project = ? AND suite_name = ? AND test_id = ?";
    let standing = queries::tuples(db, query, [project, suite, test])?.pop();
    let (is_quarantined, has_passed): (bool, bool) = standing.unwrap_or_default();
    Ok(if is_quarantined {
        Some(Excuse::Quarantined)
    } else {
        (mode == GateMode::Ratchet && !has_passed).then_some(Excuse::NeverPassed)
    })
}
