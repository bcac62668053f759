//! Runs in a daemon, under a lease that is a trial, through the code of `hilctl run`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures::future::try_join_all;
use rigd_api::catalog::Catalog;
use rigd_api::mutation::{Mutation, MutationType};
use rigd_api::ops::{LeaseAcquire, LeaseRelease, LeaseToken, RigStatus, RunTestSuite, SetTrial};
use rigd_api::rig::CanDriver;
use rigd_api::runs::{Clock, Run, RunStatus, TestResult};
use rigd_base::text::printable;
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_signals::DbcFile;
use rigd_suite::manifest::Role;
use rigd_suite::strength;

use super::{Options, failure_of, in_order, unless_stopped};
use crate::commands::run::follow::{Follower, OnSignal};
use crate::commands::run::python;
use crate::commands::run::work::Work;
use crate::connection::Connection;
use crate::lease::automatic::{Keeper, Loan};
use crate::lease::{self, Lease, call_with};
use crate::reports::Unread;
use crate::roots::Roots;
use crate::signals::Stop;
use crate::target::Target;
use crate::{dbcs, output};

const USUAL_QUEUE: Span = Span(Duration::from_secs(30));
/// A delay holds the first frame of its trial, so the device should be at rest by then.
const COMING_TO_REST: Duration = Duration::from_millis(500);

pub struct Live<'a> {
    target: &'a Target,
    work: &'a Work,
    roots: &'a Roots,
    request: RunTestSuite,
    /// The lease to borrow.
    borrowed: Option<LeaseToken>,
    /// If it is the agent's, whose other calls must not see a mutation or count as trials.
    loan: Option<Arc<Loan>>,
    stop: &'a Stop,
}

/// The lease while it is a trial.
struct Held {
    token: LeaseToken,
    /// If it was taken for this.
    own: Option<Lease>,
    /// For ending it, even if the call is cancelled.
    parting: Option<Connection>,
    loan: Option<Arc<Loan>>,
}

impl Held {
    fn end(&mut self) -> impl Future<Output = Result<(), Failure>> + use<> {
        let (connection, token, is_own) =
            (self.parting.take(), self.token.clone(), self.own.is_some());
        let loan = self.loan.take();
        async move {
            let _until_the_trial_has_ended = loan;
            let Some(mut connection) = connection else { return Ok(()) };
            let end = SetTrial { end: true, mutation: None };
            call_with(&mut connection, &end, Some(&token)).await?;
            if is_own {
                call_with(&mut connection, &LeaseRelease {}, Some(&token)).await?;
            }
            Ok(())
        }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if let (true, Ok(runtime)) = (self.parting.is_some(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(self.end());
        }
    }
}

fn cut_short(run: &Run) -> Failure {
    let problem = run.problem.as_deref().unwrap_or("it was stopped");
    Failure::new(
        ErrorType::Interrupted,
        printable(&format!("{} did not run to its end: {problem}", run.origin.suite_name)),
        "`hilctl run` of the suite, or its own framework, shows more",
    )
}

impl<'a> Live<'a> {
    pub async fn on(
        target: &'a Target,
        work: &'a Work,
        roots: &'a Roots,
        options: &Options,
        stop: &'a Stop,
    ) -> Result<Self, Failure> {
        let mut connection = target.connect().await?;
        let request = RunTestSuite {
            suites: work.manifests.clone(),
            files: work.gathered.send(&mut connection, roots).await?,
            clock: options.clock,
            queue: options.queue.or(Some(USUAL_QUEUE)),
            python: work.with_python.is_some(),
            ..RunTestSuite::default()
        };
        python::check_options(work, &request).map_err(failure_of)?;
        if !request.suites.is_empty() {
            // Taking the lease stops what others have started, so a suite with mistakes must not.
            let dry = RunTestSuite { dry_run: true, ..request.clone() };
            call_with(&mut connection, &dry, None).await?;
        }
        // The lease of this process is for the daemon that it was started with.
        let (borrowed, loan) = match lease::of_this_process() {
            Some(token) if !is_held(&mut connection, &token).await => (None, None),
            token if lease::inherited().is_some() => (token, None),
            Some(_) => Keeper::lend().unzip(),
            None => (None, None),
        };
        Ok(Self { target, work, roots, request, borrowed, loan: loan.map(Arc::new), stop })
    }

    /// The rig's name, the DBCs of the suites and of the rig, and whether the rig has no device.
    pub async fn survey(&self) -> Result<(String, Vec<Catalog>, bool), Failure> {
        let status = self.target.connect().await?.call(&RigStatus {}).await?;
        let buses = Vec::from_iter(status.buses.iter().map(|bus| bus.name.clone()));
        let mut catalogs = Vec::new();
        for manifest in &self.work.gathered.manifests {
            let named = manifest.files_needed().into_iter().filter(|it| it.role == Role::Dbc);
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
        catalogs.push(dbcs::of_buses(self.target, &buses, &[]).await.map_err(failure_of)?);
        let has_no_device = status.ecus.is_empty()
            && status.targets.is_empty()
            && status.buses.iter().all(|bus| bus.driver == CanDriver::Virtual);
        Ok((status.name, catalogs, has_no_device))
    }

    async fn hold(&self) -> Result<Held, Failure> {
        let mut connection = self.target.connect().await?;
        if let Some(token) = self.borrowed.clone() {
            return Ok(Held {
                token,
                own: None,
                parting: Some(connection),
                loan: self.loan.clone(),
            });
        }
        let (holder, ttl) = (lease::holder_doing("hilctl verify"), lease::USUAL_TTL.parse().ok());
        let ask = LeaseAcquire { holder, ttl, wait: self.request.queue };
        let lease = unless_stopped(self.stop, Lease::take(&mut connection, &ask)).await?;
        Ok(Held {
            token: lease.token.clone(),
            own: Some(lease),
            parting: Some(connection),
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
                Some(lease) => lease.keep(self.target).await,
                None => std::future::pending().await,
            }
        };
        let outcome = tokio::select! {
            outcome = work(held.token.clone()) => outcome,
            failure = lost => Err(failure),
        };
        if let Err(failure) = held.end().await {
            output::warn(&failure.summary);
        }
        outcome
    }

    async fn try_once(
        &self,
        token: &LeaseToken,
        mutation: Option<&Mutation>,
    ) -> Result<(Vec<TestResult>, Clock), Failure> {
        let mut follower =
            Follower::new(self.target, OnSignal::Cancel, true).map_err(failure_of)?;
        (follower.quiet, follower.stop) = (true, self.stop.clone());
        let mut connection = self.target.connect().await?;
        if mutation.is_some_and(|it| it.mutation_type == MutationType::Latency) {
            tokio::time::sleep(COMING_TO_REST).await;
        }
        let trial = SetTrial { mutation: mutation.cloned(), end: false };
        unless_stopped(self.stop, call_with(&mut connection, &trial, Some(token))).await?;
        let running = python::run_with(self.work, self.request.clone(), &follower, token.clone());
        // It heeds a signal by itself, and first lets the tests tear down.
        let reports = running.await.map_err(failure_of);
        let reports = unless_stopped(self.stop, std::future::ready(reports)).await?;
        let (mut results, mut clock) = (Vec::new(), Clock::Simulated);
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
                let keep = |it| if mutation.is_some() { strength::abridged(it) } else { it };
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
                let (number, count, label) = (place + 1, mutations.len(), &mutation.label);
                output::remark(&format!("Mutation {number} of {count}: {label}"));
                done.push((place, self.try_once(&token, Some(mutation)).await?.0));
            }
        })
        .await
    }

    /// In the order of `mutations`. `twins` are daemons with the same rig, which share the work.
    pub async fn run_each(
        &self,
        twins: &[Target],
        mutations: &[Mutation],
    ) -> Result<Vec<Vec<TestResult>>, Failure> {
        let (options, mut others) =
            (Options { clock: self.request.clock, ..Options::default() }, Vec::new());
        for twin in twins {
            others.push(Live::on(twin, self.work, self.roots, &options, self.stop).await?);
        }
        let (next, mut workers) = (AtomicUsize::new(0), Vec::new());
        for live in [self].into_iter().chain(&others).take(mutations.len()) {
            workers.push(live.take_turns(mutations, &next));
        }
        Ok(in_order(try_join_all(workers).await?))
    }
}

async fn is_held(connection: &mut Connection, token: &LeaseToken) -> bool {
    let renew =
        LeaseAcquire { holder: lease::holder_doing("hilctl verify"), ttl: None, wait: None };
    call_with(connection, &renew, Some(token)).await.is_ok()
}
