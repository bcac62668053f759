//! The life of a run.

use rigd_api::measure;
use rigd_api::runs::{Clock, Run, RunId, RunOrigin, RunRef, RunStatus, Totals};
use rigd_base::Failure;
use rusqlite::{Connection, OptionalExtension, params};

use crate::columns::{Json, Outcome, Word, not_found, rounded, word};
use crate::database::now;
use crate::{History, News, Sources, events, files, gate, pruning};

impl History {
    /// A new run, queued. Its suites become the project's, which is made if need be.
    pub fn create_run(&self, origin: RunOrigin, sources: &Sources) -> Result<Run, Failure> {
        self.write(|db| {
            pruning::make_room(db, self.max_bytes())?;
            files::keep_for_project(db, &origin.project, sources, false)?;
            let id = db.query_row(
                "INSERT INTO runs (project, suite_name, clock, status, body)
                 VALUES (?, '', '', '', '') RETURNING id",
                [&origin.project],
                |row| row.get(0),
            )?;
            let run = Run {
                run_id: RunId(id),
                status: RunStatus::Queued,
                is_virtual: origin.clock == Clock::Simulated || sources.has_virtual_instruments,
                origin,
                queued_at: now(),
                started_at: None,
                completed_at: None,
                duration_s: None,
                totals: Totals::default(),
                pass_rate: None,
                gate: None,
                problem: None,
                outcome: None,
            };
            save(db, &run)?;
            files::keep_for_run(db, run.run_id, sources)?;
            Ok(run)
        })
    }

    pub fn start_run(&self, id: RunId) -> Result<Run, Failure> {
        self.change_run(id, |run| (run.status, run.started_at) = (RunStatus::Running, Some(now())))
    }

    /// For what is known only once the run has the rig, such as the firmware. The project stays.
    pub fn amend_run(&self, id: RunId, amend: impl FnOnce(&mut RunOrigin)) -> Result<Run, Failure> {
        self.change_run(id, |run| {
            let project = run.origin.project.clone();
            amend(&mut run.origin);
            run.origin.project = project;
        })
    }

    /// Ends a run and judges it. A run that is over already stays as it is.
    pub fn finish_run(
        &self,
        id: RunId,
        status: RunStatus,
        problem: Option<String>,
    ) -> Result<Run, Failure> {
        let (run, is_news) = self.write_synced(|db| {
            let mut run = load(db, id.into())?;
            let is_news = !run.status.is_over();
            if is_news {
                finish(db, &mut run, status, problem, now())?;
            }
            Ok((run, is_news))
        })?;
        if is_news {
            self.announce(News::Finished(&run));
        }
        Ok(run)
    }

    pub fn run(&self, which: RunRef) -> Result<Run, Failure> {
        self.read(|db| load(db, which))
    }

    fn change_run(&self, id: RunId, change: impl FnOnce(&mut Run)) -> Result<Run, Failure> {
        self.write(|db| {
            let mut run = load_unfinished(db, id)?;
            change(&mut run);
            save(db, &run)?;
            Ok(run)
        })
    }
}

pub fn load(db: &Connection, which: RunRef) -> Outcome<Run> {
    let latest = || {
        let id = db.prepare_cached("SELECT max(id) FROM runs")?.query_row([], |row| row.get(0))?;
        Option::ok_or_else(id, || {
            not_found("the history has no run yet", "start one with run_test_suite or `hilctl run`")
        })
    };
    let id: u32 = match which {
        RunRef::Id(id) => id.0,
        RunRef::Latest => latest()?,
    };
    let mut query = db.prepare_cached("SELECT body FROM runs WHERE id = ?")?;
    match query.query_row([id], |row| row.get(0)).optional()? {
        Some(Json(run)) => Ok(run),
        None => Err(not_found(
            format!("the history has no run {id}; the latest is {}", latest()?),
            "list_runs shows the runs; the oldest go when the history reaches its size",
        )),
    }
}

pub fn load_unfinished(db: &Connection, id: RunId) -> Outcome<Run> {
    let run = load(db, id.into())?;
    if run.status.is_over() {
        let summary = format!("run {id} is over: it was {}", word(&run.status));
        return Err(Failure::invalid_argument(summary, "start another run").into());
    }
    Ok(run)
}

pub fn save(db: &Connection, run: &Run) -> Outcome<()> {
    let RunOrigin { suite_name, firmware, git_revision, clock, .. } = &run.origin;
    db.prepare_cached(
        "UPDATE runs SET suite_name = ?, firmware = ?, git_revision = ?, clock = ?, status = ?,
         body = ? WHERE id = ?",
    )?
    .execute(params![
        suite_name,
        firmware.map(Word),
        git_revision,
        Word(clock),
        Word(run.status),
        Json(run),
        run.run_id.0
    ])?;
    Ok(())
}

fn finish(
    db: &Connection,
    run: &mut Run,
    status: RunStatus,
    problem: Option<String>,
    at: f64,
) -> Outcome<()> {
    run.status = if status.is_over() { status } else { RunStatus::Aborted };
    run.problem = problem;
    let of_stop = match run.status {
        RunStatus::Completed => None,
        RunStatus::Interrupted => Some(measure::Outcome::Aborted),
        // Whatever else ends a run, the safe state follows.
        _ => Some(measure::Outcome::Terminated),
    };
    run.outcome = run.outcome.max(of_stop.filter(|_| run.started_at.is_some()));
    run.completed_at = Some(at);
    run.duration_s = run.started_at.map(|started| rounded((at - started).max(0.0)));
    run.gate = Some(gate::judge(run));
    save(db, run)?;
    events::tell_of(db, run)
}

/// Ends the runs that an earlier daemon left unfinished, as of their last sign of life.
pub fn interrupt_all(db: &Connection) -> Outcome<Vec<Run>> {
    let mut query = db.prepare(
        "SELECT body, (SELECT max(completed_at) FROM results WHERE run = runs.id) FROM runs
         WHERE status IN ('queued', 'running') ORDER BY id",
    )?;
    let rows = query.query_map([], |row| row.try_into())?;
    let unfinished: Vec<(Json<Run>, Option<f64>)> = rows.collect::<Result<_, _>>()?;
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
