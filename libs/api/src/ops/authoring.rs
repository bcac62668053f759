//! Making a suite for a component's source that is known to pass and to be able to fail.

use super::prelude::*;
use super::{AiProvider, AnalyzeComponent, SuiteFormat, VerifySuite};
use crate::runs::Clock;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AuthorComponent {
    /// The component's C or C++ file, or a folder of such files.
    pub source_path: String,
    /// The component's name, such as "BrakeController".
    pub component_name: String,
    /// A rig file with only in-process virtual drivers. The default is the rig that hilctl uses.
    pub rig_toml_path: Option<String>,
    /// The DBC files to use. By default the rig's are used.
    #[serde(default)]
    pub dbc_paths: Vec<String>,
    /// The firmware's folder, to follow calls and shared variables into.
    pub repo_root: Option<String>,
    /// Files or folders of headers, shims and other components, to follow calls into.
    #[serde(default)]
    pub dependencies: Vec<String>,
    /// Macros of the build, as NAME or NAME=VALUE.
    #[serde(default)]
    pub defines: Vec<String>,
    /// The folder to write the suite into. The default is "tests/suites".
    pub output_dir: Option<String>,
    /// The suite's name. The default is the component's name in snake case, followed by
    /// "_contract".
    pub suite_name: Option<String>,
    /// The framework to write the tests for. The default is "native", which is YAML.
    pub framework: Option<SuiteFormat>,
    /// The text of your own YAML suite, in place of the observed one. It must pass the same checks.
    pub draft: Option<String>,
    /// Send the source to this service, which drafts and repairs the suite. By default nothing is
    /// sent.
    pub ai_provider: Option<AiProvider>,
    /// How often the provider may repair a draft, before the observed suite is taken. The default
    /// is 2.
    pub max_repair_rounds: Option<usize>,
    /// The least score under mutation with which a suite is written. The default is 0.9.
    pub min_score: Option<f64>,
    /// The most mutations to run. The default is 20, or all (up to 1000) on the simulated clock.
    pub max_runs: Option<usize>,
    /// Replace a suite of this name, and a contract that somebody has edited. The default is false.
    #[serde(default)]
    pub overwrite: bool,
}

/// The `stage` of a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AuthoringStage {
    Analyze,
    Generate,
    Baseline,
    Verify,
    Write,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Generator {
    /// The suite was made from the responses that were observed, with no model.
    Static,
    /// The suite is the provider's draft.
    Ai,
    /// The suite is the caller's draft.
    Draft,
}

/// How the enabled tests fared with no mutation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Baseline {
    pub total: usize,
    pub passed: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ComponentAuthored {
    pub summary: String,
    pub suite_name: String,
    pub framework: SuiteFormat,
    /// The manifest, which `hilctl run` takes.
    pub yaml_path: String,
    /// The file of the tests, or null unless they are for pytest.
    pub py_path: Option<String>,
    /// The file of the tests, or null unless they are for Robot.
    pub robot_path: Option<String>,
    pub contract_path: String,
    pub generator: Generator,
    /// Why the provider's draft was not taken.
    pub fallback_reason: Option<String>,
    /// The tests that passed the baseline.
    pub test_functions: Vec<String>,
    /// The tests that are disabled until somebody has said what to expect.
    pub review_tests: Vec<String>,
    pub baseline: Baseline,
    /// How often the provider was asked to repair.
    pub repair_attempts: usize,
    /// The share of the mutations that were caught.
    pub suite_score: f64,
    /// How many mutations were run.
    pub mutations: usize,
    pub clock: Clock,
    pub warnings: Vec<String>,
}

impl AuthorComponent {
    pub const USUAL_REPAIRS: usize = 2;
    pub const MOST_REPAIRS: usize = 10;
    pub const USUAL_SCORE: f64 = 0.9;

    /// The request for the component's analysis, which writes nothing.
    pub fn analysis(&self) -> AnalyzeComponent {
        AnalyzeComponent {
            source_path: self.source_path.clone(),
            component_name: self.component_name.clone(),
            dbc_paths: self.dbc_paths.clone(),
            dependencies: self.dependencies.clone(),
            repo_root: self.repo_root.clone(),
            defines: self.defines.clone(),
            dry_run: true,
            ..AnalyzeComponent::default()
        }
    }
}

impl Operation for AuthorComponent {
    const SPEC: Spec = Spec::authoring(        "author_component",
        "Write a verified suite for a C or C++ component: analyze it, drive its inputs on the rig, \
         turn the responses into tests of today's behaviour (or take your `draft`), pass the \
         baseline, verify by mutation, and only then write. On the real clock it takes minutes. \
         A failure names its `stage`.",
        r#"{"source_path": "rigs/brake-controller/brake_controller.c", "component_name": "BrakeController"}"#,
    )
    .recording();
    type Response = ComponentAuthored;

    fn check(&self) -> Result<(), Failure> {
        self.analysis().check()?;
        if let Some(name) = self.suite_name.as_deref().filter(|name| !name.trim().is_empty()) {
            check_suite_name(name, "brake_contract")?;
        }
        if let Some(score) = self.min_score.filter(|score| !(0.0..=1.0).contains(score)) {
            let summary = format!("`min_score` is {score}, and must be from 0 to 1");
            return Err(Failure::invalid_argument(summary, "give a share, such as 0.9"));
        }
        check_bytes("`draft`", self.draft.as_deref(), limits::SUITE_BYTES)?;
        let repairs = self.max_repair_rounds.unwrap_or(0);
        check_at_most("`max_repair_rounds`", repairs, Self::MOST_REPAIRS)?;
        check_count("`max_runs`", self.max_runs, VerifySuite::MOST_RUNS)
    }
}
