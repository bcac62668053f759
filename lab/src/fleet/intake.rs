//! Accepting a run or a schedule. What could not be run is refused now, and not when its turn comes.

use rigd_api::labels::{BENCH, HAS, Selector};
use rigd_api::ops::{
    CreateSchedule, CreateSuite, DryRun, LeaseToken, RunPart, RunStarted, RunTestSuite,
    SuiteStored, TriggerRun,
};
use rigd_api::runs::{DEFAULT_PROJECT, RunId, ScheduleId, SuiteFile, leaves_no_verdict};
use rigd_base::text::{counted, printable};
use rigd_base::{ErrorType, Failure, limits};
use rigd_client::{Connection, upload};
use rigd_frames::Name;
use rigd_history::{History, Submission};
use serde_json::Value;

use super::job::{Order, Plan};
use super::placement::Demand;
use super::state::Entry;
use super::suites::Suites;
use super::{Fleet, random_token, shards};

/// A request that this many benches refuse is refused.
const BENCHES_ASKED: usize = 3;
/// Kept files beyond this many bytes go to a bench as artifacts, since a request has a limit.
const INLINE_BYTES: usize = limits::REQUEST_BYTES / 2;

struct Checked {
    order: Order,
    suites: Suites,
    /// It is `None` if no bench that matches could be asked.
    dry_run: Option<DryRun>,
}

impl Fleet {
    pub(super) fn check_possible(&self, selector: &Selector) -> Result<(), Failure> {
        let why = self.pool.read(|placement| placement.why_impossible(selector));
        why.map_or(Ok(()), |why| {
            let remedy = "`hilctl rigs list` shows the labels; a suite's `hardware.required` asks \
                          for the label `has`";
            Err(Failure::new(ErrorType::UnknownResource, printable(&why), remedy))
        })
    }

    async fn check(&self, user: &Name, mut request: RunTestSuite) -> Result<Checked, Failure> {
        if request.python {
            let summary = "a lab does not run tests in Python, which need the client's lease";
            return Err(Failure::invalid_argument(summary, "run them with `hilctl run`"));
        }
        let mut suites = Suites::of(&request, &self.files).await?;
        let mut selector = request.on.take().unwrap_or_default();
        if let Some(bench) = request.rig_name.take() {
            selector = selector.and(BENCH, bench.trim());
        }
        let selector = suites.required.iter().fold(selector, |all, name| all.and(HAS, name));
        self.check_possible(&selector)?;
        request.project =
            request.project.map(|name| name.trim().to_owned()).filter(|name| !name.is_empty());
        let (user, suite_name) = (user.clone(), suites.name());
        let order =
            Order { user, key: random_token(), request, suite_name, selector, borrowed: None };
        if order.is_health_check() {
            self.store.state.lock().check_triage(&order.user)?;
            if order.request.shards.is_some_and(|shards| shards > 1) {
                let summary = "a health suite judges one bench, so it cannot have --shards";
                return Err(Failure::invalid_argument(summary, "run it on each, with --bench"));
            }
        }

        let mut refusal = None;
        let benches = self.pool.read(|placement| placement.connected(&demand_of(&order)));
        for bench in benches.iter().take(BENCHES_ASKED) {
            match self.dry_run(&order, bench).await {
                Ok(dry_run) => return Ok(Checked { order, suites, dry_run: Some(dry_run) }),
                Err(failure) if leaves_no_verdict(failure.error_type) => {}
                Err(failure) => drop(refusal.get_or_insert(failure)),
            }
        }
        refusal.or(suites.mistakes.take()).map_or(Ok(Checked { order, suites, dry_run: None }), Err)
    }

    /// Connects to a bench as the order's user, and gives it the artifacts that the order names.
    pub(super) async fn provide(&self, order: &Order, bench: &Name) -> Result<Connection, Failure> {
        let mut connection = self.lab.bench_as(bench.clone(), order.user.clone()).connect().await?;
        for id in order.artifacts() {
            let (name, bytes) = self.files.artifact(id).await?;
            upload::bytes(&mut connection, &name, &bytes).await?;
        }
        Ok(connection)
    }

    /// A bench answers this also while it is leased.
    pub(super) async fn dry_run(&self, order: &Order, bench: &Name) -> Result<DryRun, Failure> {
        let project = order.request.project.clone().unwrap_or_else(|| DEFAULT_PROJECT.to_owned());
        let asked = order.request.gate;
        let standing = self.store.ask(move |history| {
            let gate = asked.map_or_else(|| history.gate_mode(&project), Ok)?;
            Ok((gate, history.excuses(&project, gate)?))
        });
        let (gate, excuses) = standing.await?;
        let request = for_bench(order, RunPart { excuses, ..RunPart::default() });
        let request = RunTestSuite { dry_run: true, gate: Some(gate), ..request };
        self.provide(order, bench).await?.call_untyped(&request).await?.parse()
    }

    pub(super) async fn plan(&self, order: &Order, dry_run: DryRun) -> Result<Plan, Failure> {
        let DryRun { clock, tests, .. } = dry_run;
        // More parts than benches would only flash some of them twice.
        let benches = self.pool.read(|placement| placement.in_pool(&demand_of(order)).count());
        let shards = order.request.shards.map_or(1, |shards| shards as usize);
        let shards = if benches > 0 { shards.min(benches) } else { shards };
        let project = order.request.project.clone().unwrap_or_else(|| DEFAULT_PROJECT.to_owned());
        let planning = self.store.ask(move |history| {
            let durations =
                if shards > 1 { history.durations(&project, clock)? } else { [].into() };
            Ok(Plan { clock, parts: shards::split(&tests, &durations, shards), tests })
        });
        planning.await
    }

    /// Queues a run, or says what it would do. It borrows `lease` if only one bench matches.
    pub(super) async fn submit(
        &self,
        user: &Name,
        request: RunTestSuite,
        lease: Option<LeaseToken>,
        schedule: Option<ScheduleId>,
    ) -> Result<RunStarted, Failure> {
        let Checked { mut order, suites, dry_run } = self.check(user, request).await?;
        let demand = demand_of(&order);
        if order.request.dry_run {
            return dry_run.map(RunStarted::Dry).ok_or_else(|| self.none_connected(&demand));
        } else if self.store.state.lock().jobs.len() >= limits::LAB_RUNS {
            let summary =
                format!("the lab has {} runs queued, which is the limit", limits::LAB_RUNS);
            return Err(Failure::new(ErrorType::TooManyJobs, summary, "cancel_run ends one"));
        }
        if let Some(token) = lease
            && let [bench] = &self.pool.read(|placement| placement.connected(&demand))[..]
        {
            order.borrowed = Some((bench.clone(), token));
        }
        let plan = match dry_run {
            Some(dry_run) => Some(self.plan(&order, dry_run).await?),
            None => None,
        };
        let (wait, fleet) = (order.request.wait, self.clone());
        let queueing = self.finish(async move {
            let entry = Entry::Submitted { order: Box::new(order), suites, plan, schedule };
            let run: RunId =
                serde_json::from_value(fleet.store.commit(entry).await?).expect("it is an id");
            fleet.carry_out(run);
            Ok(run)
        });
        let run = queueing.await?;
        Ok(RunStarted::Queued(Box::new(self.follow(run.into(), wait).await?)))
    }

    pub(super) fn none_connected(&self, demand: &Demand) -> Failure {
        let obstacles = self.pool.read(|placement| placement.obstacles(demand));
        let summary = printable(&format!("no bench that matches can be used: {obstacles}"));
        Failure::new(ErrorType::DaemonUnreachable, summary, "`hilctl rigs list` shows the benches")
    }

    /// Makes a request from a submission out of the history, with all its files in it.
    async fn kept(
        &self,
        submission: impl FnOnce(&History) -> Result<Submission, Failure> + Send + 'static,
    ) -> Result<RunTestSuite, Failure> {
        let Submission { mut request, files } = self.store.ask(submission).await?;
        let mut total = 0;
        for (path, bytes) in files {
            total += bytes.len();
            let text =
                str::from_utf8(&bytes).ok().filter(|_| total < INLINE_BYTES).map(str::to_owned);
            let artifact = match text {
                Some(_) => None,
                None => Some(self.files.keep_artifact(&path, &bytes).await?),
            };
            request.files.push(SuiteFile { path, text, artifact });
        }
        Ok(request)
    }

    pub(super) async fn trigger(
        &self,
        user: &Name,
        asked: TriggerRun,
        lease: Option<LeaseToken>,
        schedule: Option<ScheduleId>,
    ) -> Result<RunStarted, Failure> {
        self.check_not_revoked(user)?;
        let request = self.kept(move |history| Submission::of_kept_suites(history, &asked)).await?;
        self.submit(user, request, lease, schedule).await
    }

    pub(super) async fn store_suite(
        &self,
        user: &Name,
        asked: CreateSuite,
    ) -> Result<SuiteStored, Failure> {
        let request = RunTestSuite::from(asked);
        let request =
            self.kept(move |history| Submission::with_kept_files(history, &request)).await?;
        let Checked { order, suites, .. } = self.check(user, request).await?;
        let project = order.request.project.unwrap_or_else(|| DEFAULT_PROJECT.to_owned());
        let (suite_name, test_count) = (order.suite_name, suites.entries[0].tests.len());
        let tests = counted(test_count, "test");
        let summary =
            printable(&format!("stored {suite_name}, with {tests}, in the project {project}"));
        self.store
            .commit(Entry::Stored { user: user.clone(), project, suites, schedule: None })
            .await?;
        Ok(SuiteStored { summary, suite_name, test_count })
    }

    pub(super) async fn store_schedule(
        &self,
        user: &Name,
        mut asked: CreateSchedule,
    ) -> Result<Value, Failure> {
        let (files, run) = (std::mem::take(&mut asked.files), asked.run());
        let brings_suites = !files.is_empty();
        let request = self.kept(move |history| match brings_suites {
            true => Submission::with_kept_files(history, &RunTestSuite { files, ..run.into() }),
            false => Submission::of_kept_suites(history, &run),
        });
        let Checked { suites, .. } = self.check(user, request.await?).await?;
        let suites = if brings_suites { suites } else { Suites::default() };
        let project = asked.project.clone().unwrap_or_else(|| DEFAULT_PROJECT.to_owned());
        let schedule = Some(Box::new(asked));
        self.store.commit(Entry::Stored { user: user.clone(), project, suites, schedule }).await
    }
}

pub fn demand_of(order: &Order) -> Demand {
    let is_health_check = order.is_health_check();
    Demand { selector: order.selector.clone(), avoids: [].into(), is_health_check }
}

/// The request as a bench takes it. The queue is the lab's, so it waits for no lease there.
pub fn for_bench(order: &Order, part: RunPart) -> RunTestSuite {
    RunTestSuite {
        assigned: Some(part),
        shards: None,
        priority: None,
        queue: Some(Default::default()),
        wait: None,
        ..order.request.clone()
    }
}
