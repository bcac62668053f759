//! Queueing a run of suites.

use std::sync::Arc;

use rigd_api::ops::{HEALTH_PROJECT, LeaseToken, ListSchedules, RunTestSuite};
use rigd_api::runs::RunId;
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_frames::Name;
use rigd_rigfile::Permission;

use super::active::{Kind, Terms};
use super::prepare::Prepared;
use super::queued::Queued;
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
        // A lab's leader asks again whenever it cannot know that its call has arrived.
        if let Some(assignment) = submission.request.assigned.as_ref().map(|part| part.id.clone())
            && let Some(run) =
                self.history.with(move |runs| runs.run_of_assignment(&assignment)).await?
        {
            return Ok(run);
        }
        self.check_lease(&submission.request, token)?;
        let Prepared { mut work, origin, mut sources } =
            self.prepare(caller, submission.clone()).await?;
        let trial = self.control.trials.of(token);
        work.mutation = trial.as_ref().and_then(|trial| trial.mutation.clone());
        let mut queued = Queued::new(work, trial.is_some());
        sources.leaves_project_alone = self.would_change_schedule(caller, &origin.project).await?;
        let terms = Terms {
            starter: caller.principal().clone(),
            kind: if queued.work.has_python() { Kind::WithPython } else { Kind::Declarative },
            planned: Some(queued.work.plan.result_count()),
            borrowed: token.cloned(),
            is_trial: trial.is_some(),
            reports: None,
        };
        let (dispatcher, caller) = (Arc::clone(dispatcher), caller.clone());
        let make_task: MakeTask = Box::new(move |runs, run| {
            let lease = run.token();
            if runs.all().len() > 1 || runs.control.leases.is_held_without(lease.as_ref()) {
                queued.drop_plan(submission);
            }
            let caller = caller.through_run(run.id);
            Box::pin(Task { writer: RunWriter { runs, run }, dispatcher, caller }.run(queued))
        });
        self.admit(origin, sources, terms, make_task).await
    }

    /// The table under `[callers]` that withholds `triage` from the caller, if one does.
    fn withholding_triage(&self, caller: &Caller) -> Option<Name> {
        let setup = self.control.hw.setup();
        let tables = caller.tables_in(&setup.file);
        setup.file.withheld_by(&tables, Permission::Triage, &Name::rig()).cloned()
    }

    /// A health run takes the bench out of a lab's pool or puts it back, as draining does.
    pub(super) fn check_may_judge_health(
        &self,
        caller: &Caller,
        project: &str,
    ) -> Result<(), Failure> {
        match self.withholding_triage(caller).filter(|_| project == HEALTH_PROJECT) {
            None => Ok(()),
            Some(name) => Err(Failure::new(
                ErrorType::PermissionDenied,
                format!(
                    "a run of the project `{HEALTH_PROJECT}` needs `triage`, which {name} lacks"
                ),
                format!("choose another project, or grant that under [callers.{name}.permissions]"),
            )),
        }
    }

    /// A schedule runs a project's suites as they were last run, and with its author's rights. A
    /// caller from whom `triage` is withheld must not decide what those are.
    async fn would_change_schedule(&self, caller: &Caller, project: &str) -> Result<bool, Failure> {
        if self.withholding_triage(caller).is_none() {
            return Ok(false);
        }
        let all = self.history.with(|history| history.list_schedules(&ListSchedules::default()));
        let schedules = all.await?.schedules;
        Ok(schedules.iter().any(|schedule| schedule.settings.project.as_deref() == Some(project)))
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
