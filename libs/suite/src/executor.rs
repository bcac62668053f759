//! What carries out the runner's steps, on a live or a simulated bench.

use std::time::Duration;

use async_trait::async_trait;
use rigd_api::ops::{PythonCall, Request};
use rigd_api::runs::{Capture, Evidence, Status, StepResult};
use rigd_base::Reply;
use rigd_frames::{Event, MonoTime, WallTime};
use rigd_judge::assertions::Assertions;

use crate::driven::Driven;
use crate::plan::{Suite, Test};

/// What cuts a step short.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    /// The time is on the bench's clock.
    pub deadline: MonoTime,
    /// This is false for a teardown, which goes on although the run has been cancelled.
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

/// A crash that the test has not expected.
#[derive(Clone, Debug)]
pub struct Crashed {
    pub summary: String,
    /// Whether it happened before the test, and the core has stayed in it.
    pub is_inherited: bool,
    /// Whether the firmware is a program that the rig could not even start.
    pub never_ran: bool,
}

/// The runner calls `begin_attempt` and `end_attempt` in pairs, whatever happens between them.
#[async_trait]
pub trait Executor<'plan>: Send {
    fn now(&self) -> MonoTime;

    /// Brings the rig to its safe state, and takes the suite's DBCs into use.
    async fn begin_suite(&mut self, suite: &'plan Suite) -> Result<(), Stop>;

    /// Makes the steps of a point of a sweep. If it has many, that takes a while.
    async fn make_point(&mut self, make: Box<dyn FnOnce() -> Test + Send>) -> Test {
        make()
    }

    /// Starts a slice of the timeline, and forgets the stimulus of the test before. Returns the
    /// timeline's timestamp of this moment.
    fn begin_attempt(&mut self, test: &Test) -> WallTime;

    /// Makes a call as the gate would. A refusal is a reply.
    async fn call(&mut self, request: &Request, limit: Limit) -> Result<Reply, Stop>;

    /// What follows a sleep is judged from its end, no longer from the stimulus before it.
    async fn sleep(&mut self, duration: Duration, limit: Limit) -> Result<(), Stop>;

    async fn python(&mut self, call: &PythonCall, limit: Limit) -> Result<PythonOutcome, Stop>;

    /// From now until the attempt ends, the crashes of targets count against it. A simulated bench
    /// has no targets.
    async fn watch_targets(&mut self) {}

    async fn crashes(&mut self) -> Vec<Crashed> {
        Vec::new()
    }

    /// Keeps the state of a target with the attempt, which has just failed.
    async fn dump_failure(&mut self) {}

    /// Lets every core run without its breakpoints. Returns what went wrong.
    async fn end_debugging(&mut self) -> Vec<String> {
        Vec::new()
    }

    /// What the attempt has asserted since this was last asked.
    fn take_assertions(&mut self) -> Assertions;

    /// Ends the slice. `steps` are those of the attempt, which say what signals to trace.
    async fn end_attempt(&mut self, steps: &[StepResult]) -> Evidence;

    /// What the calls since the suite began have left in force, those of Python tests included.
    fn driven(&self) -> Driven;

    /// Whether the run has been cancelled or has lost the rig.
    fn stopped(&self) -> Option<Stop>;
}

/// Where the slices of a simulated timeline go.
pub trait Captures: Send {
    fn begin(&mut self);

    fn add(&mut self, event: &Event);

    /// Returns `None` if the slice could not be kept.
    fn finish(&mut self) -> Option<Capture>;
}
