//! The real rig as the runner's bench. Every step passes the gate, as a client's call does.

use std::sync::Arc;
use std::time::Duration;

use rigd_api::ops::{BusAudit, HandedTest, LeaseToken, PythonCall, Request, UartRead};
use rigd_api::rig::RigFile;
use rigd_api::runs::{Evidence, StepResult};
use rigd_base::Reply;
use rigd_frames::{MonoTime, Seq, WallTime};
use rigd_suite::bench::{Bench, Limit, PythonOutcome, Stop};
use rigd_suite::evidence::signals_of;
use rigd_suite::plan::{Suite, Test};

use super::active::Active;
use super::calls::Calls;
use super::python;
use super::recording::Recording;
use super::slices::Slices;
use crate::control::safe_state;
use crate::gate::Caller;
use crate::hw::Setup;
use crate::hw::channels::Rest;
use crate::ops;
use crate::rig::Rig;

pub async fn make_safe(rig: &Rig, reason: &str) -> Result<(), Stop> {
    let resting = safe_state::wind_down(&rig.control, Rest::Safe, "a run applied the safe state");
    safe_state::recorded(&rig.control, reason, resting)
        .await
        .map_err(|failure| Stop::Lost(failure.summary))
}

pub struct Live<'a> {
    rig: &'a Rig,
    run: &'a Active,
    caller: &'a Caller,
    token: &'a LeaseToken,
    /// What the suites were checked against, without their own DBCs.
    checked_against: &'a RigFile,
    slices: Slices,
    /// Of the suite that is running: the rig with its DBCs, and its manifest.
    file: Arc<RigFile>,
    suite_path: String,
    /// Of the test that is running.
    test_id: String,
    record: Vec<String>,
    began: (MonoTime, WallTime),
    /// The cursor of the attempt's latest driving call.
    stimulus: Option<Seq>,
    /// Where the attempt began.
    first: Seq,
    /// Its latest driving call, or the end of the text that was last waited for.
    reads_from: Seq,
}

impl<'a> Live<'a> {
    pub fn new(
        Recording { rig, run }: &'a Recording,
        caller: &'a Caller,
        token: &'a LeaseToken,
        checked_against: &'a RigFile,
    ) -> Self {
        Self {
            rig,
            run,
            caller,
            token,
            checked_against,
            slices: Slices::new(rig, run.id),
            file: Arc::default(),
            suite_path: String::new(),
            test_id: String::new(),
            record: Vec::new(),
            began: now_on(rig),
            stimulus: None,
            first: Seq::FIRST,
            reads_from: Seq::FIRST,
        }
    }

    /// A read that judges looks back by default, and would pass on what an earlier test left.
    fn confined(&self, request: &Request) -> Option<Request> {
        match request.clone() {
            Request::UartRead(it @ UartRead { since: None, cursor: None, until: Some(_), .. }) => {
                Some(Request::UartRead(UartRead { cursor: Some(self.reads_from), ..it }))
            }
            Request::BusAudit(
                it @ BusAudit { since: None, cursor: None, duration: None, artifact: None, .. },
            ) => Some(Request::BusAudit(BusAudit { cursor: Some(self.first), ..it })),
            _ => None,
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
pub fn now_on(rig: &Rig) -> (MonoTime, WallTime) {
    let now = rig.hw.timeline.clock.now();
    (now, rig.hw.timeline.clock.wall_offset().to_wall(now))
}

/// The rig that is in force, with the DBCs of `suite`.
fn with_dbcs_of(suite: &RigFile, setup: &Setup) -> Setup {
    let file = RigFile { catalog: suite.catalog.clone(), ..setup.file.clone() };
    Setup { file, ..setup.clone() }
}

impl<'plan> Bench<'plan> for Live<'_> {
    fn now(&self) -> MonoTime {
        self.rig.hw.timeline.clock.now()
    }

    async fn begin_suite(&mut self, suite: &'plan Suite) -> Result<(), Stop> {
        (self.file, self.suite_path) = (Arc::clone(&suite.rig), suite.path.clone());
        make_safe(self.rig, &format!("run {} begins the suite {}", self.run.id, suite.name))
            .await?;
        let has_own = suite.rig.catalog != self.checked_against.catalog;
        *self.run.own_setup.lock() =
            has_own.then(|| Arc::new(with_dbcs_of(&suite.rig, &self.rig.hw.setup())));
        self.stopped().map_or(Ok(()), Err)
    }

    fn begin_attempt(&mut self, test: &'plan Test) -> WallTime {
        self.rig.control.anchors.forget();
        (self.test_id, self.record) = (test.id.clone(), test.record.clone());
        (self.began, self.stimulus) = (now_on(self.rig), None);
        self.first = self.rig.hw.timeline.end();
        self.reads_from = self.first;
        self.began.1
    }

    async fn call(&mut self, request: &Request, limit: Limit) -> Result<Reply, Stop> {
        self.run.stop(limit.cancellable).map_or(Ok(()), Err)?;
        if self.time_left(limit).is_zero() {
            return Err(Stop::TimedOut);
        }
        let confined = self.confined(request);
        let request = confined.as_ref().unwrap_or(request);
        let calling = ops::call_parsed(self.rig, self.caller, request, Some(self.token));
        // A flash that has begun goes on anyway, and the teardown must not run beside it.
        let reply = match request.spec().uninterruptible {
            true => calling.await,
            false => self.within(limit, calling).await?,
        };
        self.run.stop(false).map_or(Ok(()), Err)?;
        if request.spec().drives() {
            self.stimulus = reply.cursor();
        }
        if request.spec().drives() || matches!(request, Request::UartRead(_)) && request.judges() {
            self.reads_from = reply.cursor().unwrap_or(self.reads_from);
        }
        Ok(reply)
    }

    async fn sleep(&mut self, duration: Duration, limit: Limit) -> Result<(), Stop> {
        self.within(limit, tokio::time::sleep(duration)).await?;
        self.rig.control.anchors.forget();
        self.stimulus = None;
        Ok(())
    }

    async fn python(&mut self, call: &PythonCall, limit: Limit) -> Result<PythonOutcome, Stop> {
        let present =
            self.rig.hw.timeline.settle().await.unwrap_or_else(|_| self.rig.hw.timeline.end());
        let test = HandedTest {
            test_id: self.test_id.clone(),
            suite_path: self.suite_path.clone(),
            call: call.clone(),
            timeout: self.time_left(limit).as_secs_f64(),
            cursor: self.stimulus.unwrap_or(present),
        };
        // Python takes time of its own between a stimulus and an expectation.
        self.rig.control.anchors.set_strict(false);
        let outcome =
            python::hand_over(self.run, test, Calls::new(self.began.0, self.began.1)).await;
        self.rig.control.anchors.set_strict(true);
        outcome
    }

    async fn end_attempt(&mut self, steps: &[StepResult]) -> Evidence {
        let signals = signals_of(&self.record, steps);
        self.slices.cut(self.rig, Arc::clone(&self.file), self.began.0, &signals).await
    }

    fn stopped(&self) -> Option<Stop> {
        self.run.stop(true)
    }
}
