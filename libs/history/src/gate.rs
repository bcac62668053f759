//! Which tests can fail a run, and whether a run has passed.

use rigd_api::runs::{Excuse, Gate, GateMode, Run, RunStatus};
use rigd_base::Failure;
use rigd_base::text::counted;
use rusqlite::{Connection, OptionalExtension};

use crate::History;
use crate::columns::{Outcome, Word, word};

impl History {
    /// The mode of a run that asks for none.
    pub fn gate_mode(&self, project: &str) -> Result<GateMode, Failure> {
        self.read(|db| {
            let query = "SELECT gate FROM projects WHERE key = ?";
            let mode = db.query_row(query, [project], |row| row.get(0)).optional()?;
            Ok(mode.map_or_else(GateMode::default, |Word(mode)| mode))
        })
    }

    /// For a dry run: why each test, given as its suite's name and its id, could not fail a run.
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
) -> Outcome<Option<Excuse>> {
    let standing = db
        .prepare_cached(
            "SELECT quarantine IS NOT NULL, has_passed FROM tests
             WHERE project = ? AND suite_name = ? AND test_id = ?",
        )?
        .query_row([project, suite, test], |row| row.try_into());
    let (is_quarantined, has_passed): (bool, bool) = standing.optional()?.unwrap_or_default();
    Ok(if is_quarantined {
        Some(Excuse::Quarantined)
    } else {
        (mode == GateMode::Ratchet && !has_passed).then_some(Excuse::NeverPassed)
    })
}

/// The verdict of a run that is over.
pub fn judge(run: &Run) -> Gate {
    let totals = &run.totals;
    let tests = |count: u64| counted(count, "test");
    let gating = (totals.failed + totals.errored).saturating_sub(totals.excused);
    let mut against = Vec::new();
    if run.status != RunStatus::Completed {
        let problem = run.problem.as_ref().map_or_else(String::new, |it| format!(": {it}"));
        against.push(format!("the run was {}{problem}", word(&run.status)));
    }
    if gating > 0 {
        let how = match (totals.failed, totals.errored) {
            (_, 0) => "failed",
            (0, _) => "could not be judged",
            _ => "failed or could not be judged",
        };
        against.push(format!("{} {how}", tests(gating)));
    }
    if totals.blocked > 0 {
        let verb = if totals.blocked == 1 { "was" } else { "were" };
        against.push(format!("{} {verb} blocked", tests(totals.blocked)));
    }
    if against.is_empty() && totals.passed == 0 {
        against.push(match (totals.excused, totals.skipped) {
            (0, 0) => "no test was executed".to_owned(),
            (0, skipped) => format!("no test was executed: {skipped} skipped"),
            _ => "no test passed, and only excused tests ran, so nothing was judged".to_owned(),
        });
    }
    if !against.is_empty() {
        return Gate { passed: false, reason: against.join("; ") };
    }
    let mut reason = format!("{} passed", tests(totals.passed));
    if totals.flaky > 0 {
        reason += &format!(", {} only after a retry", totals.flaky);
    }
    if totals.excused > 0 {
        reason += &format!("; {} excused", counted(totals.excused, "failure"));
    }
    Gate { passed: true, reason }
}
