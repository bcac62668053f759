//! Projects, and the suites and blocks that the rig keeps for them.

use rigd_base::{Failure, limits};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Deleted, check_names, spec};
use crate::ops::{ArtifactId, Operation, Spec, check_at_most};
use crate::runs::{Gate, GateMode, RunId, SuiteFile};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Project {
    /// What other tools take as `project`.
    pub key: String,
    pub name: Option<String>,
    pub description: Option<String>,
    pub owner: Option<String>,
    /// Of a run that asks for none.
    pub gate: GateMode,
    pub suites: u32,
    pub quarantined: u32,
    pub last_run_id: Option<RunId>,
    /// The verdict of that run.
    pub last_gate: Option<Gate>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListProjects {
    /// Go on from an earlier result.
    pub cursor: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ProjectList {
    pub summary: String,
    pub projects: Vec<Project>,
    /// Null if there are no more.
    pub cursor: Option<String>,
}

impl Operation for ListProjects {
    const SPEC: Spec =
        spec("list_projects", "List the projects, each with the verdict of its latest run.", "{}");
    type Response = ProjectList;
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateProject {
    /// What other tools take as `project`.
    #[serde(alias = "project")]
    pub key: String,
    /// For people.
    pub name: Option<String>,
    /// What it is about.
    pub description: Option<String>,
    /// Who looks after it.
    pub owner: Option<String>,
    /// Which tests can fail a run that does not say. At first "strict".
    pub gate: Option<GateMode>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ProjectSaved {
    pub summary: String,
    pub project: Project,
}

impl Operation for CreateProject {
    const SPEC: Spec = spec(
        "create_project",
        "Make a project, or change the given settings of one. A run makes its project by itself.",
        r#"{"key": "door", "name": "Door module", "gate": "ratchet"}"#,
    )
    .governing();
    type Response = ProjectSaved;

    fn check(&self) -> Result<(), Failure> {
        if self.key.trim().is_empty() {
            return Err(Failure::invalid_argument("`key` is empty", "give one such as \"door\""));
        }
        let description = self.description.as_ref().map_or(0, String::len);
        check_at_most("the length of `description`", description, limits::NOTE_BYTES)?;
        check_names(self.name.iter().chain(&self.owner).chain([&self.key]))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct KeptSuite {
    pub suite_name: String,
    /// Of its manifest, in the project.
    pub path: String,
    pub sha256: Option<ArtifactId>,
    /// Whether create_suite stored it. If not, it is as it was last run.
    pub pinned: bool,
    /// In seconds since the Unix epoch.
    pub updated_at: f64,
    pub test_count: usize,
    /// The ids of the first 100.
    pub tests: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListSuites {
    /// Default "default".
    pub project: Option<String>,
    /// Go on from an earlier result.
    pub cursor: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SuiteList {
    pub summary: String,
    pub suites: Vec<KeptSuite>,
    /// Null if there are no more.
    pub cursor: Option<String>,
}

impl Operation for ListSuites {
    const SPEC: Spec = spec(
        "list_suites",
        "List the suites that the rig keeps for a project: those that were run, and those stored.",
        r#"{"project": "door"}"#,
    );
    type Response = SuiteList;

    fn check(&self) -> Result<(), Failure> {
        check_names(&self.project)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateSuite {
    /// Default "default".
    pub project: Option<String>,
    /// The manifest's path in the project. It is only a name: rigd opens nothing.
    pub suite_path: String,
    /// The manifest. Default: that of `files`, or else the one that was last run.
    pub text: Option<String>,
    /// Its blocks and DBCs, unless the project has them.
    #[serde(default)]
    pub files: Vec<SuiteFile>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SuiteStored {
    pub summary: String,
    pub suite_name: String,
    pub test_count: usize,
}

impl Operation for CreateSuite {
    const SPEC: Spec = spec(
        "create_suite",
        "Check a suite and store it on the rig for schedules. Later runs from other files do not \
         replace it.",
        r#"{"project": "door", "suite_path": "alive.yaml", "text": "suite: {name: alive}\ntests: [{id: sends, steps: [{expect: {message: BrakeStatus, within: 1s}}]}]"}"#,
    )
    .governing();
    type Response = SuiteStored;

    fn check(&self) -> Result<(), Failure> {
        check_at_most("the number of `files`", self.files.len(), limits::SUITE_FILES)?;
        let paths = self.files.iter().map(|file| &file.path);
        check_names(paths.chain(&self.project).chain([&self.suite_path]))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DeleteSuite {
    /// Default "default".
    pub project: Option<String>,
    /// Its name or path.
    pub suite_name: String,
}

impl Operation for DeleteSuite {
    const SPEC: Spec = spec(
        "delete_suite",
        "Take a suite out of a project. Its runs and results stay.",
        r#"{"project": "door", "suite_name": "alive"}"#,
    )
    .governing();
    type Response = Deleted;

    fn check(&self) -> Result<(), Failure> {
        check_names(self.project.iter().chain([&self.suite_name]))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct KeptBlock {
    pub name: String,
    /// The file that has it, which a suite includes.
    pub path: String,
    /// As the file gives them.
    pub params: Value,
    pub step_count: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListBlocks {
    /// Default "default".
    pub project: Option<String>,
    /// Go on from an earlier result.
    pub cursor: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BlockList {
    pub summary: String,
    pub blocks: Vec<KeptBlock>,
    /// Null if there are no more.
    pub cursor: Option<usize>,
}

impl Operation for ListBlocks {
    const SPEC: Spec = spec(
        "list_blocks",
        "List the reusable blocks of steps in a project's files.",
        r#"{"project": "door"}"#,
    );
    type Response = BlockList;

    fn check(&self) -> Result<(), Failure> {
        check_names(&self.project)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetBlock {
    /// Default "default".
    pub project: Option<String>,
    /// From list_blocks.
    pub name: String,
    /// Needed only if several files have such a block.
    pub path: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BlockShown {
    pub summary: String,
    pub name: String,
    /// The file that has it, which a suite includes.
    pub path: String,
    pub params: Value,
    pub steps: Vec<Value>,
}

impl Operation for GetBlock {
    const SPEC: Spec = spec(
        "get_block",
        "Show a block's parameters and steps.",
        r#"{"project": "door", "name": "press_pedal"}"#,
    );
    type Response = BlockShown;

    fn check(&self) -> Result<(), Failure> {
        check_names(self.project.iter().chain(&self.path).chain([&self.name]))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateBlock {
    /// Default "default".
    pub project: Option<String>,
    /// What a step gives as `use`.
    pub name: String,
    /// Its parameters with their defaults; null makes one required.
    #[serde(default)]
    pub params: serde_json::Map<String, Value>,
    /// One-key maps, as in a suite.
    pub steps: Vec<Value>,
}

impl Operation for CreateBlock {
    const SPEC: Spec = spec(
        "create_block",
        "Store a reusable block in a project, as the file `blocks/NAME.yaml` for its suites to include.",
        r#"{"project": "door", "name": "press_pedal", "params": {"demand": 80}, "steps": [{"signal_set": {"signal": "BrakeDemand.Demand", "value": "$demand"}}]}"#,
    )
    .governing();
    type Response = BlockShown;

    fn check(&self) -> Result<(), Failure> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
        if self.name.is_empty() || !self.name.chars().all(is_plain) {
            let summary = "`name` may have only letters, digits, `_` and `-`";
            return Err(Failure::invalid_argument(summary, "give one such as \"power_on\""));
        }
        check_names(self.project.iter().chain([&self.name]))
    }
}
