//! What is known of runs and their tests. The history stores these types as JSON, so a field may
//! be added with a default, and none is ever renamed or taken away.

mod ids;
mod no_verdict;
mod results;
mod thinning;

use rigd_frames::Name;
use rigd_measure::Outcome;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::ids::{EventId, RunId, RunRef, RunsRef, ScheduleId};
pub use self::no_verdict::{is_fault_of_image, leaves_no_verdict};
pub use self::results::*;
pub use self::thinning::thinned;
use crate::artifact::ArtifactId;

/// The project of a run that names none.
pub const DEFAULT_PROJECT: &str = "default";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Queued,
    Running,
    /// Every test has had its turn.
    Completed,
    Cancelled,
    /// It could not go on: its lease ended, or its firmware could not be flashed.
    Aborted,
    /// rigd crashed or was stopped.
    Interrupted,
}

impl RunStatus {
    pub const fn is_over(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Clock {
    #[default]
    Real,
    /// The clock of a fresh instance of a fully virtual rig.
    Simulated,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GateMode {
    /// Every test that is not quarantined must pass.
    #[default]
    Strict,
    /// As `strict`, but a test of the project's baseline is excused until it has passed once.
    Ratchet,
}

/// A file of a suite: a manifest, a file of blocks, or a DBC.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SuiteFile {
    /// The file's path in the project, with `/` between folders. It is only a name: rigd opens
    /// nothing.
    pub path: String,
    /// The file's content.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// The file's SHA-256 from artifact_upload, in place of `text`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub artifact: Option<ArtifactId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DbcUsed {
    pub bus: Name,
    pub file: String,
    pub sha256: ArtifactId,
}

/// What is known of a run before it starts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunOrigin {
    pub project: String,
    /// The suite's name. The names of several suites have commas between them.
    pub suite_name: String,
    /// The rig's name in the rig file. In a lab, the names of its benches, with commas between them.
    pub rig_id: String,
    /// This is `rigd` for manifests, and else the framework that reported the run, such as
    /// `pytest`.
    pub framework: String,
    /// Who started it.
    pub triggered_by: String,
    /// The SHA-256 of the firmware that it flashed, or else of the one that was flashed last.
    pub firmware: Option<ArtifactId>,
    pub git_revision: Option<String>,
    /// The version of the rigd that ran it. In a lab, those of its benches, with commas between.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub rigd_version: String,
    pub clock: Clock,
    pub gate_mode: GateMode,
    pub dbcs: Vec<DbcUsed>,
    /// The serial number of the unit under test.
    pub serial: Option<String>,
    /// The product as it was given, or else that of the run's first measurement that has one.
    pub product: Option<String>,
    /// The phase of testing, such as `production`.
    pub phase: Option<String>,
    pub operator: Option<String>,
    /// The buses, ports and devices of the rig that are virtual, such as `bus can0`.
    #[serde(default)]
    pub virtual_parts: Vec<String>,
    /// Whether its measurements are of no real unit, so that metrics leave it out: it had the
    /// simulated clock or only virtual instruments, or it measured with something virtual.
    #[serde(default)]
    pub measures_virtually: bool,
    /// Whether the firmware that it was to flash does not fit the target.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub firmware_refused: bool,
    /// On a bench, the id of the lab's assignment for which it was started.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assignment: Option<String>,
    /// In a lab, each time that tests had to be given to a bench again, and why.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moved: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Totals {
    /// How many results there are so far. A test that is repeated has one for each time.
    pub total: u64,
    pub passed: u64,
    pub failed: u64,
    pub blocked: u64,
    pub errored: u64,
    pub skipped: u64,
    /// How many of `passed` needed a retry.
    pub flaky: u64,
    /// How many of `failed` and `errored` the quarantine or the ratchet excuses.
    pub excused: u64,
}

impl Totals {
    /// The share that passed of the results that were not skipped, if there are any.
    pub fn pass_rate(&self) -> Option<f64> {
        let judged = self.total - self.skipped;
        (judged > 0).then(|| self.passed as f64 / judged as f64)
    }
}

/// A run's verdict, which says whether a pipeline may go on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Gate {
    pub passed: bool,
    pub reason: String,
    /// Whether it did not pass only because the bench was busy or lost, which says nothing of the
    /// device.
    #[serde(default)]
    pub no_verdict: bool,
}

/// It has flattened parts with floats, so it is read from a `serde_json::Value`, not from text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    pub run_id: RunId,
    pub status: RunStatus,
    #[serde(flatten)]
    pub origin: RunOrigin,
    /// When it was queued. This and the next two fields are in seconds since the Unix epoch.
    pub queued_at: f64,
    pub started_at: Option<f64>,
    pub completed_at: Option<f64>,
    pub duration_s: Option<f64>,
    #[serde(flatten)]
    pub totals: Totals,
    /// The share of `passed` among the results that were not skipped, or null if there are none.
    pub pass_rate: Option<f64>,
    /// The run's verdict, or null until the run is over.
    pub gate: Option<Gate>,
    /// Why it was not completed.
    pub problem: Option<String>,
    /// The greatest of its tests' outcomes, or how it was stopped. It is null if nothing ran.
    pub outcome: Option<Outcome>,
    /// Whether it had the simulated clock or `virtual_parts`, or measured with a virtual
    /// instrument.
    #[serde(default, rename = "virtual")]
    pub is_virtual: bool,
}
