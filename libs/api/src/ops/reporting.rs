//! How tests that run on the client's side become part of a run.

use rigd_measure::Outcome;
use serde_json::{Map, Value};

use super::RunState;
use super::prelude::*;
use crate::runs::{About, Excuse, GateMode, RunId, Status};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OpenRun {
    /// The name of the suite that is being run.
    pub suite_name: String,
    /// The framework that runs the tests, such as "pytest" or "robot".
    pub framework: String,
    /// The project under which the history keeps the run. The default is "default".
    pub project: Option<String>,
    /// The revision under test, which the history records.
    pub git_revision: Option<String>,
    /// Who starts the run, such as a pipeline.
    pub triggered_by: Option<String>,
    /// Which tests can fail the run. The default is the project's setting, or strict.
    pub gate: Option<GateMode>,
    /// How many results there will be.
    pub planned: Option<u64>,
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
}

impl Operation for OpenRun {
    const SPEC: Spec = Spec::reporting(
        "open_run",
        "Begin a run whose tests the caller runs. It needs the lease, and ends with it at the \
         latest.",
        r#"{"suite_name": "brake", "framework": "pytest", "lease": "TOKEN"}"#,
    );
    type Response = RunState;

    fn check(&self) -> Result<(), Failure> {
        let optional = [&self.project, &self.git_revision, &self.triggered_by];
        let of_unit = [&self.serial, &self.product, &self.phase, &self.operator];
        check_names(of_unit.into_iter().flatten())?;
        check_names(optional.into_iter().flatten().chain([&self.suite_name, &self.framework]))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BeginTest {
    /// The run's id, from open_run.
    pub run_id: RunId,
    /// The test's id, which names it from one run to the next.
    pub test_id: String,
    /// The test's suite. The default is the run's.
    pub suite_name: Option<String>,
    /// The test's name, tags and so on.
    #[serde(default)]
    pub about: About,
    /// Signals to keep traces of, besides those that it sets or judges.
    #[serde(default)]
    pub record: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TestBegun {
    pub summary: String,
    /// The position at which the test's slice of the timeline begins.
    pub cursor: rigd_frames::Seq,
}

impl Operation for BeginTest {
    const SPEC: Spec = Spec::reporting(
        "begin_test",
        "Begin a test of an open run. Until end_test, each call with the lease is one of its \
         steps.",
        r#"{"run_id": "1", "test_id": "test_brakes", "lease": "TOKEN"}"#,
    );
    type Response = TestBegun;

    fn check(&self) -> Result<(), Failure> {
        check_at_most("the number of signals in `record`", self.record.len(), limits::TRACES)?;
        check_names(self.suite_name.iter().chain([&self.test_id]))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NextTest {
    /// A run that was started with `python`.
    pub run_id: RunId,
    /// How long to wait if there is none yet. By default the call does not wait.
    pub wait: Option<Span>,
}

/// A Python test whose setup the daemon has done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PythonCall {
    pub module: String,
    pub function: String,
    pub params: Map<String, Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct HandedTest {
    pub test_id: String,
    /// The manifest that it is in.
    pub suite_path: String,
    pub call: PythonCall,
    /// The seconds that the test may take before it has failed.
    pub timeout: f64,
    /// The position just before the last stimulus of its setup, or else its start.
    pub cursor: rigd_frames::Seq,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TestTurn {
    pub summary: String,
    /// The next test, or null if none is waiting.
    pub test: Option<HandedTest>,
    /// Whether the run is over.
    pub over: bool,
}

impl Operation for NextTest {
    const SPEC: Spec = Spec::reporting(
        "next_test",
        "Wait for the next Python test of a run that borrowed your lease. Run it, then call \
         end_test.",
        r#"{"run_id": "1", "wait": "10s", "lease": "TOKEN"}"#,
    );
    type Response = TestTurn;

    fn check(&self) -> Result<(), Failure> {
        check_wait("`wait`", self.wait)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EndTest {
    /// The run's id.
    pub run_id: RunId,
    /// The test that began last.
    pub test_id: String,
    /// How the test ended.
    pub status: Status,
    /// The errors, with the cause first. For a skip, give its reason.
    #[serde(default)]
    pub errors: Vec<String>,
    /// What the test printed or logged.
    #[serde(default)]
    pub logs: Vec<String>,
    /// The outcome of a test from begin_test, where `status` says too little: `done`, `terminated`
    /// or `aborted`.
    pub outcome: Option<Outcome>,
    /// Whether only an attempt has ended. rigd then undoes what it drove, restarts the device and
    /// begins the next. This is for a run from open_run.
    #[serde(default)]
    pub retry: bool,
    /// The id of a subtest, if only that has ended and the test goes on. It gets a result of its
    /// own, with the calls since the subtest before it. This is for a run from open_run.
    pub subtest: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct TestEnded {
    pub summary: String,
    /// Why it cannot fail the run, if that is so.
    pub excuse: Option<Excuse>,
    /// The status that was recorded, which is worse than the reported one if rigd saw a failure
    /// that the test passed over. It is null if the test goes on, even after a call with `retry`.
    pub status: Option<Status>,
    /// Why it did not pass.
    pub reason: Option<String>,
}

impl Operation for EndTest {
    const SPEC: Spec = Spec::reporting(
        "end_test",
        "Report how the test from begin_test or next_test ended.",
        r#"{"run_id": "1", "test_id": "test_brakes", "status": "pass", "lease": "TOKEN"}"#,
    );
    type Response = TestEnded;

    fn check(&self) -> Result<(), Failure> {
        let has_both = self.retry && self.subtest.is_some();
        refuse_if(has_both, "a `subtest` has no `retry` of its own", "retry its whole test")?;
        check_names(self.subtest.iter().chain([&self.test_id]))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KeepSetup {
    /// The run's id, from open_run.
    pub run_id: RunId,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SetupKept {
    pub summary: String,
}

impl Operation for KeepSetup {
    const SPEC: Spec = Spec::reporting(
        "keep_setup",
        "Say that what the test has driven so far will not be set up again, as with a fixture of \
         a wider scope. A retry then leaves it in place.",
        r#"{"run_id": "1", "lease": "TOKEN"}"#,
    );
    type Response = SetupKept;
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CloseRun {
    /// The run's id, from open_run.
    pub run_id: RunId,
    /// Why the run was cut short, if it was. It then counts as cancelled.
    pub problem: Option<String>,
    /// Whether `problem` is the bench's, so that the run counts as aborted and gives no verdict.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_verdict: bool,
}

impl Operation for CloseRun {
    const SPEC: Spec = Spec::reporting(
        "close_run",
        "End an open run, and get its verdict.",
        r#"{"run_id": "1", "lease": "TOKEN"}"#,
    );
    type Response = RunState;
}
