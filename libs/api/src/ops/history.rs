//! Looking back at runs and their results.

mod failure;

use rigd_measure::Outcome;

pub use self::failure::*;
use super::prelude::*;
use crate::runs::{Excuse, Run, RunId, RunRef, RunStatus, Status, TestResult, TracePoint};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListRuns {
    /// List only the runs of this bench of a lab. On a bench, it must be that rig's name.
    pub rig_name: Option<String>,
    /// List only the runs of this project.
    pub project: Option<String>,
    /// List only the runs of this suite.
    pub suite_name: Option<String>,
    /// List only the runs in this state.
    pub status: Option<RunStatus>,
    /// List only the runs on the firmware with this SHA-256.
    pub firmware: Option<ArtifactId>,
    /// The most runs to return, up to 500. The default is 20.
    pub limit: Option<usize>,
    /// Go on from an earlier result.
    pub cursor: Option<RunId>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RunList {
    pub summary: String,
    /// The runs, the latest first.
    pub runs: Vec<Run>,
    pub truncated: bool,
    /// Where the next call goes on, or null if there are no more.
    pub cursor: Option<RunId>,
}

impl Operation for ListRuns {
    const SPEC: Spec = Spec::runs(
        "list_runs",
        "List runs with their totals and verdicts, the latest first.",
        r#"{"limit": 5}"#,
    );
    type Response = RunList;

    fn check(&self) -> Result<(), Failure> {
        check_names([&self.rig_name, &self.project, &self.suite_name].into_iter().flatten())?;
        check_count("`limit`", self.limit, limits::LISTED)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetResults {
    /// The run's id, or "latest".
    pub run_id: RunRef,
    /// List only the results with this status.
    pub status: Option<Status>,
    /// List only the results of this test.
    pub test_id: Option<String>,
    /// Add each result's attempts, with all steps and traces. The default is false.
    #[serde(default)]
    pub details: bool,
    /// The most results to return. The default is 200.
    pub limit: Option<usize>,
    /// Go on from an earlier result.
    pub cursor: Option<u64>,
    /// How long to wait for a result, or the run's end. By default the call does not wait.
    pub wait: Option<Span>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ResultRow {
    pub test_id: String,
    pub run_id: RunId,
    pub suite_name: String,
    /// The number of this repetition, from 1, in a run that repeats the test.
    pub iteration: u32,
    /// In a lab, the bench that ran it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bench: Option<Name>,
    pub status: Status,
    /// The greatest of what its status and its measurements say.
    pub outcome: Option<Outcome>,
    /// Why it did not pass.
    pub reason: Option<String>,
    /// Why it does not fail the run.
    pub excuse: Option<Excuse>,
    /// Whether it passed only when it was tried again.
    pub flaky: bool,
    pub attempts: usize,
    /// The duration in seconds, on the run's clock.
    pub duration: f64,
    pub started_at: f64,
    pub completed_at: f64,
    /// Its slice of the timeline, for capture_export.
    pub capture: Option<String>,
    /// All that is kept of it, if `details` asked for that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    pub details: Option<Box<TestResult>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ResultList {
    pub summary: String,
    pub run_id: RunId,
    /// If the run is over and nothing was `truncated`, no more will come.
    pub run_status: RunStatus,
    /// The results, in the order in which they ended.
    pub results: Vec<ResultRow>,
    pub truncated: bool,
    /// Where the next call goes on.
    pub cursor: u64,
}

impl Operation for GetResults {
    const SPEC: Spec = Spec::runs(
        "get_results",
        "List the results of a run's tests, or follow them as they come.",
        r#"{"run_id": "latest", "status": "fail"}"#,
    );
    type Response = ResultList;

    fn check(&self) -> Result<(), Failure> {
        check_names(&self.test_id)?;
        check_count("`limit`", self.limit, limits::RESULT_ITEMS)?;
        check_wait("`wait`", self.wait)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetSignalTrace {
    /// The run's id, or "latest".
    pub run_id: RunRef,
    /// The signal, as `Message.Signal`. It need not be one that a test judged.
    #[serde(alias = "signal")]
    pub signal_name: String,
    /// The test whose trace is wanted. The default is the latest five tests that have the signal.
    pub test_id: Option<String>,
    /// The most samples of each test. Thinning keeps the extremes. The default is 100, and up to
    /// 200 are kept.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TestTrace {
    pub test_id: String,
    pub suite_name: String,
    pub iteration: u32,
    pub status: Status,
    pub unit: String,
    /// The samples of the test's last attempt. Their `t` is in seconds from its start.
    pub samples: Vec<TracePoint>,
    pub total_samples: u64,
    pub truncated: bool,
    /// Spans in which frames may be missing.
    pub gaps: Vec<crate::view::GapView>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SignalTrace {
    pub summary: String,
    pub run_id: RunId,
    pub signal_name: String,
    pub found: bool,
    pub tests: Vec<TestTrace>,
    /// What was not looked at, or could not be read.
    pub note: Option<String>,
}

impl Operation for GetSignalTrace {
    const SPEC: Spec = Spec::runs(
        "get_signal_trace",
        "Show how a signal went during a run's tests, decoded with the DBCs that the run used.",
        r#"{"run_id": "latest", "signal_name": "BrakeStatus.Pressure"}"#,
    )
    .on(ResourceKind::Can);
    type Response = SignalTrace;

    fn check(&self) -> Result<(), Failure> {
        check_names(self.test_id.iter().chain([&self.signal_name]))?;
        check_count("`limit`", self.limit, limits::RESULT_ITEMS)
    }
}
