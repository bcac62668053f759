//! What a run keeps while it waits. A plan can be ten thousand times the size of its suites, so a
//! run that has to wait lets go of it, and makes it again at its turn.

use std::sync::Arc;

use rigd_base::Failure;
use rigd_base::work::stoppable;
use rigd_timeline::Disk;

use super::files;
use super::prepare::{Work, plan_of};
use crate::history::Submission;
use crate::hw::artifacts::Artifacts;

pub struct Queued {
    pub work: Work,
    /// What the plan is made from, while `work` has none.
    submission: Option<Submission>,
    is_trial: bool,
}

impl Queued {
    pub fn new(mut work: Work, is_trial: bool) -> Self {
        if is_trial {
            work.plan = work.plan.for_trial(work.mutation.is_some());
        }
        Self { work, submission: None, is_trial }
    }

    /// `submission` is what the work was prepared from.
    pub fn drop_plan(&mut self, submission: Submission) {
        self.submission = Some(submission);
        let suites = std::mem::take(&mut self.work.plan.suites);
        // Freeing a large plan takes longer than the thread that answers can spare.
        Disk::in_background(move || drop(suites));
    }

    /// The same files, checked against the same rig file, give the plan that was queued.
    pub async fn into_work(self, artifacts: &Arc<Artifacts>) -> Result<Work, Failure> {
        let Self { mut work, submission, is_trial } = self;
        let Some(Submission { request, files: stored }) = submission else { return Ok(work) };
        let artifacts = Arc::clone(artifacts);
        stoppable(files::PLAN, move || {
            let loaded = files::load(&request, stored, &artifacts, &work.rig)?;
            work.plan = plan_of(loaded.suites, &request)?;
            Ok(Self::new(work, is_trial).work)
        })
        .await
    }
}
