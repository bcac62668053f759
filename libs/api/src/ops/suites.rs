//! Reading and writing the suites of the user's project.

use super::prelude::*;
use crate::runs::Priority;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListTests {
    /// A manifest, or a folder of them. The default is the whole project.
    pub suite_path: Option<String>,
    /// How many tests to pass over. The default is 0.
    pub offset: Option<usize>,
    /// The most tests to return. The default is 200.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TestList {
    pub summary: String,
    /// The suite's name. It is null if there are several suites, as are the next two fields.
    pub suite_name: Option<String>,
    pub description: Option<String>,
    pub version: Option<String>,
    /// The manifest or folder.
    pub suite_path: String,
    pub suites: Vec<SuiteOutline>,
    pub test_count: usize,
    pub enabled_count: usize,
    pub tests: Vec<TestOutline>,
    /// The `offset` of the rest, or null if there is none.
    pub next_offset: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SuiteOutline {
    pub suite_name: String,
    pub suite_path: String,
    /// The suite's framework. It is `rigd`, or else `pytest` or `robot`, whose tests are not
    /// listed.
    pub framework: String,
    pub test_count: usize,
    /// The blocks that its tests can use.
    pub blocks: Vec<String>,
    /// Whether it has mistakes, so that it cannot run and tests may be missing from the list.
    /// Giving it as `suite_path` shows them.
    pub has_mistakes: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TestOutline {
    pub id: String,
    pub name: String,
    pub suite_name: String,
    pub enabled: bool,
    pub skip_reason: Option<String>,
    pub priority: Priority,
    pub tags: Vec<String>,
    pub suite_types: Vec<String>,
    pub hw_variants: Vec<String>,
    /// The test's timeout in seconds.
    pub timeout: f64,
    pub depends_on: Vec<String>,
    /// How many points its sweep has. It is null if it has none.
    pub points: Option<usize>,
    pub requirements: Vec<String>,
    pub ticket: Option<String>,
    /// Where the test is written, such as `tests/brake.yaml:12`.
    pub place: String,
}

impl ListTests {
    pub const DEFAULT_LIMIT: usize = 200;
}

impl Operation for ListTests {
    const SPEC: Spec = Spec::runs(
        "list_tests",
        "List the tests of a suite's manifest, or of all the project's suites.",
        r#"{"suite_path": "rigs/suites/brake.yaml"}"#,
    )
    .in_client();
    type Response = TestList;

    fn check(&self) -> Result<(), Failure> {
        check_count("`limit`", self.limit, limits::RESULT_ITEMS)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SaveSuite {
    /// A file in the project, ending in .yaml or .yml.
    #[serde(alias = "path")]
    pub suite_path: String,
    /// The YAML of a manifest, or of a file of blocks.
    #[serde(alias = "text", alias = "yaml")]
    pub content: String,
    /// Only check the content, and write nothing. The default is false.
    #[serde(default)]
    pub dry_run: bool,
    /// Replace the suite that is in that file. The default is false.
    #[serde(default)]
    pub overwrite: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SuiteSaved {
    pub summary: String,
    pub suite_path: String,
    pub test_count: usize,
    /// Whether the file was written, which it is not in a dry run.
    pub written: bool,
    /// Whether the file held something else before.
    pub replaces: bool,
    /// Whether its names were checked against the bench, which needs its daemon.
    pub checked_against_rig: bool,
    /// The warnings, each of which begins with its file and line.
    pub warnings: Vec<String>,
}

impl Operation for SaveSuite {
    const SPEC: Spec = Spec::triage(        "save_suite",
        "Check a suite against the bench, and write it into the project if it has no mistakes.",
        r#"{"suite_path": "tests/alive.yaml", "content": "suite: {name: alive}\ntests:\n  - id: sends\n    steps:\n      - expect: {message: BrakeStatus, within: 1s}\n", "dry_run": true}"#,
    )
    .in_client()
    .recording();
    type Response = SuiteSaved;

    fn check(&self) -> Result<(), Failure> {
        check_at_most("the length of `content`", self.content.len(), limits::SUITE_BYTES)
    }
}
