//! How often a test's verdict flips although nothing has changed.

use std::collections::HashMap;

use rigd_api::ops::Flake;
use rigd_api::runs::RunId;
use rigd_base::text::counted;
use rusqlite::{Connection, Row, params};

use crate::columns::{DbResult, brief, rounded, signed};

/// A spike is so many flips in so many results. Breaking a test and mending it makes only two.
const SPIKE_FLIPS: u32 = 3;
const SPIKE_WINDOW: usize = 10;
/// [`score`] takes a row of these columns of `tests`.
pub const COLUMNS: &str = "id, project, suite_name, test_id, quarantine IS NOT NULL, is_spiking";

pub fn in_words(flake: &Flake) -> String {
    let name = brief(&format!("{}/{}", flake.suite_name, flake.test_id), 200);
    format!("{name} had {} in {}", counted(flake.flips, "flip"), counted(flake.chances, "chance"))
}

/// The tests of a run that have begun to flake. A test is reported again only after it has been steady.
pub fn new_spikes(db: &Connection, run: RunId) -> DbResult<Vec<Flake>> {
    let mut query = db.prepare_cached(&format!(
        "SELECT {COLUMNS} FROM tests WHERE id IN (SELECT test FROM results WHERE run = ?)"
    ))?;
    let mut rows = query.query([run.0])?;
    let mut spikes = Vec::new();
    let mut changed = Vec::<i64>::new();
    while let Some(row) = rows.next()? {
        let flake = score(db, row, SPIKE_WINDOW)?;
        let was_spiking: bool = row.get(5)?;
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

pub fn score(db: &Connection, test: &Row<'_>, window: usize) -> DbResult<Flake> {
    let mut flake = Flake {
        project: test.get(1)?,
        suite_name: test.get(2)?,
        test_id: test.get(3)?,
        quarantined: test.get(4)?,
        ..Flake::default()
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
        flake.passed += u32::from(passed);
        flake.failed += u32::from(!passed);
    }
    flake.score = rounded(f64::from(flake.flips) / f64::from(flake.chances.max(1)));
    Ok(flake)
}
