//! Finding a component's signals in its source.

use rigd_base::contract::ComponentAnalysis;

use super::prelude::*;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AnalyzeComponent {
    /// The component's C or C++ file, or a folder of such files.
    pub source_path: String,
    /// The component's name, such as "BrakeController".
    pub component_name: String,
    /// DBC files to use besides those of `rig_toml_path`. If neither is given, the rig's DBCs are
    /// used.
    #[serde(default)]
    pub dbc_paths: Vec<String>,
    /// A rig file whose DBCs to use.
    pub rig_toml_path: Option<String>,
    /// Files or folders of headers, shims and other components, to follow calls into.
    #[serde(default)]
    pub dependencies: Vec<String>,
    /// The firmware's folder, all of which is taken as a dependency.
    pub repo_root: Option<String>,
    /// Macros of the build, as NAME or NAME=VALUE.
    #[serde(default)]
    pub defines: Vec<String>,
    /// This has no effect, because the analysis asks no model.
    pub ai_provider: Option<String>,
    /// The file to write the contract to. The default is contracts/COMPONENT.json.
    pub output_path: Option<String>,
    /// Replace the contract's file even if somebody has edited it. The default is false.
    #[serde(default)]
    pub overwrite: bool,
    /// Write nothing. The default is false.
    #[serde(default)]
    pub dry_run: bool,
}

impl AnalyzeComponent {
    pub const LONGEST_NAME: usize = 128;
    /// The most entries that each of `dbc_paths`, `dependencies` and `defines` may have.
    pub const LONGEST_LIST: usize = 256;
}

impl Operation for AnalyzeComponent {
    const SPEC: Spec = Spec::authoring(        "analyze_component",
        "Find the DBC signals that a C or C++ component reads and writes, each with its file, line \
         and confidence, and write them as its contract.",
        r#"{"source_path": "rigs/brake-controller/brake_controller.c", "component_name": "BrakeController", "dbc_paths": ["rigs/brake-controller/brake.dbc"], "dry_run": true}"#,
    )
    .recording();
    type Response = ComponentAnalysis;

    fn check(&self) -> Result<(), Failure> {
        let name = self.component_name.trim();
        if name.is_empty() || name.len() > Self::LONGEST_NAME || name.contains(char::is_control) {
            return Err(Failure::invalid_argument(
                format!("`component_name` must be one line of 1 to {} bytes", Self::LONGEST_NAME),
                "give a name such as \"BrakeController\"",
            ));
        }
        let lists = [
            ("dbc_paths", &self.dbc_paths),
            ("dependencies", &self.dependencies),
            ("defines", &self.defines),
        ];
        match lists.iter().find(|(_, list)| list.len() > Self::LONGEST_LIST) {
            Some((key, list)) => Err(Failure::invalid_argument(
                format!("`{key}` has {} entries, and may have {}", list.len(), Self::LONGEST_LIST),
                "give fewer; a folder stands for all the source files in it",
            )),
            None => Ok(()),
        }
    }
}
