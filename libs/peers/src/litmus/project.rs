//! `litmus.yaml`: what a project's tests use when no option names it.

use std::path::Path;

use rigd_base::Failure;
use rigd_project::Project;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{mistake, read_file};

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(rename = "Project")]
pub struct ProjectFile {
    name: Option<String>,
    default_station: Option<String>,
    default_fixture: Option<String>,
    mock_instruments: bool,
    /// Not used: rigd keeps the history.
    data_dir: Option<String>,
    /// Not used, since none can be chosen.
    profiles: Map<String, Value>,
    default_profile: Option<String>,
    runner: Map<String, Value>,
    required_inputs: Map<String, Value>,
    /// Not used: a rig tests one unit at a time.
    #[serde(alias = "multi_site")]
    multi_slot: Map<String, Value>,
}

impl ProjectFile {
    pub const FILE_STEMS: [&str; 2] = ["litmus", "testerkit"];

    /// What would change the tests that run, or their limits, is refused and not passed over.
    pub fn load(project: &Project, path: &Path) -> Result<Self, Failure> {
        let project = read_file::<Option<Self>>(project, path)?.unwrap_or_default();
        let problem = if project.default_profile.is_some() {
            "rigd has no profiles: put the keys of `default_profile` in the sidecars"
        } else if !project.runner.is_empty() {
            "rigd has no `runner` here: put it in the sidecars, or in pytest's own settings"
        } else if !project.required_inputs.is_empty() {
            "rigd asks for no `required_inputs`: give --dut-serial and --operator"
        } else {
            return Ok(project);
        };
        Err(mistake(path.display(), problem))
    }
}
