//! One assignment: a run on one bench, which the leader starts and follows as its user's client.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rigd_api::ops::{CancelRun, GetResults, GetRunSummary, ResultList, RunStarted, RunState};
use rigd_api::runs::{Run, RunId, RunStatus, Status, TestResult, leaves_no_verdict};
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_client::Connection;
use rigd_frames::Name;
use tokio::time::{Instant, sleep};

use super::Fleet;
use super::intake::{demand_of, for_bench};
use super::job::{self, Ending, Order, Outcome};
use super::placement::Demand;
use super::running::{SETTLING, queue_time};
use super::state::Change;

/// A bench that is away for this long is lost, if another can take its tests.
const GRACE: Duration = Duration::from_secs(3);
/// A bench that this leader has yet to hear from has longer, since both may have restarted.
const FIRST_GRACE: Duration = Duration::from_secs(15);
const POLL: Span = Span(Duration::from_secs(10));

/// Gives the results of a bench's run after `cursor`, as the lab's history has them.
pub async fn results_after(
    connection: &mut Connection,
    bench: &Name,
    run: RunId,
    cursor: u64,
) -> Result<(Vec<TestResult>, ResultList), Failure> {
    let (run_id, cursor) = (run.into(), Some(cursor));
    let request =
        GetResults { run_id, details: true, cursor, wait: Some(POLL), ..GetResults::default() };
    let mut list = connection.call(&request).await?;
    let mut results = Vec::from_iter(list.results.drain(..).filter_map(|row| Some(*row.details?)));
    for result in &mut results {
        result.bench = Some(bench.clone());
        for capture in result.attempts.iter_mut().flat_map(|attempt| &mut attempt.evidence.capture)
        {
            capture.id = format!("{}@{bench}", capture.id);
        }
    }
    Ok((results, list))
}

struct Assignment<'a> {
    fleet: &'a Fleet,
    run: RunId,
    part: usize,
    bench: &'a Name,
    order: Order,
    /// The other benches that could take its tests.
    others: Demand,
    /// Whether the latest call to the bench got no answer.
    is_silent: AtomicBool,
}

impl Fleet {
    /// Starts the assignment that the journal has for a part, or goes on with it.
    pub(super) async fn assignment(&self, run: RunId, part: usize, bench: &Name) -> Outcome {
        let found = self
            .store
            .job(run, |job| (job.order.clone(), job.parts[part].avoids.clone(), queue_time(job)));
        let (order, mut avoids, queue) = found.expect("a job lasts as long as its assignments");
        avoids.insert(bench.clone());
        let others = Demand { avoids, ..demand_of(&order) };
        let assignment =
            Assignment { fleet: self, run, part, bench, order, others, is_silent: false.into() };
        let outcome = tokio::select! {
            outcome = assignment.follow_patiently() => outcome,
            outcome = assignment.lost(queue) => outcome,
            never = assignment.cancel_when_stopped() => never,
        };
        let has_others =
            self.pool.read(|placement| placement.suiting(&assignment.others).count() > 0);
        match outcome {
            Outcome::Failed(why) if !has_others || assignment.order.borrowed.is_some() => {
                Outcome::EndsRun(Ending::aborted(format!("on {bench}, {why}")))
            }
            outcome => outcome,
        }
    }
}

impl Assignment<'_> {
    fn stored(&self) -> job::Assignment {
        let stored = self.fleet.store.job(self.run, |job| job.parts[self.part].assignment.clone());
        stored.flatten().expect("only its own task ends an assignment")
    }

    fn is_stopping(&self) -> bool {
        self.fleet.store.job(self.run, |job| job.stopping.is_some()).unwrap_or(true)
    }

    async fn connect(&self) -> Result<Connection, Failure> {
        self.fleet.lab.bench_as(self.bench.clone(), self.order.user.clone()).connect().await
    }

    /// The run goes on while its bench is out of reach, and is found again by the assignment's id.
    async fn follow_patiently(&self) -> Outcome {
        loop {
            let failure = match self.follow().await {
                Ok(outcome) => return outcome,
                Err(failure) => failure,
            };
            match failure.error_type {
                ErrorType::RigLeased if self.order.borrowed.is_none() => return Outcome::Busy,
                ErrorType::RigLeased | ErrorType::LeaseExpired => {
                    return Outcome::Failed(failure.summary);
                }
                ErrorType::NotFound => return Outcome::Lost("it no longer has the run".to_owned()),
                other if leaves_no_verdict(other) => self.is_silent.store(true, Ordering::Relaxed),
                _ => return Outcome::Failed(failure.summary),
            }
            sleep(SETTLING).await;
        }
    }

    async fn follow(&self) -> Result<Outcome, Failure> {
        let (job::Assignment { asked, run: known, mut cursor, .. }, part) =
            (self.stored(), self.part);
        let (store, id) = (&self.fleet.store, asked.id.clone());
        let summary = |run: RunId| GetRunSummary { run_id: run.into(), wait: None };
        let mut connection;
        let own = if let Some(own) = known {
            connection = self.connect().await?;
            if connection.call(&summary(own)).await?.run.origin.assignment != Some(id) {
                return Ok(Outcome::Lost("its history was replaced".to_owned()));
            }
            own
        } else {
            connection = self.fleet.provide(&self.order, self.bench).await?;
            let token = self.order.borrowed.as_ref().map(|(_, token)| token);
            let started = connection.call_with(&for_bench(&self.order, asked), token).await?;
            let RunStarted::Queued(state) = started else {
                return Ok(Outcome::Failed("it answered as if for a dry run".to_owned()));
            };
            let RunState { run, .. } = *state;
            let own = run.run_id;
            store.change(self.run, Change::Seen { part, run: Box::new(run) }).await?;
            own
        };

        let mut held = None;
        loop {
            self.is_silent.store(false, Ordering::Relaxed);
            let (more, list) = results_after(&mut connection, self.bench, own, cursor).await?;
            cursor = list.cursor;
            let mut results = Vec::from_iter(held.take().into_iter().chain(more));
            let is_over = list.run_status.is_over() && !list.truncated;
            // The test that a bench's end cuts short is an error there, and no verdict of the lab's.
            // Only what comes next tells such an error from the test's own.
            if !is_over || matches!(list.run_status, RunStatus::Aborted | RunStatus::Interrupted) {
                held =
                    results.pop_if(|last| matches!(last.status, Status::Error | Status::Blocked));
            }
            if !results.is_empty() {
                let cursor = cursor.saturating_sub(held.is_some().into());
                store.change(self.run, Change::Results { part, cursor, results }).await?;
            }
            if is_over {
                let run = connection.call(&summary(own)).await?.run;
                let outcome = self.outcome_of(&run);
                store.change(self.run, Change::Seen { part, run: Box::new(run) }).await?;
                return Ok(outcome);
            }
        }
    }

    fn outcome_of(&self, run: &Run) -> Outcome {
        let why = run.problem.clone().unwrap_or_default();
        match run.status {
            RunStatus::Completed => Outcome::Completed,
            RunStatus::Interrupted => Outcome::Lost(why),
            RunStatus::Aborted if run.started_at.is_none() && self.order.borrowed.is_none() => {
                Outcome::Busy
            }
            RunStatus::Aborted if !run.origin.firmware_refused => Outcome::Failed(why),
            status => Outcome::EndsRun(Ending {
                status,
                problem: Some(format!("on {}, {why}", self.bench)),
            }),
        }
    }

    /// Ends when the bench is given up. While no other could take over, it has the time of `queue`
    /// to come back, since its run may well have gone on.
    async fn lost(&self, queue: Duration) -> Outcome {
        let (mut heard, mut grace) = (Instant::now(), FIRST_GRACE);
        let mut looks = tokio::time::interval(SETTLING);
        loop {
            looks.tick().await;
            let away = self.fleet.pool.read(|placement| match placement.benches.get(self.bench) {
                Some(bench) => bench.state.as_ref().err().cloned(),
                None => Some("it was removed from the lab".to_owned()),
            });
            let is_silent = self.is_silent.load(Ordering::Relaxed);
            let Some(why) = away.or_else(|| is_silent.then(|| "it does not answer".to_owned()))
            else {
                (heard, grace) = (Instant::now(), GRACE);
                continue;
            };
            if heard.elapsed() < grace {
                continue;
            }
            let can_move = self.order.borrowed.is_none()
                && self
                    .fleet
                    .pool
                    .read(|placement| placement.in_pool(&self.others).next().is_some());
            if can_move || self.is_stopping() {
                return Outcome::Lost(why);
            } else if heard.elapsed() > queue {
                let problem =
                    format!("{} was lost ({why}), and no other bench could take over", self.bench);
                return Outcome::EndsRun(Ending::aborted(problem));
            }
        }
    }

    /// The run is followed through its teardown, so this never ends.
    async fn cancel_when_stopped(&self) -> Outcome {
        loop {
            let changed = self.fleet.store.next_change(self.run);
            let Some(own) = self.is_stopping().then(|| self.stored().run).flatten() else {
                changed.await;
                continue;
            };
            let cancel =
                async { self.connect().await?.call(&CancelRun { run_id: own.into() }).await };
            match cancel.await {
                Ok(_) => return std::future::pending().await,
                Err(_) => sleep(SETTLING).await,
            }
        }
    }
}
