//! Recording the failures that a ratchet excuses.

use rigd_api::ops::{BaselineTest, RecordBaseline, RecordedBaseline};
use rigd_api::runs::{GateMode, Run, RunId, RunStatus};
use rigd_base::Failure;
use rigd_base::json::word;
use rigd_base::text::counted;
use rusqlite::Connection;

use crate::columns::{DbResult, Word, brief};
use crate::database::History;
use crate::queries;
use crate::tables::runs;

const LISTED_TESTS: usize = 100;
/// The condition on the table `tests` for those that went wrong in the run `?1`.
const WENT_WRONG: &str =
    "id IN (SELECT test FROM results WHERE run = ?1 AND status IN ('fail', 'error'))";
/// The condition for the tests that the baseline of the project `?1` excuses.
const EXCUSED: &str = "project = ?1 AND baseline_run IS NOT NULL AND NOT has_passed";

impl History {
    pub fn record_baseline(&self, request: &RecordBaseline) -> Result<RecordedBaseline, Failure> {
        self.write(|db| {
            let run = runs::load(db, request.run_id)?;
            let project = &run.origin.project;
            let remark = if request.clear {
                queries::change(
                    db,
                    "UPDATE tests SET baseline_run = NULL WHERE project = ?",
                    [project],
                )?;
                String::new()
            } else {
                add_failures(db, &run)?
            };
            let count = format!("SELECT count(*) FROM tests WHERE {EXCUSED}");
            let test_count = queries::one::<i64>(db, &count, [project])?.unsigned_abs();
            let list = format!(
                "SELECT suite_name, test_id, baseline_run FROM tests WHERE {EXCUSED}
                 ORDER BY id LIMIT {LISTED_TESTS}"
            );
            let tests = queries::tuples::<(String, String, u32)>(db, &list, [project])?;
            let test = |(suite_name, test_id, run)| BaselineTest {
                suite_name,
                test_id,
                run_id: RunId(run),
            };
            let (name, size) = (brief(project, 100), counted(test_count, "test"));
            Ok(RecordedBaseline {
                summary: format!("the baseline of {name} has {size}{remark}"),
                project: project.clone(),
                test_count,
                tests: tests.into_iter().map(test).collect(),
            })
        })
    }
}

/// Returns the end of the summary, which says what the baseline will not excuse.
fn add_failures(db: &Connection, run: &Run) -> DbResult<String> {
    let id = run.run_id;
    // The errors of a run that was cut short are no fault of their tests.
    if run.status != RunStatus::Completed {
        let summary = format!("run {id} is {}, so it is no baseline", word(&run.status));
        return Err(Failure::invalid_argument(summary, "name a run that was completed").into());
    }
    let add = format!("UPDATE tests SET baseline_run = ?1 WHERE NOT has_passed AND {WENT_WRONG}");
    queries::change(db, &add, [id.0])?;

    let mut remark = String::new();
    let count = format!("SELECT count(*) FROM tests WHERE has_passed AND {WENT_WRONG}");
    let regressed = queries::one::<i64>(db, &count, [id.0])?.unsigned_abs();
    if regressed > 0 {
        remark += &format!("; left out for having passed before: {}", counted(regressed, "test"));
    }
    let query = "SELECT gate FROM projects WHERE key = ?";
    let Word(mode): Word<GateMode> = queries::one(db, query, [&run.origin.project])?;
    if mode != GateMode::Ratchet {
        remark += "; the project is strict, so this counts only in a run that asks for the ratchet";
    }
    Ok(remark)
}
