//! Entering a run's start, its results and its end in the history.

use std::sync::Arc;
use std::time::Duration;

use rigd_api::ops::ArtifactId;
use rigd_api::runs::{Excuse, RunId, RunStatus, TestResult};
use rigd_base::Failure;
use rigd_suite::executor::Stop;
use rigd_suite::plan::{Suite, Test};
use rigd_suite::runner::Observer;

use super::Runs;
use super::active::Active;
use super::captures::not_kept;
use crate::history::History;

const RETRY_EVERY: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct RunWriter {
    pub runs: Arc<Runs>,
    pub run: Arc<Active>,
}

impl RunWriter {
    pub async fn start(&self) -> Result<(), Stop> {
        let id = self.run.id;
        let started =
            self.runs.history_of(id).patiently(move |history| history.start_run(id)).await;
        self.run.state.send_modify(|state| state.has_started = true);
        started.map(drop).map_err(|failure| self.give_up(&failure))
    }

    /// Records what was flashed last as the run's firmware.
    pub async fn note_firmware(&self, noted: &mut Option<ArtifactId>) {
        let (id, setup) = (self.run.id, self.runs.control.hw.setup());
        let carried = setup.targets.values().filter_map(|target| target.facts.carried.firmware());
        let latest = carried.max_by(|a, b| a.flashed_at.total_cmp(&b.flashed_at));
        let firmware = latest.map(|firmware| firmware.artifact);
        if firmware.is_some() && std::mem::replace(noted, firmware) != firmware {
            let amend = move |history: &rigd_history::History| {
                history.amend_run(id, |origin| origin.firmware = firmware)
            };
            if let Err(failure) = self.runs.history_of(id).patiently(amend).await {
                self.give_up(&failure);
            }
        }
    }

    /// Enters `results` in one commit, keeps their captures, and returns the excuse of the last.
    pub async fn add(&self, results: Vec<TestResult>) -> Result<Option<Excuse>, Failure> {
        self.enter(results, true).await
    }

    /// Does as [`Self::add`], but syncs only the captures of failures. A sync takes longer than a
    /// simulated test, whose capture is the same each time.
    pub async fn add_simulated(&self, results: Vec<TestResult>) -> Result<Option<Excuse>, Failure> {
        self.enter(results, false).await
    }

    async fn enter(
        &self,
        mut results: Vec<TestResult>,
        syncs_passes: bool,
    ) -> Result<Option<Excuse>, Failure> {
        let disk = Arc::clone(&self.runs.control.hw.timeline.disk);
        let (id, store) = (self.run.id, Arc::clone(&self.runs.captures));
        let budget = self.runs.control.hw.setup().file.history.max_size.0;
        let adding = self.runs.history_of(id).patiently(move |history| {
            for attempt in results.iter_mut().flat_map(|result| &mut result.attempts) {
                let is_failure = attempt.status.is_bad();
                attempt.evidence.capture.take_if(|capture| {
                    let sync = syncs_passes || is_failure;
                    let Err(error) = store.keep(&capture.id, is_failure, sync, budget) else {
                        return false;
                    };
                    disk.report(&not_kept(&capture.id, &error));
                    store.discard(&capture.id);
                    true
                });
            }
            history.add_results(id, results)
        });
        let added = adding.await.inspect_err(|failure| drop(self.give_up(failure)))?;
        self.run.state.send_modify(|state| state.results += added.len() as u64);
        Ok(added.last().and_then(|last| last.excuse))
    }

    /// A test whose result cannot be kept is not worth running.
    fn give_up(&self, failure: &Failure) -> Stop {
        self.runs.control.last_error.set(failure, None, self.runs.control.hw.timeline.end());
        self.run.abort(&failure.summary);
        Stop::Lost(failure.summary.clone())
    }

    /// Records the run's end. The run is completed, unless something has ended it.
    pub async fn finish(self) {
        let (id, ending) = (self.run.id, self.run.state.borrow().ending.clone());
        let (status, problem) = ending.unzip();
        let status = status.unwrap_or(RunStatus::Completed);
        let history = self.runs.history_of(id);
        if let Err(failure) = record_end(history, id, status, problem.clone()).await {
            log::error!("cannot record the end of run {id} yet: {failure}");
            self.give_up(&failure);
            let history = history.clone();
            tokio::spawn(async move {
                while record_end(&history, id, status, problem.clone()).await.is_err() {
                    tokio::time::sleep(RETRY_EVERY).await;
                }
                log::info!("the end of run {id} is recorded now");
            });
        }
        self.runs.active.lock().remove(&id);
        self.run.state.send_modify(|state| state.is_over = true);
    }
}

async fn record_end(
    history: &History,
    id: RunId,
    status: RunStatus,
    problem: Option<String>,
) -> Result<(), Failure> {
    history.patiently(move |history| history.finish_run(id, status, problem).map(drop)).await
}

impl Observer for RunWriter {
    fn started(&mut self, suite: &Suite, test: &Test) {
        self.run.set_current(format!("{}/{}", suite.name, test.id));
    }

    async fn finished(&mut self, result: TestResult) -> Result<Option<Excuse>, Stop> {
        self.add(vec![result]).await.map_err(|failure| Stop::Lost(failure.summary))
    }
}
