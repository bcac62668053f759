//! The end of a run: its verdict, and the events that tell of it.

use rigd_api::ops::{EventKind, QueuedEvent};
use rigd_api::runs::{Run, RunStatus};
use rigd_measure::Outcome;
use rusqlite::Connection;

use crate::clock::now;
use crate::columns::{DbResult, Json, brief, rounded};
use crate::filter::Filter;
use crate::tables::{events, flakes, results, runs};
use crate::{queries, verdict};

pub fn finish(
    db: &Connection,
    run: &mut Run,
    status: RunStatus,
    problem: Option<String>,
    at: f64,
) -> DbResult<()> {
    run.status = if status.is_over() { status } else { RunStatus::Aborted };
    run.problem = problem;
    let outcome_of_stop = match run.status {
        RunStatus::Completed => None,
        RunStatus::Interrupted => Some(Outcome::Aborted),
        // Whatever else ends a run, the safe state follows.
        _ => Some(Outcome::Terminated),
    };
    run.outcome = run.outcome.max(outcome_of_stop.filter(|_| run.started_at.is_some()));
    run.completed_at = Some(at);
    run.duration_s = run.started_at.map(|started| rounded((at - started).max(0.0)));
    let failed = "SELECT EXISTS (SELECT 1 FROM results
                  WHERE run = ? AND status = 'fail' AND body ->> 'excuse' IS NULL)";
    // A result that cannot be read must not keep the run from ending.
    let has_failure = queries::one(db, failed, [run.run_id.0]).unwrap_or(true);
    run.gate = Some(verdict::judge(run, has_failure));
    runs::save(db, run)?;
    queue_events(db, run)
}

/// Ends the runs that an earlier daemon left unfinished, as of their last sign of life.
pub fn interrupt_all(db: &Connection) -> DbResult<Vec<Run>> {
    let query = "SELECT body, (SELECT max(completed_at) FROM results WHERE run = runs.id) FROM runs
                 WHERE status IN ('queued', 'running') ORDER BY id";
    let unfinished = queries::tuples(db, query, [])?;
    let interrupt = |(Json(mut run), last_result): (Json<Run>, Option<f64>)| {
        let began = run.started_at.unwrap_or(run.queued_at);
        // On a simulated clock, results have times that are yet to come.
        let at = last_result.unwrap_or(began).min(now()).max(began);
        let problem = "rigd crashed, was killed or lost power before the run was over";
        finish(db, &mut run, RunStatus::Interrupted, Some(problem.to_owned()), at)?;
        Ok(run)
    };
    unfinished.into_iter().map(interrupt).collect()
}

/// Queues the events of a run that has just ended.
fn queue_events(db: &Connection, run: &Run) -> DbResult<()> {
    let Some(verdict) = &run.gate else { return Ok(()) };
    let of_run = |kind, message: &str| QueuedEvent {
        project: Some(run.origin.project.clone()),
        run_id: Some(run.run_id),
        ..events::new(kind, message)
    };
    let passed = if verdict.passed { "passed" } else { "did not pass" };
    let suites = brief(&run.origin.suite_name, 100);
    let message = format!("run {} of {suites} {passed}: {}", run.run_id, verdict.reason);
    events::add(db, of_run(EventKind::RunFinished, &message))?;
    if !verdict.passed {
        let filter = Filter::of_run(run.run_id);
        // A result that cannot be read must not keep the run from ending.
        let first = results::most_telling(db, &filter, false).ok().flatten();
        let first = first.filter(|result| result.status.is_bad());
        let (suite_name, test_id) = first.map(|result| (result.suite_name, result.test_id)).unzip();
        let event = of_run(EventKind::GateFailed, &message);
        events::add(db, QueuedEvent { suite_name, test_id, ..event })?;
    }
    for flake in flakes::new_spikes(db, run.run_id)? {
        let event = of_run(EventKind::FlakeSpike, &flakes::in_words(&flake));
        let (suite_name, test_id) = (Some(flake.suite_name), Some(flake.test_id));
        events::add(db, QueuedEvent { suite_name, test_id, ..event })?;
    }
    Ok(())
}

pub fn are_all_over(db: &Connection) -> DbResult<bool> {
    queries::one(
        db,
        "SELECT NOT EXISTS (SELECT 1 FROM runs WHERE status IN ('queued', 'running'))",
        [],
    )
}
