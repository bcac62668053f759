//! How often a test's verdict flips although nothing has changed.

use std::collections::{BTreeMap, HashMap};

use rigd_api::ops::Flake;
use rigd_api::runs::RunId;
use rigd_base::text::counted;
use rusqlite::{Connection, Row, params};

use crate::columns::{DbResult, brief, rounded, signed};

/// A spike is so many flips in so many results. Breaking a test and mending it makes only two.
const SPIKE_FLIPS: u32 = 3;
const SPIKE_WINDOW: usize = 10;
const BAD_BENCH_CHANCE: f64 = 0.1;
/// [`score`] takes a row of these columns of `tests`.
pub const COLUMNS: &str = "id, project, suite_name, test_id, quarantine IS NOT NULL, is_spiking";

pub fn in_words(flake: &Flake) -> String {
    let name = brief(&format!("{}/{}", flake.suite_name, flake.test_id), 200);
    let (flips, chances) = (counted(flake.flips, "flip"), counted(flake.chances, "chance"));
    match brief(&flake.bad_benches.join(", "), 200).as_str() {
        "" => format!("{name} had {flips} in {chances}"),
        benches => format!("{name} had {flips} in {chances}, and fails only on {benches}"),
    }
}

/// One result of a lab's.
struct OnBench {
    bench: String,
    firmware: String,
    passes: u32,
    failures: u32,
}

/// The benches that have all the failures, if that is unlikely to be chance. Only a firmware that
/// both passed and failed says anything of a bench.
fn bad_benches(results: &[OnBench]) -> Vec<String> {
    let mut tallies = BTreeMap::<&str, (u32, u32)>::new();
    for result in results {
        let alike = || results.iter().filter(|other| other.firmware == result.firmware);
        if alike().any(|other| other.passes > 0) && alike().any(|other| other.failures > 0) {
            let (passes, failures) = tallies.entry(&result.bench).or_default();
            (*passes, *failures) = (*passes + result.passes, *failures + result.failures);
        }
    }
    let (bad, good): (Vec<_>, Vec<_>) = tallies.into_iter().partition(|(_, tally)| tally.1 > 0);
    let passes_on = |benches: &[(&str, (u32, u32))]| {
        f64::from(benches.iter().map(|(_, (passes, _))| passes).sum::<u32>())
    };
    let failures = f64::from(bad.iter().map(|(_, (_, failures))| failures).sum::<u32>());
    // This is how often the others would pass so steadily, if the test failed as much on them.
    let chance = (passes_on(&bad) / (passes_on(&bad) + failures)).powf(passes_on(&good));
    let is_telling = chance < BAD_BENCH_CHANCE && bad.iter().all(|(_, tally)| tally.1 > 1);
    bad.into_iter().filter(|_| is_telling).map(|(bench, _)| bench.to_owned()).collect()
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
        "SELECT run, clock || coalesce(firmware, git_revision, ''), results.status = 'pass', attempts,
         results.body ->> 'bench'
         FROM results CROSS JOIN runs ON runs.id = run
         WHERE test = ? AND results.status IN ('pass', 'fail') ORDER BY run DESC, number DESC LIMIT ?",
    )?;
    let latest_first =
        query.query_map(params![test.get::<_, i64>(0)?, signed(window)], |row| row.try_into())?;
    let mut next_on = HashMap::<String, (bool, RunId)>::new();
    let mut in_lab = Vec::new();
    for result in latest_first {
        let (run, firmware, passed, attempts, bench): (u32, String, bool, u32, Option<String>) =
            result?;
        let (run, retries) = (RunId(run), attempts.saturating_sub(1));
        let (passes, failures) = (u32::from(passed), u32::from(!passed || retries > 0));
        in_lab.extend(bench.map(|bench| OnBench {
            bench,
            firmware: firmware.clone(),
            passes,
            failures,
        }));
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
    if flake.flips > 0 {
        flake.bad_benches = bad_benches(&in_lab);
    }
    flake.score = rounded(f64::from(flake.flips) / f64::from(flake.chances.max(1)));
    Ok(flake)
}
