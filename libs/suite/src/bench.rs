//! What the runner needs of a rig, live or simulated.

use std::time::Duration;

use rigd_api::ops::{PythonCall, Request};
use rigd_api::runs::{Capture, Evidence, Status, StepResult};
use rigd_base::Reply;
use rigd_frames::{Event, MonoTime, WallTime};

use crate::plan::{Suite, Test};

/// What cuts a step short.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    /// On the bench's clock.
    pub deadline: MonoTime,
    /// False for a teardown, which goes on although the run has been cancelled.
    pub cancellable: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    TimedOut,
    Cancelled,
    /// The run has lost the rig, for this reason. Nothing more can be driven.
    Lost(String),
}

/// How a Python test ended.
#[derive(Clone, Debug)]
pub struct PythonOutcome {
    pub status: Status,
    pub errors: Vec<String>,
    pub logs: Vec<String>,
    /// Its calls and checks, with `t` from the start of the attempt.
    pub steps: Vec<StepResult>,
}

/// The runner calls `begin_attempt` and `end_attempt` in pairs, whatever happens between them.
pub trait Bench<'plan>: Send {
    fn now(&self) -> MonoTime;

    /// Brings the rig to its safe state, and takes the suite's DBCs into use.
    fn begin_suite(&mut self, suite: &'plan Suite)
    -> impl Future<Output = Result<(), Stop>> + Send;

    /// Starts a slice of the timeline, and forgets the stimulus of the test before. Returns the
    /// timeline's timestamp of this moment.
    fn begin_attempt(&mut self, test: &'plan Test) -> WallTime;

    /// Makes a call as the gate would. A refusal is a reply.
    fn call(
        &mut self,
        request: &Request,
        limit: Limit,
    ) -> impl Future<Output = Result<Reply, Stop>> + Send;

    /// What follows it is judged from its end, no longer from the stimulus before it.
    fn sleep(
        &mut self,
        duration: Duration,
        limit: Limit,
    ) -> impl Future<Output = Result<(), Stop>> + Send;

    fn python(
        &mut self,
        call: &PythonCall,
        limit: Limit,
    ) -> impl Future<Output = Result<PythonOutcome, Stop>> + Send;

    /// Ends the slice. `steps` are those of the attempt, which say what signals to trace.
    fn end_attempt(&mut self, steps: &[StepResult]) -> impl Future<Output = Evidence> + Send;

    /// Whether the run has been cancelled or has lost the rig.
    fn stopped(&self) -> Option<Stop>;
}

/// Where the slices of a simulated timeline go.
pub trait Captures: Send {
    fn begin(&mut self);

    fn add(&mut self, event: &Event);

    /// `None` if it could not be kept.
    fn finish(&mut self) -> Option<Capture>;
}
