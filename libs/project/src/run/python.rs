//! Suites whose tests run on this side, in a Python that borrows our lease.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rigd_api::ops::{
    BeginTest, CloseRun, EndTest, FlashFirmware, GetRunSummary, Json, LeaseAcquire, LeaseToken,
    OpenRun, RigStop, RunTestSuite,
};
use rigd_api::runs::{Clock, RunId, RunStatus, is_fault_of_image};
use rigd_client::{LocalSocket, environment, lease};
use rigd_report::Report;
use tokio::process::{Child, Command};
use tokio::time::timeout;

use super::follow::{Follower, TestOutput, queued};
use super::framework::{INSTALL, interpreter};
use super::selection;
use super::work::{Foreign, Work};
use crate::interrupt::Interrupt;
use crate::prelude::*;
use crate::reports;

/// This is how long the worker has to end by itself once its run is over.
const GRACE: Duration = Duration::from_secs(2);

/// An option that a suite would ignore is refused.
pub fn check_options(work: &Work, request: &RunTestSuite) -> Result<()> {
    let options = [
        ("--suite-type", request.suite_type.is_some()),
        ("--repeat", request.repeat.is_some_and(|count| count != 1)),
        ("--clock simulated", request.clock == Some(Clock::Simulated)),
        ("--gate", request.gate.is_some()),
    ];
    match work.foreign.first().zip(options.iter().find(|(_, is_given)| *is_given)) {
        Some((suite, (option, _))) => Err(Error::input(
            format!(
                "{option} does not work with {}, which {} runs",
                suite.name,
                suite.framework.module()
            ),
            "leave it out, or name only the other suites",
        )),
        None => Ok(()),
    }
}

/// Gives one report for the manifests' own tests, and one for each suite of another framework.
pub async fn run(
    work: &Work,
    request: RunTestSuite,
    follower: &Follower<'_>,
) -> Result<Vec<Report>> {
    let Follower { bench, observer, .. } = follower;
    if let Some(token) = &bench.lease_source().inherited {
        return run_with(work, request, follower, token.clone()).await;
    }
    let holder = environment::lease_holder("hilctl run");
    let acquire = LeaseAcquire {
        ttl: Some(lease::USUAL_TTL),
        wait: request.queue,
        ..LeaseAcquire::by(holder)
    };
    let on_busy = |busy: &Failure| observer.tell(Notice::Note(&format!("Waiting: {busy}")));
    let lease = tokio::select! {
        lease = bench.acquire_lease(&acquire, &on_busy) => lease?,
        () = follower.interrupt.requested() => {
            return Err(Error::Local("stopped while waiting for the bench".into()));
        }
    };
    let keep = async {
        // The daemon aborts the run that it was lent to, and that ends the wait.
        observer.tell(Notice::Warning(&lease.keep().await.summary));
        std::future::pending().await
    };
    let reports = tokio::select! {
        reports = run_with(work, request, follower, lease.token.clone()) => reports,
        never = keep => never,
    };
    if let Err(failure) = lease.release().await {
        observer.tell(Notice::Warning(&failure.summary));
    }
    reports
}

/// Works as [`run`] does, under a lease that the caller keeps.
pub async fn run_with(
    work: &Work,
    request: RunTestSuite,
    follower: &Follower<'_>,
    token: LeaseToken,
) -> Result<Vec<Report>> {
    let socket = LocalSocket::open(follower.bench)
        .map_err(|cause| Error::io("cannot make a socket for the tests", cause))?;
    let session = Session { work, follower, socket: socket.path(), token };
    let on_failure = |failure: Failure| follower.observer.tell(Notice::Warning(&failure.summary));
    socket.serve_during(Box::pin(session.run_all(request)), on_failure).await
}

struct Session<'a> {
    work: &'a Work,
    follower: &'a Follower<'a>,
    socket: &'a Path,
    token: LeaseToken,
}

impl Session<'_> {
    async fn call<T: Json>(&self, request: &T) -> Result<T::Response> {
        let mut connection = self.follower.bench.connect().await?;
        Ok(connection.call_with(request, Some(&self.token)).await?)
    }

    async fn run_all(self, mut request: RunTestSuite) -> Result<Vec<Report>> {
        let mut reports = Vec::new();
        if !request.suites.is_empty() {
            reports.push(self.run_manifests(&request).await?);
            request.firmware = None;
        }
        for suite in &self.work.foreign {
            let ends_it = |Report { run, .. }: &Report| {
                let has_failed = run.totals.failed + run.totals.errored + run.totals.blocked > 0;
                run.status != RunStatus::Completed || (request.until_fail && has_failed)
            };
            if reports.last().is_some_and(ends_it) {
                break;
            }
            if self.follower.interrupt.has_come() {
                let problem = Some("it was cancelled".to_owned());
                reports.push(self.record_unrun(suite, &request, problem).await?);
                break;
            }
            if let Some(reason) = &suite.blocked {
                reports.push(self.record_blocked(suite, &request, reason).await?);
                continue;
            }
            reports.push(self.run_foreign(suite, &request).await?);
            request.firmware = None;
        }
        // A selection need not match in every framework.
        let is_idle = |Report { run, .. }: &Report| {
            run.status == RunStatus::Completed && run.totals.total == run.totals.skipped
        };
        if selects(self.work) && !reports.iter().all(is_idle) {
            reports.retain(|report| !is_idle(report));
        }
        Ok(reports)
    }

    async fn run_manifests(&self, request: &RunTestSuite) -> Result<Report> {
        let run_id = queued(self.call(request).await?)?.run.run_id;
        if !request.python {
            return self.follower.follow(run_id).await;
        }
        let mut command = self.python("rigd.crucihil");
        let mut worker = spawn(command.args(["--run", &run_id.to_string()]));
        let watch_worker = async {
            let problem = match &mut worker {
                Ok(worker) => ended(worker.wait().await),
                Err(problem) => problem.clone(),
            };
            let state = self.call(&GetRunSummary { run_id: run_id.into(), wait: None }).await;
            if state.is_ok_and(|state| !state.run.status.is_over()) {
                let summary = format!("Python did not see the run through: {problem}");
                self.follower.observer.tell(Notice::Error(&summary, INSTALL));
                self.follower.cancel(run_id).await;
            }
            std::future::pending().await
        };
        let report = tokio::select! {
            report = self.follower.follow(run_id) => report,
            never = watch_worker => never,
        };
        if let Ok(worker) = &mut worker {
            let _ = timeout(GRACE, worker.wait()).await;
        }
        report
    }

    async fn run_foreign(&self, suite: &Foreign, request: &RunTestSuite) -> Result<Report> {
        if let Err(error) = self.prepare(request).await {
            let is_of_image =
                matches!(&error, Error::Failure(failure) if is_fault_of_image(failure.error_type));
            let run_id = self.open(suite, request).await?;
            let problem = Some(error.to_string());
            self.call(&CloseRun { run_id, problem, no_verdict: !is_of_image }).await?;
            return self.fetch(run_id).await;
        }
        let folder = tempfile::tempdir().map_err(|cause| Error::io("cannot use $TMPDIR", cause))?;
        let run_file = folder.path().join("run");
        let end_file = folder.path().join("end");
        let mut command = self.python(suite.framework.module());
        if self.follower.output == TestOutput::Hidden {
            command.args(suite.framework.options_of_a_trial(folder.path()));
        }
        command.args(suite.framework.options(&suite.tags, request.until_fail)).arg(&suite.tests);
        command.env("RIGD_RUN_FILE", &run_file).env("RIGD_SUITE_NAME", &suite.name);
        let labels = [
            ("RIGD_PROJECT", &request.project),
            ("RIGD_SUITE_VERSION", &suite.version),
            ("RIGD_SERIAL", &request.serial),
            ("RIGD_PRODUCT", &request.product),
            ("RIGD_PHASE", &request.phase),
            ("RIGD_OPERATOR", &request.operator),
        ];
        command.envs(labels.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?))));
        command
            .env("RIGD_END_FILE", &end_file)
            .env(selection::VARIABLE, json!(suite.named).to_string());
        let status = match spawn(&mut command) {
            Ok(child) => self.wait_for(child).await?,
            Err(problem) => return self.record_unrun(suite, request, Some(problem)).await,
        };
        let code = status.code();
        let module = suite.framework.module();
        let run_id = std::fs::read_to_string(run_file).ok().and_then(|id| id.parse::<RunId>().ok());
        let Some(run_id) = run_id else {
            let matched_none = selects(self.work) && suite.framework.found_no_test(code);
            let problem = format!("{module} reported no test, and ended with {status}; {INSTALL}");
            return self.record_unrun(suite, request, (!matched_none).then_some(problem)).await;
        };
        // It leaves its run open, and names the exit status that its results account for. So the
        // stored verdict is the one that we give.
        let accounted = std::fs::read_to_string(end_file).ok().and_then(|text| text.parse().ok());
        let problem = match accounted {
            None => Some(format!("{module} ended part-way, with {status}")),
            Some(_) if status.success() || code == accounted => None,
            Some(_) => Some(format!("{module} ended with {status}, which no test accounts for")),
        };
        // A run that it has closed itself, for a problem of its own, stays as it is.
        let _ = self.call(&CloseRun { run_id, problem, no_verdict: false }).await;
        self.fetch(run_id).await
    }

    /// Does what the daemon does at the start of a run of its own.
    async fn prepare(&self, request: &RunTestSuite) -> Result<()> {
        self.call(&RigStop {}).await?;
        if let Some(artifact) = request.firmware {
            let (target, address) = (&request.target, request.address);
            let flash = json!({"artifact": artifact, "target": target, "address": address});
            let flash = FlashFirmware::parse(flash)?;
            self.follower.observer.tell(Notice::Note(&self.call(&flash).await?.summary));
        }
        Ok(())
    }

    /// A signal interrupts it, so that it tears down. A second one kills it.
    async fn wait_for(&self, mut child: Child) -> Result<ExitStatus> {
        let pid = child.id().map(|pid| Pid::from_raw(pid.cast_signed()));
        let pass_on = async {
            self.follower.interrupt.requested().await;
            let again = Interrupt::on_termination()?;
            let _ = pid.map(|pid| kill(pid, Signal::SIGINT));
            again.requested().await;
            Err(Error::Local("stopped before the tests had torn down".into()))
        };
        tokio::select! {
            status = child.wait() => status.map_err(|cause| Error::io("cannot wait for Python", cause)),
            stopped = pass_on => stopped,
        }
    }

    /// Has the history and the reports show a suite that never got as far as a test.
    async fn record_unrun(
        &self,
        suite: &Foreign,
        request: &RunTestSuite,
        problem: Option<String>,
    ) -> Result<Report> {
        let run_id = self.open(suite, request).await?;
        self.call(&CloseRun { run_id, problem, no_verdict: false }).await?;
        self.fetch(run_id).await
    }

    /// Its tests are not known, so one result stands for them all.
    async fn record_blocked(
        &self,
        suite: &Foreign,
        request: &RunTestSuite,
        reason: &str,
    ) -> Result<Report> {
        let run_id = self.open(suite, request).await?;
        let test = json!({"run_id": run_id, "test_id": "*"});
        let reason = reason.trim_start_matches("it is blocked: ");
        let end =
            json!({"run_id": run_id, "test_id": "*", "status": "blocked", "errors": [reason]});
        self.call(&BeginTest::parse(test)?).await?;
        self.call(&serde_json::from_value::<EndTest>(end).expect("it is valid")).await?;
        self.call(&CloseRun { run_id, problem: None, no_verdict: false }).await?;
        self.follower.follow(run_id).await
    }

    async fn open(&self, suite: &Foreign, request: &RunTestSuite) -> Result<RunId> {
        let RunTestSuite { project, git_revision, triggered_by, .. } = request;
        let RunTestSuite { serial, product, phase, operator, .. } = request;
        let open = OpenRun::parse(json!({
            "suite_name": suite.name, "framework": suite.framework.module(),
            "project": project, "git_revision": git_revision, "triggered_by": triggered_by,
            "serial": serial, "product": product, "phase": phase, "operator": operator,
        }))?;
        Ok(self.call(&open).await?.run.run_id)
    }

    async fn fetch(&self, run_id: RunId) -> Result<Report> {
        Ok(reports::fetch(&mut self.follower.bench.connect().await?, run_id.into()).await?)
    }

    fn python(&self, module: &str) -> Command {
        let mut command = interpreter(module);
        command
            .env(environment::SOCKET_VARIABLE, self.socket)
            .env(environment::LEASE_VARIABLE, &self.token.0);
        // Ctrl-C is for us, who end things in order.
        command.stdin(Stdio::null()).process_group(0).kill_on_drop(true);
        match self.follower.output {
            TestOutput::Stdout => &mut command,
            TestOutput::Stderr => command.stdout(io::stderr()),
            TestOutput::Hidden => command.stdout(Stdio::null()),
        };
        command
    }
}

fn selects(work: &Work) -> bool {
    work.foreign.iter().any(|suite| !suite.named.is_empty() || !suite.tags.is_empty())
}

fn spawn(command: &mut Command) -> Result<Child, String> {
    let program = command.as_std().get_program().display().to_string();
    command.spawn().map_err(|cause| format!("cannot run {program}: {cause}"))
}

fn ended(status: io::Result<ExitStatus>) -> String {
    status.map_or_else(|cause| cause.to_string(), |status| format!("it ended with {status}"))
}
