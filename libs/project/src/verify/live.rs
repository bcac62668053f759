//! Runs in a daemon, under a lease that is a trial, through the code of `hilctl run`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures::future::try_join_all;
use rigd_api::mutation::{Mutation, MutationType};
use rigd_api::ops::{LeaseAcquire, LeaseRelease, LeaseToken, RigStatus, RunTestSuite, SetTrial};
use rigd_api::runs::{Clock, Run, RunStatus, TestResult};
use rigd_base::values::Span;
use rigd_client::environment::lease_holder;
use rigd_client::lease::{self, Lease, Loan};
use rigd_rigfile::CanDriver;
use rigd_signals::DbcFile;
use rigd_signals::catalog::Catalog;
use rigd_suite::manifest::Role;
use rigd_suite::strength;

use super::{Options, in_order, unless_stopped};
use crate::interrupt::Interrupt;
use crate::prelude::*;
use crate::reports::Unread;
use crate::run::follow::{Follower, OnSignal, TestOutput};
use crate::run::python;
use crate::run::work::Work;

const ACTIVITY: &str = "hilctl verify";
const USUAL_QUEUE: Span = Span(Duration::from_secs(30));
/// A delay holds the first frame of its trial, so the device should be at rest by then.
const COMING_TO_REST: Duration = Duration::from_millis(500);

pub struct Live<'a> {
    bench: &'a Bench,
    work: &'a Work,
    project: &'a Project,
    request: RunTestSuite,
    /// This lease is borrowed, in place of acquiring one.
    borrowed: Option<LeaseToken>,
    /// This is set if the lease is the agent's, whose other calls must not see a mutation or count
    /// as trials.
    loan: Option<Arc<Loan>>,
    interrupt: &'a Interrupt,
}

/// The lease while it is a trial.
struct Held {
    token: LeaseToken,
    /// This is set if the lease was acquired for the trial.
    own: Option<Lease>,
    /// This connection ends the trial, even if the call is cancelled.
    ending: Option<Connection>,
    loan: Option<Arc<Loan>>,
}

impl Held {
    fn end(&mut self) -> impl Future<Output = Result<(), Failure>> + use<> {
        let connection = self.ending.take();
        let token = self.token.clone();
        let is_own = self.own.is_some();
        let loan = self.loan.take();
        async move {
            let _until_the_trial_has_ended = loan;
            let Some(mut connection) = connection else { return Ok(()) };
            let end = SetTrial { end: true, mutation: None };
            connection.call_with(&end, Some(&token)).await?;
            if is_own {
                connection.call_with(&LeaseRelease {}, Some(&token)).await?;
            }
            Ok(())
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if let (true, Ok(runtime)) = (self.ending.is_some(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(self.end());
        }
    }
}

fn cut_short(run: &Run) -> Failure {
    let problem = run.problem.as_deref().unwrap_or("it was stopped");
    let was_lost = matches!(run.status, RunStatus::Aborted | RunStatus::Interrupted);
    Failure::new(
        if was_lost { ErrorType::Interrupted } else { ErrorType::GateFailed },
        printable(&format!("{} did not run to its end: {problem}", run.origin.suite_name)),
        "`hilctl run` of the suite, or its own framework, shows more",
    )
}

impl<'a> Live<'a> {
    pub async fn on(
        bench: &'a Bench,
        work: &'a Work,
        project: &'a Project,
        options: &Options,
        interrupt: &'a Interrupt,
    ) -> Result<Self, Failure> {
        let mut connection = bench.connect().await?;
        let request = RunTestSuite {
            suites: work.manifests.clone(),
            files: work.gathered.send(&mut connection, project).await?,
            clock: options.clock,
            queue: options.queue.or(Some(USUAL_QUEUE)),
            python: work.with_python.is_some(),
            ..RunTestSuite::default()
        };
        python::check_options(work, &request).map_err(Error::into_failure)?;
        if !request.suites.is_empty() {
            // Taking the lease stops what others have started, so a suite with mistakes must not.
            let dry = RunTestSuite { dry_run: true, ..request.clone() };
            connection.call_with(&dry, None).await?;
        }
        let source = bench.lease_source();
        let is_usable = match source.token() {
            Some(token) => is_held(&mut connection, &token).await,
            None => false,
        };
        let (borrowed, loan) = match (is_usable, &source.inherited, &source.keeper) {
            (true, Some(token), _) => (Some(token.clone()), None),
            (true, None, Some(keeper)) => keeper.lend().unzip(),
            _ => (None, None),
        };
        Ok(Self { bench, work, project, request, borrowed, loan: loan.map(Arc::new), interrupt })
    }

    /// Gives the rig's name, the DBCs of the suites and of the rig, and whether the rig has no
    /// device.
    pub async fn survey(&self) -> Result<(String, Vec<Catalog>, bool), Failure> {
        let status = self.bench.call(&RigStatus {}).await?;
        let buses = Vec::from_iter(status.buses.iter().map(|bus| bus.name.clone()));
        let mut catalogs = Vec::new();
        for manifest in &self.work.gathered.manifests {
            let named =
                manifest.files_needed().into_iter().filter(|needed| needed.role == Role::Dbc);
            let files = Vec::from_iter(named.filter_map(|needed| {
                let read =
                    |path: &String| Some((path.into(), self.work.gathered.files.bytes(path)?));
                let (path, bytes) = needed.paths.iter().find_map(read)?;
                Some(DbcFile { path, bytes: bytes[..].into() })
            }));
            let mut catalog = Catalog::default();
            // The daemon has loaded the same files, and knows best which bus they are for.
            buses.iter().for_each(|bus| drop(catalog.load(bus, files.clone())));
            catalogs.extend((!files.is_empty()).then_some(catalog));
        }
        catalogs.push(self.bench.connect().await?.catalog(&buses).await?);
        let has_no_device = status.ecus.is_empty()
            && status.targets.is_empty()
            && status.buses.iter().all(|bus| bus.driver == CanDriver::Virtual);
        Ok((status.name, catalogs, has_no_device))
    }

    async fn hold(&self) -> Result<Held, Failure> {
        let connection = self.bench.connect().await?;
        if let Some(token) = self.borrowed.clone() {
            return Ok(Held {
                token,
                own: None,
                ending: Some(connection),
                loan: self.loan.clone(),
            });
        }
        let holder = lease_holder(ACTIVITY);
        let acquire = LeaseAcquire {
            ttl: Some(lease::USUAL_TTL),
            wait: self.request.queue,
            ..LeaseAcquire::by(holder)
        };
        let lease =
            unless_stopped(self.interrupt, self.bench.acquire_lease(&acquire, &|_| {})).await?;
        Ok(Held {
            token: lease.token.clone(),
            own: Some(lease),
            ending: Some(connection),
            loan: None,
        })
    }

    /// Holds the rig while `work` goes on.
    async fn holding<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        work: impl FnOnce(LeaseToken) -> F,
    ) -> Result<T, Failure> {
        let mut held = self.hold().await?;
        let lost = async {
            match &held.own {
                Some(lease) => lease.keep().await,
                None => std::future::pending().await,
            }
        };
        let outcome = tokio::select! {
            outcome = work(held.token.clone()) => outcome,
            failure = lost => Err(failure),
        };
        if let Err(failure) = held.end().await {
            self.project.observer.tell(Notice::Warning(&failure.summary));
        }
        outcome
    }

    async fn try_once(
        &self,
        token: &LeaseToken,
        mutation: Option<&Mutation>,
    ) -> Result<(Vec<TestResult>, Clock), Failure> {
        let follower = Follower {
            bench: self.bench,
            observer: &*self.project.observer,
            interrupt: self.interrupt.clone(),
            on_signal: OnSignal::Cancel,
            output: TestOutput::Hidden,
        };
        let mut connection = self.bench.connect().await?;
        if mutation.is_some_and(|mutation| mutation.mutation_type == MutationType::Latency) {
            tokio::time::sleep(COMING_TO_REST).await;
        }
        let trial = SetTrial { mutation: mutation.cloned(), end: false };
        unless_stopped(self.interrupt, connection.call_with(&trial, Some(token))).await?;
        let running = python::run_with(self.work, self.request.clone(), &follower, token.clone());
        // It heeds a signal by itself, and first lets the tests tear down.
        let reports = running.await.map_err(Error::into_failure);
        let reports = unless_stopped(self.interrupt, std::future::ready(reports)).await?;
        let mut results = Vec::new();
        let mut clock = Clock::Simulated;
        for run in reports.iter().map(|report| &report.run) {
            // A framework may give up at a failure, and the tests after it then count as not run.
            let gave_up = mutation.is_some() && run.status == RunStatus::Cancelled;
            if run.status != RunStatus::Completed && !gave_up {
                return Err(cut_short(run));
            } else if run.origin.clock == Clock::Real {
                clock = Clock::Real;
            }
            // A report keeps the steps of only its first results.
            let mut unread = Unread::all_of(run.run_id);
            loop {
                let (more, list) = unread.next(&mut connection, None).await?;
                let keep =
                    |result| if mutation.is_some() { strength::abridged(result) } else { result };
                results.extend(more.into_iter().map(keep));
                if !list.truncated {
                    break;
                }
            }
        }
        Ok((results, clock))
    }

    pub async fn baseline(&self) -> Result<(Vec<TestResult>, Clock), Failure> {
        self.holding(|token| async move { self.try_once(&token, None).await }).await
    }

    /// Runs the mutations that no other daemon has taken.
    async fn take_turns(
        &self,
        mutations: &[Mutation],
        next: &AtomicUsize,
    ) -> Result<Vec<(usize, Vec<TestResult>)>, Failure> {
        self.holding(|token| async move {
            let mut done = Vec::new();
            loop {
                let place = next.fetch_add(1, Ordering::Relaxed);
                let Some(mutation) = mutations.get(place) else { return Ok(done) };
                let number = place + 1;
                let count = mutations.len();
                let label = &mutation.label;
                self.project
                    .observer
                    .tell(Notice::Remark(&format!("Mutation {number} of {count}: {label}")));
                done.push((place, self.try_once(&token, Some(mutation)).await?.0));
            }
        })
        .await
    }

    /// The results are in the order of `mutations`. `twins` are daemons with the same rig, which
    /// share the work.
    pub async fn run_each(
        &self,
        twins: &[Bench],
        mutations: &[Mutation],
    ) -> Result<Vec<Vec<TestResult>>, Failure> {
        let options = Options { clock: self.request.clock, ..Options::default() };
        let mut others = Vec::new();
        for twin in twins {
            others.push(Live::on(twin, self.work, self.project, &options, self.interrupt).await?);
        }
        let next = AtomicUsize::new(0);
        let mut workers = Vec::new();
        for live in [self].into_iter().chain(&others).take(mutations.len()) {
            workers.push(live.take_turns(mutations, &next));
        }
        Ok(in_order(try_join_all(workers).await?))
    }
}

async fn is_held(connection: &mut Connection, token: &LeaseToken) -> bool {
    let renew = LeaseAcquire::by(lease_holder(ACTIVITY));
    connection.call_with(&renew, Some(token)).await.is_ok()
}
