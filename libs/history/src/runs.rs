//! The life of a run.

use rigd_api::runs::{Clock, Run, RunId, RunOrigin, RunRef, RunStatus, Totals};
use rigd_base::{ErrorType, Failure};

use crate::clock::now;
use crate::database::{History, News};
use crate::tables::files::{self, Sources};
use crate::tables::{pruning, runs};
use crate::{ending, lab, queries};

impl History {
    /// Queues a new run. Its suites become the project's, which is made if need be.
    pub fn create_run(&self, origin: RunOrigin, sources: &Sources) -> Result<Run, Failure> {
        self.write(|db| {
            if let Some(assignment) = &origin.assignment
                && let Some(run) = lab::run_of_assignment(db, assignment)?
            {
                let summary = format!("this assignment has been started already, as run {run}");
                return Err(Failure::new(ErrorType::Interrupted, summary, "follow that run").into());
            }
            pruning::make_room(db, self.max_bytes())?;
            files::keep_for_project(db, &origin.project, sources, false)?;
            let insert = "INSERT INTO runs (project, suite_name, clock, status, body)
                          VALUES (?, '', '', '', '') RETURNING id";
            let measures_virtually = origin.measures_virtually || origin.clock == Clock::Simulated;
            let run = Run {
                run_id: RunId(queries::one(db, insert, [&origin.project])?),
                status: RunStatus::Queued,
                is_virtual: measures_virtually || !origin.virtual_parts.is_empty(),
                origin: RunOrigin { measures_virtually, ..origin },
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
            runs::save(db, &run)?;
            files::keep_for_run(db, run.run_id, sources)?;
            Ok(run)
        })
    }

    pub fn start_run(&self, id: RunId) -> Result<Run, Failure> {
        self.change_run(id, |run| (run.status, run.started_at) = (RunStatus::Running, Some(now())))
    }

    /// Records what is known only once the run has the rig, such as the firmware. The project stays.
    pub fn amend_run(&self, id: RunId, amend: impl FnOnce(&mut RunOrigin)) -> Result<Run, Failure> {
        self.change_run(id, |run| {
            let project = run.origin.project.clone();
            amend(&mut run.origin);
            run.origin.project = project;
            run.is_virtual |= run.origin.measures_virtually || !run.origin.virtual_parts.is_empty();
        })
    }

    /// Ends a run and judges it. A run that is over already stays as it is.
    pub fn finish_run(
        &self,
        id: RunId,
        status: RunStatus,
        problem: Option<String>,
    ) -> Result<Run, Failure> {
        let (run, is_news) = self.write(|db| {
            let mut run = runs::load(db, id.into())?;
            let is_news = !run.status.is_over();
            if is_news {
                ending::finish(db, &mut run, status, problem, now())?;
            }
            Ok((run, is_news))
        })?;
        if is_news {
            self.announce(News::Finished(&run));
        }
        Ok(run)
    }

    pub fn run(&self, which: RunRef) -> Result<Run, Failure> {
        self.read(|db| runs::load(db, which))
    }

    fn change_run(&self, id: RunId, change: impl FnOnce(&mut Run)) -> Result<Run, Failure> {
        self.write(|db| {
            let mut run = runs::load_unfinished(db, id)?;
            change(&mut run);
            runs::save(db, &run)?;
            Ok(run)
        })
    }
}
