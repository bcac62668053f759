//! What became of one test.

use std::fmt;

use rigd_base::ErrorType;
use rigd_frames::{Name, Seq};
use rigd_measure::{Measurement, Outcome};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::judgement::Judgement;
use crate::named::named_enum;
use crate::view::GapView;

named_enum! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
    #[serde(rename_all = "snake_case")]
    Status {
        Pass = "pass",
        /// The device did not do what was expected, or the test's time ran out.
        Fail = "fail",
        /// The rig lacks what the test needs, or its setup failed.
        Blocked = "blocked",
        /// It could not be judged.
        Error = "error",
        Skip = "skip",
    }
}

impl Status {
    /// Whether it fails a run, unless it is excused.
    pub const fn is_bad(self) -> bool {
        matches!(self, Self::Fail | Self::Blocked | Self::Error)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Priority {
    Critical,
    High,
    #[default]
    Medium,
    Low,
}

/// What a suite says about a test.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct About {
    pub name: String,
    pub description: Option<String>,
    pub priority: Priority,
    pub tags: Vec<String>,
    pub requirements: Vec<String>,
    /// The version that its suite gives itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suite_version: Option<String>,
    pub ticket: Option<String>,
    /// Where the test is written, such as `tests/brake.yaml:12`.
    pub place: Option<String>,
    /// For a subtest, the id of its test. What excuses that test excuses the subtest too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part_of: Option<String>,
}

/// Why a test cannot fail its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Excuse {
    Quarantined,
    /// The gate is a ratchet, and the test is in the baseline and has not passed since.
    NeverPassed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TestResult {
    pub test_id: String,
    pub suite_name: String,
    /// The number of this repetition, from 1, in a run that repeats the test.
    pub iteration: u32,
    pub about: About,
    /// In a lab, the bench that ran it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bench: Option<Name>,
    /// The status of its last attempt.
    pub status: Status,
    /// Why it did not pass.
    pub reason: Option<String>,
    /// Why it cannot fail its run. The history fills this in.
    pub excuse: Option<Excuse>,
    /// What its framework reported, if anything. The history makes it [`Self::rolled_up`].
    pub outcome: Option<Outcome>,
    /// When it began, in seconds since the Unix epoch. `completed_at` has the same unit.
    pub started_at: f64,
    pub completed_at: f64,
    /// The duration in seconds, on the run's clock.
    pub duration: f64,
    /// Its attempts. There are none if it was skipped or blocked before anything was done.
    pub attempts: Vec<Attempt>,
}

impl TestResult {
    /// The measurements that count, which are those of the last attempt.
    pub fn measurements(&self) -> impl Iterator<Item = &Measurement> {
        self.attempts.last().into_iter().flat_map(Attempt::measurements)
    }

    /// The greatest of what its status, its framework and its measurements say.
    pub fn rolled_up(&self) -> Outcome {
        let of_status = match self.status {
            Status::Skip => Outcome::Skipped,
            Status::Pass if self.outcome == Some(Outcome::Done) => Outcome::Done,
            Status::Pass => Outcome::Passed,
            Status::Fail => Outcome::Failed,
            Status::Blocked | Status::Error => Outcome::Errored,
        };
        self.measurements()
            .map(|measurement| measurement.outcome)
            .chain(self.outcome)
            .fold(of_status, Ord::max)
    }

    /// Its id without the point of a sweep: `regulation` of `regulation[vin=5]`.
    pub fn step_name(&self) -> &str {
        let plain = self.test_id.split_once('[').filter(|_| self.test_id.ends_with(']'));
        plain.map_or(&self.test_id, |(name, _)| name)
    }

    /// Whether it passed only when it was tried again.
    pub fn is_flaky(&self) -> bool {
        self.status == Status::Pass && self.attempts.len() > 1
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attempt {
    pub status: Status,
    /// The timestamp on the run's timeline at which it began. Each `t` is in seconds from this.
    pub began: f64,
    pub duration: f64,
    /// The errors, of which the first is the cause of `status`.
    pub errors: Vec<String>,
    pub logs: Vec<String>,
    pub steps: Vec<StepResult>,
    pub evidence: Evidence,
}

impl Attempt {
    pub fn measurements(&self) -> impl Iterator<Item = &Measurement> {
        self.steps.iter().filter_map(|step| step.measurement.as_deref())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Setup,
    Faults,
    Steps,
    OnFailure,
    Teardown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StepResult {
    pub phase: Phase,
    /// The name of a tool, or else `sleep` or `python`.
    pub tool: String,
    pub arguments: Value,
    /// Where the step is written, such as `tests/brake.yaml:17`.
    pub place: Option<String>,
    pub t: f64,
    pub duration: f64,
    pub ok: bool,
    pub summary: String,
    pub error_type: Option<ErrorType>,
    /// The judgement, if the step was an expectation.
    pub judgement: Option<Box<Judgement>>,
    /// The measurement, if the step was a `measure`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub measurement: Option<Box<Measurement>>,
    /// What a step of `on_failure` returned, such as a backtrace.
    pub result: Option<Value>,
}

/// What the timeline showed during an attempt, cut down to what a reader takes in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Evidence {
    /// The traces of the signals that the test set, judged or asked to `record`.
    pub traces: Vec<Trace>,
    pub console: Vec<ConsoleLine>,
    /// How many lines were left out of `console`.
    pub console_left_out: u64,
    pub faults: Vec<FaultSpan>,
    pub gaps: Vec<GapView>,
    /// Its slice of the timeline. It is null if that could not be written.
    pub capture: Option<Capture>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Trace {
    /// The signal, as `Message.Signal`.
    pub signal: String,
    pub bus: Name,
    pub unit: String,
    /// The samples, thinned so that the extremes stay.
    pub samples: Vec<TracePoint>,
    pub total_samples: u64,
    /// The names that the DBC gives to its values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<ValueLabel>,
    /// Whether it is a state, which holds until its next value: an enumeration or a single bit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_state: bool,
    /// The longest times for which it stayed away, of those that are well beyond its period.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holes: Vec<Hole>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ValueLabel {
    /// The physical value.
    pub value: f64,
    pub label: String,
}

/// A time in which a signal was due, and did not come.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Hole {
    /// The time of the last sample before it, or 0.
    pub t: f64,
    /// The time of the next sample, or null if none came before the attempt ended.
    pub until: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TracePoint {
    pub t: f64,
    /// The value, or null if it is not a finite number.
    pub value: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ConsoleLine {
    pub t: f64,
    pub port: Name,
    /// Whether the rig wrote it.
    pub own: bool,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FaultSpan {
    pub t: f64,
    /// When it ended, or null if it lasted beyond the attempt.
    pub until: Option<f64>,
    /// The fault and what it was on, such as `dropout on BrakeDemand`.
    pub what: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Capture {
    /// What capture_export takes as `capture`.
    pub id: String,
    pub from: Seq,
    pub to: Seq,
    pub events: u64,
    /// The target whose core dump is kept with it, if there is one. get_core_dump gives that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub core_dump: Option<Name>,
}
