//! Runs on the simulated clock, in hilctl itself, on all cores.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use futures::FutureExt;
use futures::future::try_join_all;
use rigd_api::mutation::Mutation;
use rigd_api::runs::{Clock, Excuse, TestResult};
use rigd_base::Failure;
use rigd_rigfile::RigFile;
use rigd_signals::catalog::Catalog;
use rigd_suite::executor::Stop;
use rigd_suite::plan::{Plan, Selection, Suite, Test};
use rigd_suite::runner::{self, Observer};
use rigd_suite::simulated::{self, SimulatedExecutor};
use rigd_suite::{check, strength};

use super::cores;
use crate::Error;
use crate::run::work::Work;

struct Kept {
    results: Vec<TestResult>,
    is_mutated: bool,
}

impl Observer for Kept {
    fn started(&mut self, _: &Suite, _: &Test) {}

    async fn finished(&mut self, result: TestResult) -> Result<Option<Excuse>, Stop> {
        self.results.push(if self.is_mutated { strength::abridged(result) } else { result });
        Ok(None)
    }
}

/// Stops the threads when the call is cancelled.
#[derive(Default)]
struct Cancel(Arc<AtomicBool>);

impl Drop for Cancel {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Gives `None` if the work is for the real clock. The daemon says so if that is not the one that
/// was asked for.
pub fn plan_of(
    work: &Work,
    rig: &Arc<RigFile>,
    clock: Option<Clock>,
) -> Result<Option<Plan>, Failure> {
    let suites = check::load(&work.manifests, &work.gathered.files, rig)?;
    let asks_for_real = suites.iter().any(|suite| suite.clock == Some(Clock::Real));
    let plan = Plan { suites, selection: Selection::default(), repeat: 1, until_fail: false };
    let is_real = clock.map_or(asks_for_real, |clock| clock == Clock::Real);
    Ok((!is_real && simulated::why_not(&plan).is_none()).then_some(plan))
}

/// Gives the rig's name, the DBCs as each suite sees them, and whether the rig has no device.
pub fn survey(plan: &Plan) -> (String, Vec<Catalog>, bool) {
    let rigs = || plan.suites.iter().map(|suite| &suite.rig);
    (
        rigs().next().map(|rig| rig.name.clone()).unwrap_or_default(),
        rigs().map(|rig| rig.catalog.clone()).collect(),
        rigs().all(|rig| rig.ecu.is_empty()),
    )
}

fn run_now(
    plan: &Plan,
    mutation: Option<&Mutation>,
    cancelled: &AtomicBool,
) -> Result<Vec<TestResult>, Failure> {
    let stopped = || cancelled.load(Ordering::Relaxed).then_some(Stop::Cancelled);
    let mut executor = SimulatedExecutor::new(None, stopped).mutated(mutation.cloned());
    let mut kept = Kept { results: Vec::new(), is_mutated: mutation.is_some() };
    let outcome = runner::run(plan, &mut executor, &mut kept).now_or_never();
    match outcome.expect("a simulated bench never waits") {
        Ok(()) => Ok(kept.results),
        Err(Stop::Lost(why)) => Err(Error::Local(why).into_failure()),
        Err(_) => Err(Error::Local("the run was cut short".into()).into_failure()),
    }
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

pub async fn run(plan: &Plan) -> Result<Vec<TestResult>, Failure> {
    let plan = plan.clone().for_trial(false);
    let cancel = Cancel::default();
    let cancelled = Arc::clone(&cancel.0);
    off_thread(move || run_now(&plan, None, &cancelled)).await
}

/// The results are in the order of `mutations`.
pub async fn run_each(
    plan: &Plan,
    mutations: &[Mutation],
) -> Result<Vec<Vec<TestResult>>, Failure> {
    let shared = Arc::new((plan.clone().for_trial(true), mutations.to_vec(), AtomicUsize::new(0)));
    let cancel = Cancel::default();
    let worker = |_| {
        let shared = Arc::clone(&shared);
        let cancelled = Arc::clone(&cancel.0);
        off_thread(move || {
            let (plan, mutations, next) = &*shared;
            let places = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            let taken = places.map_while(|place| Some((place, mutations.get(place)?)));
            let run = |(place, mutation)| Ok((place, run_now(plan, Some(mutation), &cancelled)?));
            taken.map(run).collect::<Result<Vec<_>, Failure>>()
        })
    };
    let runs = try_join_all((0..cores().min(mutations.len())).map(worker)).await?;
    Ok(super::in_order(runs))
}
