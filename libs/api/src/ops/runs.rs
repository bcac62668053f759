//! Starting, following and ending a run.

use rigd_base::values::{Address, Span};
use rigd_base::{Failure, limits};
use rigd_frames::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ArtifactId, Operation, Spec, check_at_most, check_count, check_wait};
use crate::runs::{Clock, GateMode, Run, RunId, RunRef, RunStatus, SuiteFile};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunTestSuite {
    /// A manifest. Through hilctl it is a file or folder of the project; else one of `files`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suite_path: Option<String>,
    /// The steps of one test, in place of a suite: one-key maps such as {"expect": {…}}.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<Vec<Value>>,
    /// Several manifests among `files`, in place of `suite_path`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suites: Vec<String>,
    /// The manifests with their blocks and DBCs. hilctl fills this in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<SuiteFile>,
    /// Only the tests that have one of these tags.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// Only the tests that have this among their `suite_types`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suite_type: Option<String>,
    /// Only the tests with these ids.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<String>,
    /// The SHA-256 of a firmware to flash first, under the same lease. Through hilctl, a file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub firmware: Option<ArtifactId>,
    /// The target to flash, if the rig has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<Name>,
    /// Where a raw binary goes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<Address>,
    /// How often to run it all. Default 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeat: Option<u32>,
    /// Stop at the first test that fails the run. Nothing is retried.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub until_fail: bool,
    /// Default: simulated if the rig is fully virtual and the suite allows it, else real.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clock: Option<Clock>,
    /// Which tests can fail the run. Default: the project's setting, or strict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gate: Option<GateMode>,
    /// What its history is kept under. Default "default".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// For the history.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub git_revision: Option<String>,
    /// Who starts it, such as a pipeline. The caller's uid is recorded beside it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub triggered_by: Option<String>,
    /// The serial number of the unit under test.
    #[serde(alias = "dut_serial", alias = "uut_serial", skip_serializing_if = "Option::is_none")]
    pub serial: Option<String>,
    /// What the unit is, for the metrics. Default: the product of its measurements.
    #[serde(alias = "part", skip_serializing_if = "Option::is_none")]
    pub product: Option<String>,
    /// Such as "production". The metrics leave "development" out.
    #[serde(alias = "test_phase", skip_serializing_if = "Option::is_none")]
    pub phase: Option<String>,
    /// Who is at the bench.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operator: Option<String>,
    /// If given, it must be this rig's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rig_name: Option<String>,
    /// How long the run may queue for the rig. Default "24h".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<Span>,
    /// How long this call waits for the run to end. Default none: follow it with get_run_summary.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait: Option<Span>,
    /// Run nothing, and list what would run and what gates.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// The caller runs the suite's Python tests, with next_test. `hilctl run` does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub python: bool,
}

/// A test of a dry run.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PlannedTest {
    pub suite_name: String,
    pub test_id: String,
    /// Whether it would be run.
    pub runs: bool,
    /// Whether it could fail the run.
    pub gates: bool,
    /// Why it would not run, or not gate.
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RunState {
    pub summary: String,
    #[serde(flatten)]
    pub run: Run,
    /// How many results there will be, if that is known.
    pub planned: Option<u64>,
    /// The test that is running, as `suite/id`, or what the run is doing or waiting for.
    pub current: Option<String>,
}

/// A run that is not over, as rig_status shows it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ActiveRun {
    pub run_id: RunId,
    pub suite_name: String,
    /// `queued` or `running`.
    pub status: RunStatus,
    /// The test that is running, or what the run is doing or waiting for.
    pub current: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct DryRun {
    pub summary: String,
    pub clock: Clock,
    pub gate_mode: GateMode,
    pub tests: Vec<PlannedTest>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum RunStarted {
    Queued(Box<RunState>),
    Dry(DryRun),
}

impl Operation for RunTestSuite {
    const SPEC: Spec = Spec::runs(
        "run_test_suite",
        "Queue a run of a suite, or of inline steps. It takes the lease, or borrows yours, starts \
         from the safe state and always tears down. `gate.passed` is its verdict.",
        r#"{"steps": [{"signal_set": {"signal": "BrakeDemand.Demand", "value": 80}}, {"expect": {"signal": "BrakeStatus.Pressure", "min": 75, "within": "300ms"}}], "wait": "10s"}"#,
    )
    .governing();
    type Response = RunStarted;

    fn check(&self) -> Result<(), Failure> {
        let given = [self.suite_path.is_some(), self.steps.is_some(), !self.suites.is_empty()];
        if given.into_iter().filter(|&is_given| is_given).count() != 1 {
            return Err(Failure::invalid_argument(
                "run_test_suite takes exactly one of `suite_path`, `steps` and `suites`",
                format!("a call that works looks like {}", Self::SPEC.example),
            ));
        }
        check_at_most("the number of `files`", self.files.len(), limits::SUITE_FILES)?;
        check_count("`repeat`", self.repeat, limits::REPEATS)?;
        check_at_most("`queue`", self.queue.unwrap_or_default(), Span(limits::LONGEST_LEASE))?;
        let labels = [&self.project, &self.git_revision, &self.triggered_by, &self.suite_type];
        let of_unit = [&self.serial, &self.product, &self.phase, &self.operator];
        let labels =
            labels.into_iter().chain(of_unit).flatten().chain(&self.tags).chain(&self.tests);
        let longest = labels.map(|label| label.chars().count()).max().unwrap_or(0);
        check_at_most("the length of a name", longest, limits::LABEL_CHARACTERS)?;
        check_wait("`wait`", self.wait)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetRunSummary {
    /// The run's id, or "latest".
    pub run_id: RunRef,
    /// How long to wait for the run to end. Default none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait: Option<Span>,
}

impl Operation for GetRunSummary {
    const SPEC: Spec = Spec::runs(
        "get_run_summary",
        "Show a run's state and totals, or wait for its end. `gate.passed` is its verdict.",
        r#"{"run_id": "latest"}"#,
    );
    type Response = RunState;

    fn check(&self) -> Result<(), Failure> {
        check_wait("`wait`", self.wait)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CancelRun {
    /// The run's id, or "latest".
    pub run_id: RunRef,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RunCancelled {
    pub summary: String,
    /// The same as `summary`.
    pub detail: String,
    pub run_id: RunId,
}

impl Operation for CancelRun {
    const SPEC: Spec = Spec::runs(
        "cancel_run",
        "Cancel a run that is queued or running. The test under way still tears down.",
        r#"{"run_id": "latest"}"#,
    )
    .governing();
    type Response = RunCancelled;
}
