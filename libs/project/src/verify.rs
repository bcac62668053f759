//! Running a suite outside the history, as it is and under mutations. `docs/guides/verify-and-generate.md` has the rules.

mod live;
mod simulated;
pub mod tools;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use rigd_api::mutation::{Mutation, StrengthReport};
use rigd_api::ops::VerifySuite;
use rigd_api::runs::{Clock, TestResult};
use rigd_base::values::Span;
use rigd_rigfile::RigFile;
use rigd_sim::simulation::check_fitness;
use rigd_suite::plan::Plan;
use rigd_suite::strength::{self, Circumstances, Trial};
use tempfile::NamedTempFile;

use self::live::Live;
use crate::files::given;
use crate::interrupt::Interrupt;
use crate::prelude::*;
use crate::rig_file;
use crate::run::work::Work;

/// No more private daemons run at once. They keep real time, so each should have a core.
const MOST_DAEMONS: usize = 4;

/// The rig that suites are tried on. A private rigd is started only when one is needed.
pub struct TrialRig {
    project: Project,
    /// The rig file is kept here if all of it is virtual and can run in this process.
    file: Option<Arc<RigFile>>,
    /// A private rigd is started on this file.
    path: Option<PathBuf>,
    /// This is the checked copy of a rig file that an argument named.
    _copy: Option<NamedTempFile>,
    bench: OnceLock<Bench>,
    /// From the first run in a daemon on, signals no longer end the process.
    interrupt: OnceLock<Interrupt>,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The suite ought to notice these signals of a contract, whether it asserts them or not.
    pub outputs: Vec<String>,
    pub max_runs: Option<usize>,
    pub clock: Option<Clock>,
    pub queue: Option<Span>,
}

async fn unless_stopped<T>(
    interrupt: &Interrupt,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    tokio::select! {
        biased;
        () = interrupt.requested() => {
            let summary = "a signal stopped it, and nothing was written";
            Err(Failure::new(ErrorType::Cancelled, summary, "start it again"))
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

impl TrialRig {
    fn empty(project: &Project) -> Self {
        Self {
            project: project.clone(),
            file: None,
            path: None,
            _copy: None,
            bench: OnceLock::new(),
            interrupt: OnceLock::new(),
        }
    }

    /// Takes the rig that a tool's `rig_toml_path` names, or else that of `bench`.
    pub(crate) fn of_tool(
        bench: &Bench,
        project: &Project,
        rig_toml_path: Option<&String>,
    ) -> Result<Self, Failure> {
        match given(rig_toml_path) {
            Some(typed) => Self::of_virtual_file(project, Path::new(typed)),
            None => Ok(Self::of_bench(bench, project)),
        }
    }

    pub fn of_bench(bench: &Bench, project: &Project) -> Self {
        let file = bench
            .connector()
            .private_rig_file()
            .and_then(|path| if_virtual(RigFile::load(path).ok()?));
        Self { file, bench: bench.clone().into(), ..Self::empty(project) }
    }

    /// Takes a rig file that the user trusts with hardware, or one of CruciHiL's. Its daemon keeps
    /// its history in `state`, if that is given.
    pub fn of_file(project: &Project, path: &Path, state: Option<&Path>) -> Result<Self, Failure> {
        if rig_file::is_crucihils(path) {
            return Self::of_virtual_file(project, path);
        }
        let file = if_virtual(rig_file::load_trusted(path)?);
        let empty = Self::empty(project);
        Ok(match state {
            Some(_) => Self { file, bench: Bench::private(path, state)?.into(), ..empty },
            None => Self { file, path: Some(path.to_owned()), ..empty },
        })
    }

    fn of_virtual_file(project: &Project, typed: &Path) -> Result<Self, Failure> {
        let (file, copy) = rig_file::load_virtual(project, typed)?;
        let path = Some(copy.as_ref().map_or(typed, NamedTempFile::path).to_owned());
        Ok(Self { file: Some(Arc::new(file)), path, _copy: copy, ..Self::empty(project) })
    }

    /// Gives the rig file, if it can be simulated here.
    pub const fn file(&self) -> Option<&Arc<RigFile>> {
        self.file.as_ref()
    }

    /// Gives the daemon that has the rig.
    pub fn bench(&self) -> Result<&Bench, Failure> {
        if let Some(bench) = self.bench.get() {
            return Ok(bench);
        }
        let path = self.path.as_ref().expect("there is a daemon or a path");
        let started = Bench::private(path, None)?;
        Ok(self.bench.get_or_init(|| started))
    }

    /// Starts more daemons like [`Self::bench`], for `runs` runs, if its rig is virtual and ours
    /// alone.
    fn twins(&self, runs: usize) -> Result<Vec<Bench>, Failure> {
        let Some(path) = self.path.as_ref().filter(|_| self.file.is_some()) else {
            return Ok(Vec::new());
        };
        let twins = 1..cores().min(MOST_DAEMONS).min(runs);
        twins.map(|_| Bench::private(path, None)).collect()
    }

    /// Runs a wait that may follow a run, and that a signal has to end.
    pub async fn unless_stopped<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        match self.interrupt.get() {
            Some(interrupt) => unless_stopped(interrupt, work).await,
            None => work.await,
        }
    }

    fn interrupt(&self) -> Result<&Interrupt, Failure> {
        if let Some(interrupt) = self.interrupt.get() {
            return Ok(interrupt);
        }
        let interrupt = Interrupt::on_termination().map_err(Error::into_failure)?;
        Ok(self.interrupt.get_or_init(|| interrupt))
    }

    async fn runner<'s>(
        &'s self,
        work: &'s Work,
        options: &Options,
    ) -> Result<Runner<'s>, Failure> {
        self.unless_stopped(std::future::ready(Ok(()))).await?;
        let plan = match self.file().filter(|_| work.needs_python().is_none()) {
            Some(file) => simulated::plan_of(work, file, options.clock)?,
            None => None,
        };
        Ok(match plan {
            Some(plan) => Runner::Simulated(plan),
            None => {
                let live = Live::on(self.bench()?, work, &self.project, options, self.interrupt()?);
                Runner::Live(Box::new(live.await?))
            }
        })
    }

    /// Gives the results of one run, with nothing retried. It does not count in the history.
    pub async fn run(&self, work: &Work, options: &Options) -> Result<Vec<TestResult>, Failure> {
        Ok(self.runner(work, options).await?.baseline().await?.0)
    }

    /// Runs a baseline, and then one run for each mutation.
    pub async fn verify(&self, work: &Work, options: &Options) -> Result<StrengthReport, Failure> {
        let runner = self.runner(work, options).await?;
        let (mut baseline, clock) = runner.baseline().await?;
        let shared = shared_ids(&baseline);
        qualify(&mut baseline, &shared);
        let (rig, catalogs, rig_stands_in) = match &runner {
            Runner::Simulated(plan) => simulated::survey(plan),
            Runner::Live(live) => live.survey().await?,
        };
        let outputs = &options.outputs;
        let circumstances = Circumstances { catalogs: &catalogs, rig_stands_in, outputs };
        let mut mutations = strength::plan(&baseline, &circumstances);
        let most = options.max_runs.unwrap_or(VerifySuite::MOST_RUNS);
        let left_out = mutations.drain(most.min(mutations.len())..).count();
        let runs = match &runner {
            Runner::Simulated(plan) => {
                self.unless_stopped(simulated::run_each(plan, &mutations)).await?
            }
            Runner::Live(live) => live.run_each(&self.twins(mutations.len())?, &mutations).await?,
        };
        let trial = |(mutation, mut results): (Mutation, Vec<TestResult>)| {
            qualify(&mut results, &shared);
            Trial { mutation, results }
        };
        let trials = Vec::from_iter(mutations.into_iter().zip(runs).map(trial));
        let mut report =
            strength::report(&work.name(), (&rig, clock), &baseline, &trials, left_out);
        report.generated_at = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let is_unknown =
            |name: &&String| catalogs.iter().all(|catalog| catalog.signal(None, name).is_err());
        report.warnings.extend(outputs.iter().filter(is_unknown).map(|name| {
            format!("the contract's output {name} is in no DBC of the rig, and was not mutated")
        }));
        Ok(report)
    }
}

enum Runner<'a> {
    Simulated(Plan),
    Live(Box<Live<'a>>),
}

impl Runner<'_> {
    async fn baseline(&self) -> Result<(Vec<TestResult>, Clock), Failure> {
        match self {
            Self::Simulated(plan) => Ok((simulated::run(plan).await?, Clock::Simulated)),
            Self::Live(live) => live.baseline().await,
        }
    }
}

/// Gives the ids that tests of several suites have.
fn shared_ids(results: &[TestResult]) -> HashSet<String> {
    let mut suites = HashMap::new();
    let is_shared = |result: &&TestResult| {
        *suites.entry(result.test_id.clone()).or_insert_with(|| result.suite_name.clone())
            != result.suite_name
    };
    results.iter().filter(is_shared).map(|result| result.test_id.clone()).collect()
}

fn qualify(results: &mut [TestResult], shared: &HashSet<String>) {
    for result in results.iter_mut().filter(|result| shared.contains(&result.test_id)) {
        result.test_id = format!("{}/{}", result.suite_name, result.test_id);
    }
}

/// Sorts what several workers have done by the places of their mutations.
fn in_order(done: Vec<Vec<(usize, Vec<TestResult>)>>) -> Vec<Vec<TestResult>> {
    let mut all = Vec::from_iter(done.into_iter().flatten());
    all.sort_by_key(|&(place, _)| place);
    all.into_iter().map(|(_, results)| results).collect()
}
