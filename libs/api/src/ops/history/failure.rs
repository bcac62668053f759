//! Why a test failed, in one result.

use rigd_base::ErrorType;
use rigd_measure::Measurement;
use serde_json::Value;

use crate::ops::prelude::*;
use crate::runs::{
    Capture, Clock, ConsoleLine, Excuse, FaultSpan, Phase, RunId, RunRef, RunStatus, Status,
    TracePoint,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DescribeFailure {
    /// The run's id, or "latest".
    pub run_id: RunRef,
    /// The test's id in the manifest. The default is the first test that did not pass.
    pub test_id: Option<String>,
    /// The test's suite. It is needed only if several of the run's suites have the test.
    pub suite_name: Option<String>,
    /// The repetition of a test that was repeated. The default is the first that did not pass.
    pub iteration: Option<u32>,
    /// The attempt of a test that was retried, counted from 1. The default is the last that did not
    /// pass.
    pub attempt: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FailedStep {
    pub phase: Phase,
    pub tool: String,
    /// The step's arguments. Long ones are given as JSON text that is cut short.
    pub arguments: Value,
    /// Where the step is written, such as `tests/brake.yaml:17`.
    pub place: Option<String>,
    pub t: f64,
    pub duration: f64,
    pub error_type: Option<ErrorType>,
    /// What was expected. Only an expectation has this and the next two fields.
    pub expected: Option<String>,
    pub seen: Option<String>,
    /// Whether it counted what the rig itself sent.
    pub own: Option<bool>,
    /// The bus or port that it judged.
    pub resource: Option<Name>,
    /// What a step of `measure` measured, unless that is too long to fit. query_measurements has it
    /// then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<serde_json::Map<String, Value>>")]
    pub measurement: Option<Box<Measurement>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StepLine {
    pub t: f64,
    pub tool: String,
    pub summary: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FailureDescription {
    pub summary: String,
    pub run_id: RunId,
    pub test_id: String,
    pub suite_name: String,
    pub iteration: u32,
    /// In a lab, the bench that ran it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bench: Option<Name>,
    pub status: Status,
    pub excuse: Option<Excuse>,
    /// The attempt that is described, counted from 1. Each `t` is in seconds from its start.
    pub attempt: usize,
    pub attempts: usize,
    /// The errors, of which the first is the cause.
    pub errors: Vec<String>,
    pub error_count: usize,
    pub failed_step: Option<FailedStep>,
    /// The last steps before the one that failed.
    pub steps_before: Vec<StepLine>,
    /// What the steps of `on_failure` found.
    pub on_failure: Vec<StepLine>,
    pub captured_signals: Vec<String>,
    /// The traces by signal, with the signal that failed first. They are thinned so that the
    /// extremes stay.
    #[schemars(with = "std::collections::BTreeMap<String, Vec<TracePoint>>")]
    pub signal_traces: serde_json::Map<String, Value>,
    pub signal_note: Option<String>,
    /// The lines nearest to the failure.
    pub console: Vec<ConsoleLine>,
    pub console_count: u64,
    pub faults: Vec<FaultSpan>,
    pub fault_count: usize,
    pub gaps: Vec<GapView>,
    pub gap_count: usize,
    /// The last lines that the test logged.
    pub logs: Vec<String>,
    pub log_count: usize,
    /// The attempt's whole slice of the timeline.
    pub capture: Option<Capture>,
    /// The calls that give what is left out here.
    pub more: Vec<String>,
    pub started_at: f64,
    pub completed_at: f64,
    pub duration_s: f64,
    pub rig_id: String,
    pub triggered_by: String,
    pub firmware: Option<ArtifactId>,
    pub clock: Clock,
    pub run_started_at: Option<f64>,
    pub run_status: RunStatus,
    pub pass_rate_in_run: Option<f64>,
    /// How many of the run's results are fail, blocked or error.
    pub total_failures_in_run: u64,
}

impl Operation for DescribeFailure {
    const SPEC: Spec = Spec::runs(
        "describe_failure",
        "Show why a test failed, in under 8 kB: the step, what was expected and seen, signal \
         traces, console lines, faults and gaps, and where the full capture is.",
        r#"{"run_id": "latest"}"#,
    );
    type Response = FailureDescription;

    fn check(&self) -> Result<(), Failure> {
        check_names(self.test_id.iter().chain(&self.suite_name))
    }
}
