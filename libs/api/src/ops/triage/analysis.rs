//! Flakes, and what changed between runs.

use crate::ops::prelude::*;
use crate::runs::{RunId, RunsRef, Status};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetFlakeStats {
    /// Take only this project. By default all are taken.
    pub project: Option<String>,
    /// Take only this suite. By default all are taken.
    pub suite_name: Option<String>,
    /// How many of each test's latest results count. The default is 50.
    pub window: Option<usize>,
    /// The most tests to return. The default is 50.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Flake {
    pub project: String,
    pub suite_name: String,
    pub test_id: String,
    /// The `flips` divided by the `chances`. A steady test has 0, and one that changes each time
    /// has 1.
    pub score: f64,
    /// How often it changed between pass and fail on the same firmware. A pass after a retry is one
    /// change.
    pub flips: u32,
    /// How many pairs of consecutive attempts there were on the same firmware.
    pub chances: u32,
    pub passed: u32,
    pub failed: u32,
    /// The run of its latest flip.
    pub run_id: Option<RunId>,
    pub quarantined: bool,
    /// In a lab, the benches on which alone it keeps failing, while others pass it on the same
    /// firmware. If there are any, look at them and not at the test.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bad_benches: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FlakeStats {
    pub summary: String,
    /// The tests that have flipped, with the highest score first.
    pub tests: Vec<Flake>,
    /// How many tests have run twice on one firmware, and so could be scored.
    pub scored: u64,
    pub truncated: bool,
}

impl Operation for GetFlakeStats {
    const SPEC: Spec = Spec::triage(
        "get_flake_stats",
        "Score tests by how often their verdict flips on the same firmware.",
        r#"{"window": 20}"#,
    );
    type Response = FlakeStats;

    fn check(&self) -> Result<(), Failure> {
        check_names(self.project.iter().chain(&self.suite_name))?;
        check_count("`window`", self.window, limits::LISTED)?;
        check_count("`limit`", self.limit, limits::LISTED)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CompareRuns {
    /// The earlier side: a run's id, or a firmware's SHA-256 (12 digits will do) for all its runs.
    pub base: RunsRef,
    /// The later side, given in the same way. The default is "latest".
    pub head: Option<RunsRef>,
    /// Where a side is a firmware, take only the runs of this project.
    pub project: Option<String>,
    /// The most tests to return. The default is 100.
    pub limit: Option<usize>,
    /// Go on from an earlier result.
    pub cursor: Option<usize>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// It passed, and now it does not.
    Regressed,
    /// It was run, and now it has no result at all.
    Removed,
    /// It was run, and now it is skipped.
    Skipped,
    Fixed,
    StillFailing,
    Added,
    Same,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Outcomes {
    /// The worst of its results.
    pub status: Status,
    pub results: u32,
    pub passed: u32,
    /// The mean duration in seconds.
    pub duration: f64,
    /// Why it did not pass.
    pub reason: Option<String>,
}

/// The mean seconds until an expectation was met. It is null if it never was.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Timing {
    pub expected: String,
    pub base: Option<f64>,
    pub head: Option<f64>,
    pub delta: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ComparedTest {
    pub suite_name: String,
    pub test_id: String,
    pub change: Change,
    pub base: Option<Outcomes>,
    pub head: Option<Outcomes>,
    /// The seconds that `head` took longer.
    pub duration_delta: Option<f64>,
    pub timings: Vec<Timing>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ComparedSide {
    pub run_ids: Vec<RunId>,
    pub firmware: Option<ArtifactId>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Comparison {
    pub summary: String,
    pub base: ComparedSide,
    pub head: ComparedSide,
    pub regressed: usize,
    pub fixed: usize,
    /// The tests, with regressions first. Within each kind, the greatest change of a timing comes
    /// first.
    pub tests: Vec<ComparedTest>,
    /// Where the next call goes on, or null if there are no more.
    pub cursor: Option<usize>,
}

impl Operation for CompareRuns {
    const SPEC: Spec = Spec::triage(
        "compare_runs",
        "Compare the verdicts and timings of two runs, or of two firmwares.",
        r#"{"base": "1", "head": "latest"}"#,
    );
    type Response = Comparison;

    fn check(&self) -> Result<(), Failure> {
        check_names(&self.project)?;
        check_count("`limit`", self.limit, limits::LISTED)
    }
}
