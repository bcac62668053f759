//! A lease that is a trial: what it reads may be mutated, and its runs are not the history's.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rigd_api::mutation::Mutation;
use rigd_api::ops::{LeaseToken, Request, SetTrial, Toolset, TrialSet};
use rigd_api::rig::RigFile;
use rigd_api::runs::{RunId, RunRef};
use rigd_base::Failure;
use rigd_base::text::printable;
use rigd_frames::MonoTime;
use rigd_sim::lens::Lens;

use crate::history::History;
use crate::rig::Rig;

/// The history would need a run each second for thirty years to get there.
const FIRST_RUN: RunId = RunId(1_000_000_000);
/// A trial's results are fetched as soon as it is over.
const HISTORY_BYTES: u64 = 128 << 20;

tokio::task_local! {
    static LENS: Option<Lens>;
}

#[derive(Clone)]
pub struct Trial {
    token: LeaseToken,
    pub mutation: Option<Mutation>,
    began: MonoTime,
}

pub struct Trials {
    /// There is one lease, so there is one trial. That of a lease that has ended matches no call.
    current: Mutex<Option<Trial>>,
    pub history: History,
}

impl Trials {
    /// What an earlier daemon has left at `path` is of no use.
    pub fn new(path: &Path) -> Self {
        for ending in ["", "-wal", "-shm"] {
            let mut file = path.as_os_str().to_owned();
            file.push(ending);
            let _ = std::fs::remove_file(PathBuf::from(file));
        }
        let history = History::at(path.to_owned());
        history.blocking().set_max_bytes(HISTORY_BYTES);
        history.blocking().number_runs_from(FIRST_RUN);
        Self { current: Mutex::default(), history }
    }

    pub fn of(&self, token: Option<&LeaseToken>) -> Option<Trial> {
        self.current.lock().as_ref().filter(|trial| Some(&trial.token) == token).cloned()
    }

    /// What `request` is to read through. A mutation of what `file` lacks changes nothing.
    pub fn lens_for(
        &self,
        request: &Request,
        token: Option<&LeaseToken>,
        file: &RigFile,
    ) -> Option<Lens> {
        let Trial { mutation, began, .. } = self.of(token)?;
        let (mutation, spec) = (mutation?, request.spec());
        let is_affected = match request {
            Request::RigStatus(_) | Request::CaptureExport(_) => false,
            Request::FaultInject(_) => true,
            // A call that sends waits for its own frames.
            _ if spec.drives() => request.judges() && !mutation.params.own,
            _ => spec.toolset != Toolset::Runs,
        };
        let lens = is_affected.then(|| Lens::new(&mutation, file))?;
        lens.ok().map(|lens| lens.beginning_at(began))
    }
}

pub fn is_trial(run: RunId) -> bool {
    run.0 >= FIRST_RUN.0
}

/// Every reader that `work` makes looks through `lens`.
pub async fn through<T>(lens: Option<Lens>, work: impl Future<Output = T>) -> T {
    LENS.scope(lens, work).await
}

/// That of the call which is being carried out.
pub fn lens() -> Option<Lens> {
    LENS.try_with(Clone::clone).ok().flatten()
}

impl Rig {
    /// The one that has `run`.
    pub fn history_of(&self, run: impl Into<RunRef>) -> &History {
        match run.into() {
            RunRef::Id(id) if is_trial(id) => &self.trials.history,
            _ => &self.history,
        }
    }
}

pub async fn set(
    rig: &Rig,
    request: &SetTrial,
    token: Option<&LeaseToken>,
) -> Result<TrialSet, Failure> {
    if request.end {
        let ended = rig.trials.current.lock().take_if(|trial| Some(&trial.token) == token);
        if let Some(trial) = ended {
            rig.runs.end_trials(&trial.token).await;
        }
        return Ok(TrialSet { summary: "no lease of yours is a trial now".to_owned() });
    }
    let remedy = "take it with lease_acquire, and give its token as `lease`";
    let token =
        token.ok_or_else(|| Failure::invalid_argument("a trial needs the lease", remedy))?;
    rig.leases.check(Some(token))?;
    // Or a mutation would decide results that are kept.
    rig.runs.check_none_under(token)?;
    let (mutation, began) = (request.mutation.clone(), rig.timeline.clock.now());
    let summary = match &mutation {
        Some(mutation) => printable(&format!("the lease is a trial, in which {}", mutation.label)),
        None => "the lease is a trial, with no mutation".to_owned(),
    };
    *rig.trials.current.lock() = Some(Trial { token: token.clone(), mutation, began });
    Ok(TrialSet { summary })
}
