//! The real rig as the runner's bench. Every step passes the gate, as a client's call does.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rigd_api::ops::{HandedTest, LeaseToken, PythonCall, Request};
use rigd_api::runs::{Evidence, StepResult};
use rigd_base::Reply;
use rigd_frames::{MonoTime, WallTime};
use rigd_judge::anchors::{Anchors, Pace};
use rigd_judge::assertions::Assertions;
use rigd_rigfile::RigFile;
use rigd_suite::driven::Driven;
use rigd_suite::evidence::signals_of;
use rigd_suite::executor::{Crashed, Executor, Limit, PythonOutcome, Stop};
use rigd_suite::plan::{Suite, Test};
use rigd_timeline::Timeline;

use super::active::Active;
use super::client_steps::ClientSteps;
use super::slices::Slices;
use super::writer::RunWriter;
use super::{Dispatch, python};
use crate::control::{Control, safe_state};
use crate::gate::Caller;
use crate::hw::channels::Rest;
use crate::hw::targets::TargetsInTest;
use crate::hw::{Setup, off_thread};

pub async fn make_safe(control: &Control, reason: &str) -> Result<(), Stop> {
    let resting = safe_state::wind_down(control, Rest::Safe, "a run applied the safe state");
    safe_state::recorded(control, reason, resting)
        .await
        .map_err(|failure| Stop::Lost(failure.summary))
}

pub struct Live<'a> {
    control: &'a Control,
    dispatcher: &'a Arc<dyn Dispatch>,
    run: &'a Active,
    caller: &'a Caller,
    token: &'a LeaseToken,
    /// The rig file that the suites were checked against, without their own DBCs.
    checked_against: &'a RigFile,
    slices: Slices,
    targets: TargetsInTest,
    /// The rig file with the DBCs of the suite that is running.
    file: Arc<RigFile>,
    suite_path: String,
    /// The id of the test that is running.
    test_id: String,
    record: Vec<String>,
    began: (MonoTime, WallTime),
    anchors: Arc<Anchors>,
}

impl<'a> Live<'a> {
    pub fn new(
        RunWriter { runs, run }: &'a RunWriter,
        dispatcher: &'a Arc<dyn Dispatch>,
        caller: &'a Caller,
        token: &'a LeaseToken,
        checked_against: &'a Arc<RigFile>,
    ) -> Self {
        Self {
            control: &runs.control,
            dispatcher,
            run,
            caller,
            token,
            checked_against,
            slices: Slices::new(runs, run.id),
            targets: TargetsInTest::default(),
            file: Arc::clone(checked_against),
            suite_path: String::new(),
            test_id: String::new(),
            record: Vec::new(),
            began: now_on(&runs.control.hw.timeline),
            anchors: runs.control.anchors_of(token),
        }
    }

    fn time_left(&self, limit: Limit) -> Duration {
        limit.deadline.since(self.now())
    }

    /// Dropping `work` cancels it.
    async fn within<T>(&self, limit: Limit, work: impl Future<Output = T>) -> Result<T, Stop> {
        tokio::select! {
            biased;
            stop = self.run.stopped(limit.cancellable) => Err(stop),
            outcome = tokio::time::timeout(self.time_left(limit), work) => {
                outcome.map_err(|_| Stop::TimedOut)
            }
        }
    }
}

/// The present, on both clocks of the timeline.
pub fn now_on(timeline: &Timeline) -> (MonoTime, WallTime) {
    let now = timeline.clock.now();
    (now, timeline.clock.wall_offset().to_wall(now))
}

/// The rig that is in force, with the DBCs of `suite`.
fn with_dbcs_of(suite: &RigFile, setup: &Setup) -> Setup {
    let file = RigFile { catalog: suite.catalog.clone(), ..setup.file.clone() };
    Setup { file, ..setup.clone() }
}

#[async_trait]
impl<'plan> Executor<'plan> for Live<'_> {
    fn now(&self) -> MonoTime {
        self.control.hw.timeline.clock.now()
    }

    async fn begin_suite(&mut self, suite: &'plan Suite) -> Result<(), Stop> {
        (self.file, self.suite_path) = (Arc::clone(&suite.rig), suite.path.clone());
        make_safe(self.control, &format!("run {} begins the suite {}", self.run.id, suite.name))
            .await?;
        *self.run.driven.lock() = Driven::at_start(&suite.rig);
        let has_own = suite.rig.catalog != self.checked_against.catalog;
        let own = has_own.then(|| Arc::new(with_dbcs_of(&suite.rig, &self.control.hw.setup())));
        if let Some(setup) = &own {
            let Control { jobs, restbus, .. } = self.control;
            jobs.stop_where(|job, _| restbus.is_outdated(job, &setup.file)).await;
            self.control.autostart(setup).map_err(|failure| Stop::Lost(failure.summary))?;
        }
        *self.run.own_setup.lock() = own;
        self.stopped().map_or(Ok(()), Err)
    }

    async fn make_point(&mut self, make: Box<dyn FnOnce() -> Test + Send>) -> Test {
        off_thread(make).await
    }

    fn begin_attempt(&mut self, test: &Test) -> WallTime {
        (self.test_id, self.record) = (test.id.clone(), test.record.clone());
        self.began = now_on(&self.control.hw.timeline);
        self.control.begin_test(self.token, Pace::Runner);
        self.began.1
    }

    async fn call(&mut self, request: &Request, limit: Limit) -> Result<Reply, Stop> {
        self.run.stop(limit.cancellable).map_or(Ok(()), Err)?;
        if self.time_left(limit).is_zero() {
            return Err(Stop::TimedOut);
        }
        let spec = request.spec();
        let calling = Arc::clone(self.dispatcher).dispatch(self.caller, request, Some(self.token));
        // A flash that has begun goes on anyway, and the teardown must not run beside it.
        let reply =
            if spec.uninterruptible { calling.await } else { self.within(limit, calling).await? };
        self.run.driven.lock().note(&self.file, request, &reply);
        self.run.stop(false).map_or(Ok(()), Err)?;
        Ok(reply)
    }

    async fn sleep(&mut self, duration: Duration, limit: Limit) -> Result<(), Stop> {
        self.within(limit, tokio::time::sleep(duration)).await?;
        self.anchors.slept(self.control.present());
        Ok(())
    }

    async fn python(&mut self, call: &PythonCall, limit: Limit) -> Result<PythonOutcome, Stop> {
        let timeline = &self.control.hw.timeline;
        let present = timeline.settle().await.unwrap_or_else(|_| timeline.end());
        let test = HandedTest {
            test_id: self.test_id.clone(),
            suite_path: self.suite_path.clone(),
            call: call.clone(),
            timeout: self.time_left(limit).as_secs_f64(),
            cursor: self.anchors.stimulus().map_or(present, |stimulus| stimulus.cursor),
        };
        self.anchors.set_pace(Pace::Client, self.now());
        let outcome = python::hand_over(self.run, test, ClientSteps::new(self.began.0)).await;
        self.anchors.set_pace(Pace::Runner, self.now());
        // The client has had these reviewed, together with its own.
        self.take_assertions();
        outcome
    }

    fn take_assertions(&mut self) -> Assertions {
        self.anchors.with_assertions(std::mem::take)
    }

    async fn watch_targets(&mut self) {
        let setup = self.control.hw.setup();
        self.targets = TargetsInTest::begin(&setup.targets, &setup.file).await;
    }

    async fn crashes(&mut self) -> Vec<Crashed> {
        self.control.hw.unexpected_crashes(self.began.0).await
    }

    async fn dump_failure(&mut self) {
        self.targets.dump_failure().await;
    }

    async fn end_debugging(&mut self) -> Vec<String> {
        self.targets.end_debugging().await
    }

    async fn end_attempt(&mut self, steps: &[StepResult]) -> Evidence {
        let dump = std::mem::take(&mut self.targets).core_dump().await;
        self.slices.reach_back_to(self.anchors.test_start());
        self.anchors.end_test();
        let signals = signals_of(&self.record, steps);
        let (timeline, file) = (&self.control.hw.timeline, Arc::clone(&self.file));
        let mut evidence = self.slices.cut(timeline, file, self.began.0, &signals).await;
        self.slices.add_core_dump(&mut evidence, dump).await;
        evidence
    }

    fn driven(&self) -> Driven {
        self.run.driven.lock().clone()
    }

    fn stopped(&self) -> Option<Stop> {
        self.run.stop(true)
    }
}
