//! Starting, following and ending a run.

use rigd_base::values::Address;
use serde_json::Value;

use super::RunPart;
use super::prelude::*;
use crate::labels::Selector;
use crate::runs::{Clock, GateMode, Priority, Run, RunId, RunRef, RunStatus, SuiteFile};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunTestSuite {
    /// The manifest to run. Through hilctl it is a file or folder of the project, and else one of
    /// `files`.
    pub suite_path: Option<String>,
    /// The steps of one test, in place of a suite. Each is a map with one key, such as {"expect":
    /// {…}}.
    pub steps: Option<Vec<Value>>,
    /// Several manifests among `files`, in place of `suite_path`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suites: Vec<String>,
    /// The manifests with their blocks and DBCs. hilctl fills this in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<SuiteFile>,
    /// Take only the tests that have one of these tags.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// Take only the tests that have this among their `suite_types`.
    pub suite_type: Option<String>,
    /// Take only the tests with these ids.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<String>,
    /// The SHA-256 of a firmware to flash first, under the same lease. Through hilctl, it can be a
    /// file.
    pub firmware: Option<ArtifactId>,
    /// The target to flash, if the rig has several.
    pub target: Option<Name>,
    /// The address to flash a raw binary to.
    pub address: Option<Address>,
    /// How often to run all the tests. The default is 1.
    pub repeat: Option<u32>,
    /// Stop at the first test that fails the run. Nothing is retried.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub until_fail: bool,
    /// The clock to run on. It is simulated by default if the rig is fully virtual and the suite
    /// allows it, and else real.
    pub clock: Option<Clock>,
    /// Which tests can fail the run. The default is the project's setting, or strict.
    pub gate: Option<GateMode>,
    /// The project under which the history keeps the run. The default is "default".
    pub project: Option<String>,
    /// The revision under test, which the history records.
    pub git_revision: Option<String>,
    /// Who starts the run, such as a pipeline. The caller's uid is recorded beside it.
    pub triggered_by: Option<String>,
    /// The serial number of the unit under test.
    #[serde(alias = "dut_serial", alias = "uut_serial")]
    pub serial: Option<String>,
    /// The product that the unit is, for the metrics. The default is the product of its
    /// measurements.
    #[serde(alias = "part")]
    pub product: Option<String>,
    /// The phase of testing, such as "production". The metrics leave "development" out.
    #[serde(alias = "test_phase")]
    pub phase: Option<String>,
    /// Who is at the bench.
    pub operator: Option<String>,
    /// The rig's name. If it is given, it must be this rig's.
    pub rig_name: Option<String>,
    /// In a lab, the labels that a bench must have, such as "chip=nRF52*,board=b".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on: Option<Selector>,
    /// In a lab, how many benches share the tests. The default is 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shards: Option<u32>,
    /// In a lab, its priority in the queue. The default is medium.
    pub priority: Option<Priority>,
    /// Only a lab's leader gives this.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub assigned: Option<RunPart>,
    /// How long the run may queue for the rig. The default is "24h".
    pub queue: Option<Span>,
    /// How long this call waits for the run to end. By default it does not wait, and
    /// get_run_summary follows the run.
    pub wait: Option<Span>,
    /// Run nothing, and list which tests would run and which could fail the run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// Whether the caller runs the suite's Python tests, with next_test, as `hilctl run` does.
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
    /// Why it would not run, or could not fail the run.
    pub reason: Option<String>,
    /// The ids of the earlier tests of its suite on which it depends.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<String>,
    /// How many results it has if it is run.
    #[serde(default)]
    pub times: u64,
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
    /// This is `queued` or `running`.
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
    const SPEC: Spec = Spec::runs(        "run_test_suite",
        "Queue a run of a suite, or of inline steps. It takes the lease, or borrows yours, starts \
         from the safe state and always tears down. `gate.passed` is its verdict.",
        r#"{"steps": [{"signal_set": {"signal": "BrakeDemand.Demand", "value": 80}}, {"expect": {"signal": "BrakeStatus.Pressure", "min": 75, "within": "300ms"}}], "wait": "10s"}"#,
    )
    .governing()
    .with_local_file(LocalFile::Suite)
    .explaining(&["wait"]);
    type Response = RunStarted;

    fn check(&self) -> Result<(), Failure> {
        let given = [self.suite_path.is_some(), self.steps.is_some(), !self.suites.is_empty()];
        refuse_if(
            given.into_iter().filter(|&is_given| is_given).count() != 1,
            "run_test_suite takes exactly one of `suite_path`, `steps` and `suites`",
            &Self::SPEC.remedy(),
        )?;
        check_at_most("the number of `files`", self.files.len(), limits::SUITE_FILES)?;
        check_count("`repeat`", self.repeat, limits::REPEATS)?;
        check_count("`shards`", self.shards, limits::SHARDS)?;
        check_names(self.assigned.iter().map(|part| &part.id))?;
        check_at_most("`queue`", self.queue.unwrap_or_default(), Span(limits::LONGEST_LEASE))?;
        let labels = [&self.project, &self.git_revision, &self.triggered_by, &self.suite_type];
        let of_unit = [&self.serial, &self.product, &self.phase, &self.operator];
        let labels =
            labels.into_iter().chain(of_unit).flatten().chain(&self.tags).chain(&self.tests);
        check_names(labels)?;
        check_wait("`wait`", self.wait)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetRunSummary {
    /// The run's id, or "latest".
    pub run_id: RunRef,
    /// How long to wait for the run to end. By default the call does not wait.
    pub wait: Option<Span>,
}

impl Operation for GetRunSummary {
    const SPEC: Spec = Spec::runs(
        "get_run_summary",
        "Show a run's state and totals, or wait for its end. `gate.passed` is its verdict.",
        r#"{"run_id": "latest"}"#,
    )
    .explaining(&["run_id"]);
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
