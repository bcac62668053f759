//! Following a run to its end, and cancelling it on a signal.

use std::time::{Duration, Instant};

use rigd_api::ops::{CancelRun, GetRunSummary, RunStarted, RunState};
use rigd_api::runs::{Run, RunId, RunStatus, leaves_no_verdict};
use rigd_base::values::Span;
use rigd_report::{Report, Results};

use super::on_target::Console;
use crate::interrupt::Interrupt;
use crate::prelude::*;
use crate::reports::Unread;
use crate::{Observer, RunObserver};

/// This is how often the progress is brought up to date while no result comes.
const POLL: Span = Span(Duration::from_millis(500));
/// A run is followed through an outage of its lab that is no longer than this.
const LAB_OUTAGE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnSignal {
    Cancel,
    Leave,
}

/// This says where the output of the programs that run tests goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TestOutput {
    Stdout,
    /// Standard output is kept for one JSON result.
    Stderr,
    /// The run is a trial, whose failures are meant. Nothing is shown, and no file is left.
    Hidden,
}

pub struct Follower<'a> {
    pub bench: &'a Bench,
    pub observer: &'a dyn Observer,
    /// This is made before the run is asked for, so that no signal falls between the two.
    pub interrupt: Interrupt,
    pub on_signal: OnSignal,
    pub output: TestOutput,
}

pub fn queued(started: RunStarted) -> Result<Box<RunState>> {
    match started {
        RunStarted::Queued(state) => Ok(state),
        RunStarted::Dry(_) => Err(Error::Local("rigd answered as if for a dry run".into())),
    }
}

impl Follower<'_> {
    pub async fn follow(&self, run_id: RunId) -> Result<Report> {
        let shown = (self.output != TestOutput::Hidden).then(|| self.observer.follow_run());
        self.follow_as(run_id, shown.as_deref()).await
    }

    /// As [`Self::follow`], and shows what the firmware prints as it comes.
    pub async fn follow_with(&self, run_id: RunId, mut console: Console) -> Result<Report> {
        let shown = self.observer.follow_run();
        let show = |line: &str| shown.console(line);
        let mut following = std::pin::pin!(self.follow_as(run_id, Some(&*shown)));
        let (report, showing) = tokio::select! {
            biased;
            showing = console.show(&show) => (following.await?, showing),
            report = &mut following => (report?, console.finish(&show).await),
        };
        // The daemon has judged all of it, so the verdict stands.
        if let Err(lost) = showing {
            shown.note(&format!("Not all of the firmware's output was shown: {}", lost.summary));
        }
        Ok(report)
    }

    async fn follow_as(&self, run_id: RunId, shown: Option<&dyn RunObserver>) -> Result<Report> {
        let later = format!("`hilctl report {run_id} --wait` shows how it ends");
        tokio::select! {
            report = self.watch(run_id, shown) => {
                report.map_err(|lost| lost.or_cause(later).into())
            }
            outcome = self.handle_signals(run_id, shown) => {
                outcome.and(Err(Error::Local(format!("run {run_id} goes on; {later}"))))
            }
        }
    }

    pub async fn cancel(&self, run_id: RunId) {
        // The run may have ended by itself, and a daemon that is lost is told of by the watch.
        let _ = self.bench.call(&CancelRun { run_id: run_id.into() }).await;
    }

    /// Returns once the user will wait no longer.
    async fn handle_signals(&self, run_id: RunId, shown: Option<&dyn RunObserver>) -> Result<()> {
        self.interrupt.requested().await;
        if self.on_signal == OnSignal::Cancel {
            let again = Interrupt::on_termination()?;
            let note = format!("Cancelling run {run_id}, and waiting for its teardown");
            match shown {
                Some(shown) => shown.note(&note),
                None => self.observer.tell(Notice::Note(&note)),
            }
            tokio::select! {
                () = self.cancel(run_id) => again.requested().await,
                () = again.requested() => {}
            }
        }
        Ok(())
    }

    async fn watch(
        &self,
        run_id: RunId,
        shown: Option<&dyn RunObserver>,
    ) -> Result<Report, Failure> {
        let (mut unread, mut results) = (Unread::all_of(run_id), Results::default());
        let connector = self.bench.connector();
        let is_leader = connector.lab().is_some() && connector.lab_bench().is_none();
        let mut connection = self.bench.connect().await?;
        loop {
            match Self::read_to_end(&mut connection, &mut unread, &mut results, shown).await {
                // A lab's run outlasts its leader, and connecting waits for the next one.
                Err(lost) if is_leader && leaves_no_verdict(lost.error_type) => {
                    connection = self.reconnect().await?;
                }
                outcome => return outcome.map(|run| Report { run, results }),
            }
        }
    }

    async fn reconnect(&self) -> Result<Connection, Failure> {
        let started = Instant::now();
        loop {
            tokio::time::sleep(POLL.0).await;
            match self.bench.connect().await {
                Err(away)
                    if leaves_no_verdict(away.error_type) && started.elapsed() < LAB_OUTAGE => {}
                outcome => return outcome,
            }
        }
    }

    /// Adds results as they come, and returns the run once it is over.
    async fn read_to_end(
        connection: &mut Connection,
        unread: &mut Unread,
        results: &mut Results,
        shown: Option<&dyn RunObserver>,
    ) -> Result<Run, Failure> {
        let summary = GetRunSummary { run_id: unread.run_id.into(), wait: None };
        let mut waits_for = None;
        loop {
            let (more, list) = unread.next(connection, Some(POLL)).await?;
            if let Some(shown) = shown {
                shown.results(&more);
            }
            more.into_iter().for_each(|result| results.push(result));
            if list.run_status.is_over() && !list.truncated {
                return Ok(connection.call(&summary).await?.run);
            }
            let is_queued = list.run_status == RunStatus::Queued;
            let Some(shown) = shown.filter(|shown| is_queued || shown.wants_progress()) else {
                continue;
            };
            let state = connection.call(&summary).await?;
            shown.progress(&state);
            if state.run.status == RunStatus::Queued && state.current != waits_for {
                shown.note(&state.summary);
                waits_for = state.current;
            }
        }
    }
}
