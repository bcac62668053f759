//! Projects, and the suites and blocks that the rig keeps for them.

use serde_json::Value;

use super::Deleted;
use crate::ops::RunTestSuite;
use crate::ops::prelude::*;
use crate::runs::{Gate, GateMode, RunId, SuiteFile};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Project {
    /// What other tools take as `project`.
    pub key: String,
    pub name: Option<String>,
    pub description: Option<String>,
    pub owner: Option<String>,
    /// The gate mode of a run that asks for none.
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
    /// Where the next call goes on, or null if there are no more.
    pub cursor: Option<String>,
}

impl Operation for ListProjects {
    const SPEC: Spec = Spec::triage(
        "list_projects",
        "List the projects, each with the verdict of its latest run.",
        "{}",
    );
    type Response = ProjectList;
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateProject {
    /// What other tools take as `project`.
    #[serde(alias = "project")]
    pub key: String,
    /// The project's name, for people to read.
    pub name: Option<String>,
    /// What the project is about.
    pub description: Option<String>,
    /// Who looks after the project.
    pub owner: Option<String>,
    /// Which tests can fail a run that does not say. A new project starts with "strict".
    /// Giving it needs the permission `triage`.
    pub gate: Option<GateMode>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ProjectSaved {
    pub summary: String,
    pub project: Project,
}

impl Operation for CreateProject {
    const SPEC: Spec = Spec::triage(
        "create_project",
        "Make a project, or change the given settings of one. A run makes its project by itself.",
        r#"{"key": "door", "name": "Door module", "gate": "ratchet"}"#,
    )
    .governing();
    type Response = ProjectSaved;

    fn further_permissions(&self) -> Vec<Permission> {
        Vec::from_iter(self.gate.map(|_| Permission::Triage))
    }

    fn check(&self) -> Result<(), Failure> {
        refuse_if(self.key.trim().is_empty(), "`key` is empty", "give one such as \"door\"")?;
        check_bytes("`description`", self.description.as_deref(), limits::NOTE_BYTES)?;
        check_names(self.name.iter().chain(&self.owner).chain([&self.key]))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct KeptSuite {
    pub suite_name: String,
    /// The manifest's path, relative to the project's root.
    pub path: String,
    pub sha256: Option<ArtifactId>,
    /// Whether create_suite stored it. If not, it is as it was last run.
    pub pinned: bool,
    /// When it last changed, in seconds since the Unix epoch.
    pub updated_at: f64,
    pub test_count: usize,
    /// The ids of its first 100 tests.
    pub tests: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListSuites {
    /// The project. The default is "default".
    pub project: Option<String>,
    /// Go on from an earlier result.
    pub cursor: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SuiteList {
    pub summary: String,
    pub suites: Vec<KeptSuite>,
    /// Where the next call goes on, or null if there are no more.
    pub cursor: Option<String>,
}

impl Operation for ListSuites {
    const SPEC: Spec = Spec::triage(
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
    /// The project. The default is "default".
    pub project: Option<String>,
    /// The manifest's path in the project. It is only a name: rigd opens nothing.
    pub suite_path: String,
    /// The manifest's text. The default is the manifest among `files`, or else the one that was
    /// last run.
    pub text: Option<String>,
    /// The suite's blocks and DBCs, unless the project has them.
    #[serde(default)]
    pub files: Vec<SuiteFile>,
}

/// The run by which the suite is checked before it is stored.
impl From<CreateSuite> for RunTestSuite {
    fn from(CreateSuite { project, suite_path, text, mut files }: CreateSuite) -> Self {
        if text.is_some() {
            files.push(SuiteFile { path: suite_path.clone(), text, artifact: None });
        }
        Self { project, suites: vec![suite_path], files, ..Self::default() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SuiteStored {
    pub summary: String,
    pub suite_name: String,
    pub test_count: usize,
}

impl Operation for CreateSuite {
    const SPEC: Spec = Spec::triage(        "create_suite",
        "Check a suite and store it on the rig for schedules. Later runs from other files do not \
         replace it.",
        r#"{"project": "door", "suite_path": "alive.yaml", "text": "suite: {name: alive}\ntests: [{id: sends, steps: [{expect: {message: BrakeStatus, within: 1s}}]}]"}"#,
    )
    .governing_with(Permission::Triage);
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
    /// The project. The default is "default".
    pub project: Option<String>,
    /// The suite's name or path.
    pub suite_name: String,
}

impl Operation for DeleteSuite {
    const SPEC: Spec = Spec::triage(
        "delete_suite",
        "Take a suite out of a project. Its runs and results stay.",
        r#"{"project": "door", "suite_name": "alive"}"#,
    )
    .governing_with(Permission::Triage);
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
    /// The block's parameters, as the file gives them.
    pub params: Value,
    pub step_count: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListBlocks {
    /// The project. The default is "default".
    pub project: Option<String>,
    /// Go on from an earlier result.
    pub cursor: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BlockList {
    pub summary: String,
    pub blocks: Vec<KeptBlock>,
    /// Where the next call goes on, or null if there are no more.
    pub cursor: Option<usize>,
}

impl Operation for ListBlocks {
    const SPEC: Spec = Spec::triage(
        "list_blocks",
        "List the reusable blocks of steps in a project's files.",
        r#"{"project": "door"}"#,
    )
    .also_called(&["list_certiblocks"]);
    type Response = BlockList;

    fn check(&self) -> Result<(), Failure> {
        check_names(&self.project)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetBlock {
    /// The project. The default is "default".
    pub project: Option<String>,
    /// The block's name, from list_blocks.
    pub name: String,
    /// The block's file. It is needed only if several files have such a block.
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
    const SPEC: Spec = Spec::triage(
        "get_block",
        "Show a block's parameters and steps.",
        r#"{"project": "door", "name": "press_pedal"}"#,
    )
    .also_called(&["get_certiblock"]);
    type Response = BlockShown;

    fn check(&self) -> Result<(), Failure> {
        check_names(self.project.iter().chain(&self.path).chain([&self.name]))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateBlock {
    /// The project. The default is "default".
    pub project: Option<String>,
    /// The block's name, which a step gives as `use`.
    pub name: String,
    /// The block's parameters with their defaults. A default of null makes one required.
    #[serde(default)]
    pub params: serde_json::Map<String, Value>,
    /// The block's steps. Each is a map with one key, as in a suite.
    pub steps: Vec<Value>,
}

impl Operation for CreateBlock {
    const SPEC: Spec = Spec::triage(        "create_block",
        "Store a reusable block in a project, as the file `blocks/NAME.yaml` for its suites to \
         include.",
        r#"{"project": "door", "name": "press_pedal", "params": {"demand": 80}, "steps": [{"signal_set": {"signal": "BrakeDemand.Demand", "value": "$demand"}}]}"#,
    )
    .governing_with(Permission::Triage)
    .also_called(&["create_certiblock"]);
    type Response = BlockShown;

    fn check(&self) -> Result<(), Failure> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
        let is_wrong = self.name.is_empty() || !self.name.chars().all(is_plain);
        let summary = "`name` may have only letters, digits, `_` and `-`";
        refuse_if(is_wrong, summary, "give one such as \"power_on\"")?;
        check_names(self.project.iter().chain([&self.name]))
    }
}
