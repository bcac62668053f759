//! How often a test's verdict flips although nothing has changed.

use std::collections::HashMap;

use rigd_api::ops::{Flake, FlakeStats, GetFlakeStats};
use rigd_api::runs::RunId;
use rigd_base::Failure;
use rigd_base::text::counted;
use rusqlite::{Connection, Row, params};

use crate::columns::{Outcome, brief, rounded, signed};
use crate::listing::Filter;
use crate::{History, projects};

const DEFAULT_WINDOW: usize = 50;
const DEFAULT_TESTS: usize = 50;
/// A spike is so many flips in so many results. Breaking a test and mending it makes only two.
const SPIKE_FLIPS: u32 = 3;
const SPIKE_WINDOW: usize = 10;
/// What [`score`] takes.
const COLUMNS: &str = "id, project, suite_name, test_id, quarantine IS NOT NULL, is_spiking";

impl History {
    pub fn flake_stats(&self, request: &GetFlakeStats) -> Result<FlakeStats, Failure> {
        self.read(|db| {
            projects::check_known(db, request.project.as_deref())?;
            let filter = Filter::default()
                .and("project = ?", request.project.as_ref())
                .and("suite_name = ?", request.suite_name.as_ref());
            let mut query =
                db.prepare(&format!("SELECT {COLUMNS} FROM tests WHERE {}", filter.clause()))?;
            let (mut rows, mut tests, mut scored) = (query.query(filter.values())?, Vec::new(), 0);
            while let Some(row) = rows.next()? {
                let flake = score(db, row, request.window.unwrap_or(DEFAULT_WINDOW))?;
                scored += u64::from(flake.chances > 0);
                tests.extend((flake.flips > 0).then_some(flake));
            }
            tests.sort_by(|a, b| b.score.total_cmp(&a.score).then(b.flips.cmp(&a.flips)));
            let mut summary = match (scored, tests.first()) {
                (0, _) => "no test has run twice on one firmware, so none has a score".to_owned(),
                (_, None) => format!("none of {} has flipped", counted(scored, "test")),
                (_, Some(worst)) => {
                    format!(
                        "{} of {} flipped; {}",
                        tests.len(),
                        counted(scored, "test"),
                        told(worst)
                    )
                }
            };
            let limit = request.limit.unwrap_or(DEFAULT_TESTS);
            let truncated = tests.len() > limit;
            if truncated {
                summary += &format!("; only the worst {limit} are listed");
                tests.truncate(limit);
            }
            Ok(FlakeStats { summary, tests, scored, truncated })
        })
    }
}

pub fn told(flake: &Flake) -> String {
    let name = brief(&format!("{}/{}", flake.suite_name, flake.test_id), 200);
    format!("{name} had {} in {}", counted(flake.flips, "flip"), counted(flake.chances, "chance"))
}

/// The tests of a run that have begun to flake. One is told again only after it has been steady.
pub fn new_spikes(db: &Connection, run: RunId) -> Outcome<Vec<Flake>> {
    let mut query = db.prepare_cached(&format!(
        "SELECT {COLUMNS} FROM tests WHERE id IN (SELECT test FROM results WHERE run = ?)"
    ))?;
    let (mut rows, mut spikes, mut changed) =
        (query.query([run.0])?, Vec::new(), Vec::<i64>::new());
    while let Some(row) = rows.next()? {
        let (flake, was_spiking) = (score(db, row, SPIKE_WINDOW)?, row.get(5)?);
        if was_spiking && flake.flips == 0 {
            changed.push(row.get(0)?);
        } else if !was_spiking && flake.flips >= SPIKE_FLIPS {
            changed.push(row.get(0)?);
            spikes.push(flake);
        }
    }
    for test in changed {
        db.execute("UPDATE tests SET is_spiking = NOT is_spiking WHERE id = ?", [test])?;
    }
    Ok(spikes)
}

fn score(db: &Connection, test: &Row<'_>, window: usize) -> Outcome<Flake> {
    let mut flake = Flake {
        project: test.get(1)?,
        suite_name: test.get(2)?,
        test_id: test.get(3)?,
        score: 0.0,
        flips: 0,
        chances: 0,
        passed: 0,
        failed: 0,
        run_id: None,
        quarantined: test.get(4)?,
    };
    // Where rigd did not flash the device, the git revision is the best sign of a new firmware.
    let mut query = db.prepare_cached(
        "SELECT run, clock || coalesce(firmware, git_revision, ''), results.status = 'pass', attempts
         FROM results CROSS JOIN runs ON runs.id = run
         WHERE test = ? AND results.status IN ('pass', 'fail') ORDER BY run DESC, number DESC LIMIT ?",
    )?;
    let latest_first =
        query.query_map(params![test.get::<_, i64>(0)?, signed(window)], |row| row.try_into())?;
    let mut next_on = HashMap::<String, (bool, RunId)>::new();
    for result in latest_first {
        let (run, firmware, passed, attempts): (u32, String, bool, u32) = result?;
        let (run, retries) = (RunId(run), attempts.saturating_sub(1));
        let flipped_after = next_on.insert(firmware, (passed, run)).map(|(next, in_run)| {
            flake.chances += 1;
            (next != passed).then_some(in_run)
        });
        for run in [flipped_after.flatten(), (passed && retries > 0).then_some(run)] {
            flake.flips += u32::from(run.is_some());
            flake.run_id = flake.run_id.max(run);
        }
        flake.chances += retries;
        *(if passed { &mut flake.passed } else { &mut flake.failed }) += 1;
    }
    flake.score = rounded(f64::from(flake.flips) / f64::from(flake.chances.max(1)));
    Ok(flake)
}
