//! `can_replay`.

use std::collections::BTreeSet;

use rigd_api::ops::{CanReplay, JobId, JobKind, Replay, ReplayState};
use rigd_api::requirement::Requirement;
use rigd_base::Reply;
use rigd_base::work::stoppable;
use rigd_bus::echoes::{Counts, DEFAULT_MAX_LATE, usable};
use rigd_bus::replay::Plan;
use tokio::sync::{oneshot, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::paced::{LOOK, Paced, Pacer, with_report};
use crate::control::jobs::Job;
use crate::hw::artifacts::Log;
use crate::hw::{Bus, actions};
use crate::ops::prelude::*;

struct Playing {
    control: Arc<Control>,
    bus: Arc<Bus>,
    request: CanReplay,
    log: Log,
    plan: Plan,
    cursor: Seq,
    counts: watch::Sender<Counts>,
}

impl Drive for CanReplay {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<Replay, Failure> {
        let cursor = permit.cursor;
        let carries_fd = usable(call.setup.bus(&self.bus)?.driver.link())?.fd;
        let (log, asked) = (call.hw.artifacts.log(self.artifact).await?, self.clone());
        let setup = call.hw.setup();
        let surveying = stoppable("the log", move || {
            log.verify()?;
            let mut plan = Plan::survey(&asked, carries_fd, || log.items())?;
            let mut needs = BTreeSet::new();
            for id in plan.change_signals(&setup.file, log.items()?)? {
                needs.extend(Requirement::of_any_content(&setup.file, &asked.bus, id));
            }
            if !setup.file.uds.is_empty() {
                let note =
                    |frame: &_| needs.extend(Requirement::of_frame(&setup.file, &asked.bus, frame));
                plan.visit_frames(log.items()?, note)?;
            }
            Ok((plan, Vec::from_iter(needs), log))
        });
        let (plan, needs, log) = call.hw.timeline.disk.unless_stalled(surveying).await??;
        permit.demand(&needs)?;
        let jobs = call.control.jobs.statuses();
        if jobs.iter().filter(|job| job.kind == JobKind::Replay).count() >= limits::REPLAYS {
            return Err(Failure::new(
                ErrorType::TooManyJobs,
                format!("{} replays are running, which is the limit", limits::REPLAYS),
                "rig_status lists them, and job_stop ends them",
            ));
        }
        let job = Job {
            ends: plan.total().and_then(|total| Instant::now().checked_add(total)),
            ..Job::new(JobKind::Replay, self.bus.clone(), Permission::CanWrite, log.name.clone())
        };
        // Reading the log takes a while, in which the bus may have been opened anew.
        let bus = Arc::clone(call.hw.setup().bus(&self.bus)?);
        let control = Arc::clone(permit.control);
        let counts = watch::Sender::default();
        let playing =
            Arc::new(Playing { control, bus, request: self.clone(), log, plan, cursor, counts });
        let (ended, outcome) = oneshot::channel();
        let in_job = Arc::clone(&playing);
        let job = call.control.jobs.start(job, |id, stop| async move {
            let outcome = in_job.run(id, stop).await;
            let _ = ended.send(outcome.clone());
            outcome.map(drop)
        })?;
        match timeout(self.wait.unwrap_or_default().0, outcome).await {
            Ok(Ok(outcome)) => outcome,
            _ => Ok(playing.report(job, ReplayState::Playing)),
        }
    }
}

impl Playing {
    fn report(&self, job: JobId, state: ReplayState) -> Replay {
        self.plan.report(&self.log.name, (job, self.cursor), state, &self.counts.borrow())
    }

    async fn run(&self, job: JobId, stop: CancellationToken) -> Result<Replay, Failure> {
        let outcome = match self.play(stop).await {
            Ok(state) => Ok(self.report(job, state)),
            Err(failure) => {
                let report = self.report(job, ReplayState::Failed);
                Err(with_report(failure, &report.summary, &report))
            }
        };
        let reply = outcome.as_ref().map_or_else(|failure| failure.clone().into(), Reply::success);
        let (notes, bus) = (&self.control.hw.timeline.notes, &self.request.bus);
        let reply = serde_json::to_value(&reply).unwrap_or_default();
        actions::record_own(notes, bus, Replay::ENDED, reply, outcome.as_ref().err()).await;
        outcome
    }

    async fn play(&self, stop: CancellationToken) -> Result<ReplayState, Failure> {
        let (plan, log) = (self.plan.clone(), self.log.clone());
        let feed = move |pacer: &mut Pacer| {
            plan.play(|| log.items(), |time, frame| pacer.send(time, frame))
        };
        let max_late = self.request.max_late.map_or(DEFAULT_MAX_LATE, |Span(late)| late);
        let (hw, bus) = (&self.control.hw, (&self.request.bus, &self.bus));
        let setup = hw.setup();
        let timeline = LiveBench::of_job(&self.control, &setup, Permission::CanWrite, bus.0);
        let clock = hw.timeline.clock.clone();
        let mut paced = Paced::start(&timeline, clock, bus, max_late, stop.clone(), feed).await?;
        let outcome = async {
            loop {
                stop.run_until_cancelled(sleep(LOOK)).await;
                let stopping = stop.is_cancelled();
                if stopping {
                    paced.stop();
                }
                let done = paced.look(|_, _| {}).await?.done;
                self.counts.send_replace(paced.counts());
                if stopping || (done && stop.is_cancelled()) {
                    return Ok(ReplayState::Stopped);
                } else if done {
                    return Ok(ReplayState::Finished);
                }
            }
        };
        let outcome: Result<_, Failure> = outcome.await;
        let counts = paced.close();
        self.counts.send_replace(counts);
        let state = outcome?;
        // What was on its way when the replay was stopped is no loss.
        let unconfirmed = if state == ReplayState::Stopped { 0 } else { counts.unconfirmed };
        self.plan.verdict(counts.dropped, unconfirmed).map(|()| state)
    }
}
