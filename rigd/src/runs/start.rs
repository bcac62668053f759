//! Queueing a run of suites.

use std::sync::Arc;

use rigd_api::ops::{LeaseToken, RunTestSuite};
use rigd_api::runs::RunId;
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};

use super::active::{Kind, Terms};
use super::prepare::Prepared;
use super::task::Task;
use super::writer::RunWriter;
use super::{Dispatch, MakeTask, Runs};
use crate::gate::Caller;
use crate::history::Submission;

impl Runs {
    /// Queues a run. It borrows the lease of `token`, or else takes one of its own.
    pub async fn start(
        self: &Arc<Self>,
        dispatcher: &Arc<dyn Dispatch>,
        caller: &Caller,
        submission: Submission,
        token: Option<&LeaseToken>,
    ) -> Result<RunId, Failure> {
        self.check_lease(&submission.request, token)?;
        let Prepared { mut work, origin, sources } = self.prepare(caller, submission).await?;
        let trial = self.control.trials.of(token);
        if let Some(trial) = &trial {
            work.plan = work.plan.for_trial(trial.mutation.is_some());
            work.mutation.clone_from(&trial.mutation);
        }
        let terms = Terms {
            kind: if work.has_python() { Kind::WithPython } else { Kind::Declarative },
            planned: Some(work.plan.result_count()),
            borrowed: token.cloned(),
            is_trial: trial.is_some(),
            reports: None,
        };
        let (dispatcher, caller) = (Arc::clone(dispatcher), caller.clone());
        let make_task: MakeTask = Box::new(move |runs, run| {
            let caller = caller.through_run(run.id);
            Box::pin(Task { writer: RunWriter { runs, run }, dispatcher, caller }.run(work))
        });
        self.admit(origin, sources, terms, make_task).await
    }

    fn check_lease(
        &self,
        request: &RunTestSuite,
        token: Option<&LeaseToken>,
    ) -> Result<(), Failure> {
        let leases = &self.control.leases;
        let Some(token) = token else {
            if request.python {
                let remedy =
                    "the Python tests drive the rig too, so the run has to borrow your lease";
                return Err(Failure::invalid_argument("`python` needs `lease`", remedy));
            }
            let may_not_queue = request.queue == Some(Span::default());
            let is_refused = may_not_queue && leases.is_held_without(None);
            return if is_refused { leases.check(None) } else { Ok(()) };
        };
        leases.check(Some(token))?;
        match self.under(token).iter().find(|run| run.kind == Kind::Reported) {
            Some(open) => Err(Failure::new(
                ErrorType::RigLeased,
                format!("run {} is open under this lease", open.id),
                "end it with close_run first",
            )),
            None => Ok(()),
        }
    }
}
