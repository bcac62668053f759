//! Running a suite outside the history, as it is and under mutations. `docs/verifying.md` has the rules.

mod live;
pub mod named_rig;
mod simulated;
pub mod tools;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use rigd_api::mutation::{Mutation, StrengthReport};
use rigd_api::ops::VerifySuite;
use rigd_api::rig::RigFile;
use rigd_api::runs::{Clock, TestResult};
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_sim::simulation::check_fitness;
use rigd_suite::plan::Plan;
use rigd_suite::strength::{self, Circumstances, Trial};
use tempfile::NamedTempFile;

use self::live::Live;
use crate::cli::TargetArgs;
use crate::commands::check::refusal;
use crate::commands::run::follow::catch_signals;
use crate::commands::run::work::Work;
use crate::error::Error;
use crate::private_rig::PrivateRig;
use crate::roots::Roots;
use crate::signals::Stop;
use crate::target::Target;

/// Of private daemons at once. They keep real time, so each should have a core.
const MOST_DAEMONS: usize = 4;

/// The rig that suites are tried on. A private rigd is started only when one is needed.
pub struct Stage<'a> {
    roots: Roots,
    /// If all of it is virtual and runs in the process.
    file: Option<Arc<RigFile>>,
    /// What a private rigd is started on.
    path: Option<PathBuf>,
    /// The checked copy of a rig file that an argument named.
    _copy: Option<NamedTempFile>,
    given: Option<&'a Target>,
    own: OnceLock<Target>,
    /// From the first run in a daemon on, signals no longer end the process.
    stop: OnceLock<Stop>,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Of a contract: signals that the suite ought to notice, asserted or not.
    pub outputs: Vec<String>,
    pub max_runs: Option<usize>,
    pub clock: Option<Clock>,
    pub queue: Option<Span>,
}

pub fn failure_of(error: Error) -> Failure {
    match error {
        Error::Failure(failure) => *failure,
        other => Failure::new(
            ErrorType::Interrupted,
            other.to_string(),
            "`hilctl run` of the suite shows more",
        ),
    }
}

async fn unless_stopped<T>(
    stop: &Stop,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    tokio::select! {
        biased;
        () = stop.requested() => {
            let summary = "a signal stopped it, and nothing was written";
            Err(Failure::new(ErrorType::Interrupted, summary, "start it again"))
        }
        outcome = work => outcome,
    }
}

fn if_virtual(file: RigFile) -> Option<Arc<RigFile>> {
    check_fitness(&file).is_ok().then(|| Arc::new(file))
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

impl<'a> Stage<'a> {
    fn empty(roots: &Roots) -> Self {
        let (file, path, _copy, given, own, stop) = Default::default();
        Self { roots: roots.clone(), file, path, _copy, given, own, stop }
    }

    /// For a tool: the rig that `rig_toml_path` names, or else that of `target`.
    pub fn of_tool(
        target: &'a Target,
        roots: &Roots,
        rig_toml_path: Option<&str>,
    ) -> Result<Self, Failure> {
        if let Some(typed) = rig_toml_path.map(str::trim).filter(|it| !it.is_empty()) {
            return Self::named(roots, Path::new(typed));
        }
        let file = match target {
            Target::Private(rig) => RigFile::load(rig.file()).ok().and_then(if_virtual),
            _ => None,
        };
        Ok(Self { file, given: Some(target), ..Self::empty(roots) })
    }

    fn named(roots: &Roots, typed: &Path) -> Result<Self, Failure> {
        let (file, copy) = named_rig::load(roots, typed)?;
        let path = copy.as_ref().map_or(typed, NamedTempFile::path).to_owned();
        Ok(Self { file: Some(Arc::new(file)), path: Some(path), _copy: copy, ..Self::empty(roots) })
    }

    /// For a command: the rig of `--rig`, `--socket` or `--ssh`.
    pub fn of_command(args: TargetArgs) -> Result<Self, Error> {
        let (rig, keeps_state) = (args.rig.clone(), args.state.is_some());
        let (is_private, mut stage) =
            (Target::place_of(args.clone())?.is_none(), Self::empty(&Roots::Anywhere));
        if let Some(path) = rig.filter(|_| is_private) {
            if named_rig::is_crucihils(&path) {
                return Ok(Self::named(&Roots::Anywhere, &path)?);
            }
            stage.file = if_virtual(RigFile::load(&path).map_err(refusal)?);
            stage.path = (!keeps_state).then_some(path);
        }
        if stage.path.is_none() {
            stage.own = Target::open(args)?.into();
        }
        Ok(stage)
    }

    /// The rig file, if it can be simulated here.
    pub const fn file(&self) -> Option<&Arc<RigFile>> {
        self.file.as_ref()
    }

    /// The daemon that has the rig.
    pub fn target(&self) -> Result<&Target, Failure> {
        if let Some(target) = self.given.or(self.own.get()) {
            return Ok(target);
        }
        let path = self.path.as_ref().expect("a stage has a daemon or a path");
        let started = Target::Private(PrivateRig::start(path, None)?);
        Ok(self.own.get_or_init(|| started))
    }

    /// More daemons like [`Self::target`], for `runs` runs, if its rig is virtual and ours alone.
    fn twins(&self, runs: usize) -> Result<Vec<Target>, Failure> {
        let Some(path) = self.path.as_ref().filter(|_| self.file.is_some()) else {
            return Ok(Vec::new());
        };
        let twins = 1..cores().min(MOST_DAEMONS).min(runs);
        twins.map(|_| PrivateRig::start(path, None).map(Target::Private)).collect()
    }

    /// For a wait that may follow a run, and that a signal has to end.
    pub async fn unless_stopped<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        match self.stop.get() {
            Some(stop) => unless_stopped(stop, work).await,
            None => work.await,
        }
    }

    fn stop(&self) -> Result<&Stop, Failure> {
        if let Some(stop) = self.stop.get() {
            return Ok(stop);
        }
        let stop = catch_signals().map_err(failure_of)?;
        Ok(self.stop.get_or_init(|| stop))
    }

    async fn bench<'s>(&'s self, work: &'s Work, options: &Options) -> Result<Bench<'s>, Failure> {
        self.unless_stopped(std::future::ready(Ok(()))).await?;
        let plan = match self.file().filter(|_| work.needs_python().is_none()) {
            Some(file) => simulated::plan_of(work, file, options.clock)?,
            None => None,
        };
        Ok(match plan {
            Some(plan) => Bench::Simulated(plan),
            None => {
                let live = Live::on(self.target()?, work, &self.roots, options, self.stop()?);
                Bench::Live(Box::new(live.await?))
            }
        })
    }

    /// The results of one run, with nothing retried. It does not count in the history.
    pub async fn run(&self, work: &Work, options: &Options) -> Result<Vec<TestResult>, Failure> {
        Ok(self.bench(work, options).await?.baseline().await?.0)
    }

    /// A baseline, and then one run for each mutation.
    pub async fn verify(&self, work: &Work, options: &Options) -> Result<StrengthReport, Failure> {
        let bench = self.bench(work, options).await?;
        let (mut baseline, clock) = bench.baseline().await?;
        let shared = shared_ids(&baseline);
        qualify(&mut baseline, &shared);
        let (rig, catalogs, rig_stands_in) = match &bench {
            Bench::Simulated(plan) => simulated::survey(plan),
            Bench::Live(live) => live.survey().await?,
        };
        let outputs = &options.outputs;
        let circumstances = Circumstances { catalogs: &catalogs, rig_stands_in, outputs };
        let mut mutations = strength::plan(&baseline, &circumstances);
        let most = options.max_runs.unwrap_or(match clock {
            Clock::Simulated => VerifySuite::MOST_RUNS,
            Clock::Real => VerifySuite::USUAL_RUNS,
        });
        let left_out = mutations.drain(most.min(mutations.len())..).count();
        let runs = match &bench {
            Bench::Simulated(plan) => {
                self.unless_stopped(simulated::run_each(plan, &mutations)).await?
            }
            Bench::Live(live) => live.run_each(&self.twins(mutations.len())?, &mutations).await?,
        };
        let trial = |(mutation, mut results): (Mutation, Vec<TestResult>)| {
            qualify(&mut results, &shared);
            Trial { mutation, results }
        };
        let trials = Vec::from_iter(mutations.into_iter().zip(runs).map(trial));
        let mut report =
            strength::report(&work.name(), (&rig, clock), &baseline, &trials, left_out);
        report.generated_at = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let is_unknown = |name: &&String| catalogs.iter().all(|it| it.signal(None, name).is_err());
        report.warnings.extend(outputs.iter().filter(is_unknown).map(|name| {
            format!("the contract's output {name} is in no DBC of the rig, and was not mutated")
        }));
        Ok(report)
    }
}

enum Bench<'a> {
    Simulated(Plan),
    Live(Box<Live<'a>>),
}

impl Bench<'_> {
    async fn baseline(&self) -> Result<(Vec<TestResult>, Clock), Failure> {
        match self {
            Self::Simulated(plan) => Ok((simulated::run(plan).await?, Clock::Simulated)),
            Self::Live(live) => live.baseline().await,
        }
    }
}

/// The ids that tests of several suites have.
fn shared_ids(results: &[TestResult]) -> HashSet<String> {
    let mut suites = HashMap::new();
    let is_shared = |it: &&TestResult| {
        *suites.entry(it.test_id.clone()).or_insert_with(|| it.suite_name.clone()) != it.suite_name
    };
    results.iter().filter(is_shared).map(|result| result.test_id.clone()).collect()
}

fn qualify(results: &mut [TestResult], shared: &HashSet<String>) {
    for result in results.iter_mut().filter(|result| shared.contains(&result.test_id)) {
        result.test_id = format!("{}/{}", result.suite_name, result.test_id);
    }
}

/// What several workers have done, by the places of their mutations.
fn in_order(done: Vec<Vec<(usize, Vec<TestResult>)>>) -> Vec<Vec<TestResult>> {
    let mut all = Vec::from_iter(done.into_iter().flatten());
    all.sort_by_key(|&(place, _)| place);
    all.into_iter().map(|(_, results)| results).collect()
}
