//! The failures that a ratchet excuses.

use crate::ops::prelude::*;
use crate::runs::{RunId, RunRef};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordBaseline {
    /// The run whose failures are expected: its id, or "latest".
    pub run_id: RunRef,
    /// Empty the baseline of the run's project, and record nothing. The default is false.
    #[serde(default)]
    pub clear: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BaselineTest {
    pub suite_name: String,
    pub test_id: String,
    /// The run in which it failed.
    pub run_id: RunId,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RecordedBaseline {
    pub summary: String,
    pub project: String,
    /// How many tests the project's baseline now excuses.
    pub test_count: u64,
    /// The first 100 of them.
    pub tests: Vec<BaselineTest>,
}

impl Operation for RecordBaseline {
    const SPEC: Spec = Spec::triage(
        "record_baseline",
        "Add a run's failures to its project's baseline. A ratchet excuses each until it has \
         passed once. A test that has passed before is left out.",
        r#"{"run_id": "latest"}"#,
    )
    .governing_with(Permission::Triage);
    type Response = RecordedBaseline;
}
