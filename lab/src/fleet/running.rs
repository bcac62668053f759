//! The task of a job: it gets each part a bench, until the part is done.

use std::time::Duration;

use futures::future::try_join_all;
use rigd_api::runs::{RunId, leaves_no_verdict};
use rigd_base::values::Span;
use rigd_base::{Failure, limits};
use rigd_frames::Name;
use tokio::time::sleep;

use super::Fleet;
use super::intake::demand_of;
use super::job::{Ending, Job, Outcome};
use super::placement::{Claim, Demand};
use super::pool::Place;
use super::state::Change;

/// A bench takes a moment to tell that it is taken, or free again.
pub const SETTLING: Duration = Duration::from_millis(250);
const SHORTEST_QUEUE: Duration = Duration::from_secs(1);

/// How long a job may be without a bench.
pub fn queue_time(job: &Job) -> Duration {
    job.order.request.queue.map_or(limits::LONGEST_LEASE, |queue| queue.0).max(SHORTEST_QUEUE)
}

impl Fleet {
    /// Starts the task of a job. Its parts have their places when this returns, so a new leader
    /// cannot give away a bench on which an assignment is under way.
    pub(super) fn carry_out(&self, run: RunId) {
        let (fleet, places) = (self.clone(), self.places(run));
        self.spawn(async move {
            // Only the end of this node's leadership fails a commit, and the next leader goes on.
            let places = match places {
                Some(places) => places,
                None => fleet.await_plan(run).await?,
            };
            let parts = places.into_iter().map(|(part, place)| fleet.run_part(run, part, place));
            try_join_all(parts).await.map(drop)
        });
    }

    /// Gives each part that is not done a place. It is `None` if the job has no plan yet.
    fn places(&self, run: RunId) -> Option<Vec<(usize, Place)>> {
        let parts = self.store.job(run, |job| job.parts.len()).filter(|&parts| parts > 0)?;
        Some((0..parts).filter_map(|part| Some((part, self.place(run, Some(part))?))).collect())
    }

    /// Without a `part`, the place is for making the job's plan.
    fn place(&self, run: RunId, part: Option<usize>) -> Option<Place> {
        let wish = self.store.job(run, |job| {
            let (order, part) = (&job.order, part.map(|part| &job.parts[part]));
            let placed =
                part.and_then(|part| part.assignment.as_ref()).map(|assignment| &assignment.bench);
            let is_done = job.stopping.is_some() || part.is_some_and(|part| part.tests.is_empty());
            let avoids = part.map(|part| part.avoids.clone()).unwrap_or_default();
            let claim = Claim {
                user: order.user.clone(),
                demand: Demand { avoids, ..demand_of(order) },
                priority: order.request.priority.unwrap_or_default(),
                since: job.queued_at,
                run: Some(run),
                suite_name: order.suite_name.clone(),
            };
            let bench = placed.or(order.borrowed.as_ref().map(|(bench, _)| bench)).cloned();
            (placed.is_some() || !is_done).then_some((claim, bench))
        });
        wish.flatten().map(|(claim, bench)| self.pool.claim(claim, bench.as_ref()))
    }

    /// Gives `None` if the job is being stopped. It stops one that has had no bench for too long.
    async fn await_bench(&self, run: RunId, place: &mut Place) -> Result<Option<Name>, Failure> {
        loop {
            let changed = self.store.next_change(run);
            let standing = self.store.job(run, |job| {
                job.stopping
                    .is_none()
                    .then(|| (queue_time(job), job.assignments().next().is_none()))
            });
            let Some((queue, is_idle)) = standing.flatten() else { return Ok(None) };
            tokio::select! {
                biased;
                bench = place.bench() => return Ok(Some(bench)),
                () = changed => {}
                () = sleep(queue), if is_idle => {
                    let why = format!("it got no bench within {}, {}", Span(queue), place.why_waiting());
                    self.store.change(run, Change::Stopped(Ending::aborted(why))).await?;
                }
            }
        }
    }

    /// Plans a job that was accepted while no bench that matches was connected.
    async fn await_plan(&self, run: RunId) -> Result<Vec<(usize, Place)>, Failure> {
        while let Some(mut place) = self.place(run, None)
            && let Some(bench) = self.await_bench(run, &mut place).await?
            && let Some(order) = self.store.job(run, |job| job.order.clone())
        {
            let change = match self.dry_run(&order, &bench).await {
                Ok(dry_run) => Change::Planned(self.plan(&order, dry_run).await?),
                Err(failure) if leaves_no_verdict(failure.error_type) => {
                    sleep(SETTLING).await;
                    continue;
                }
                Err(failure) => {
                    Change::Stopped(Ending::aborted(format!("{bench} refused it: {failure}")))
                }
            };
            self.store.change(run, change).await?;
            // The parts queue before the bench is given back, so that no later job overtakes them.
            return Ok(self.places(run).unwrap_or_default());
        }
        Ok(Vec::new())
    }

    async fn run_part(&self, run: RunId, part: usize, mut place: Place) -> Result<(), Failure> {
        let assignment = || self.store.job(run, |job| job.parts[part].assignment.clone()).flatten();
        loop {
            if assignment().is_none()
                && let Some(bench) = self.await_bench(run, &mut place).await?
            {
                self.store.change(run, Change::Placed { part, bench }).await?;
            }
            let Some(assignment) = assignment() else { return Ok(()) };
            let outcome = self.assignment(run, part, &assignment.bench).await;
            if matches!(outcome, Outcome::Busy) {
                sleep(SETTLING).await;
            }
            self.store.change(run, Change::Ended { part, outcome }).await?;
            match self.place(run, Some(part)) {
                Some(next) => place = next,
                None => return Ok(()),
            }
        }
    }
}
