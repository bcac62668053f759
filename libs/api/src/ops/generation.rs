//! Writing a suite from a DBC and a rig, and finding what a run has left untested.

use std::collections::BTreeMap;
use std::fmt;

use super::prelude::*;
use crate::runs::{RunId, RunRef};

/// A service whose model drafts suites.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AiProvider {
    #[serde(alias = "Anthropic")]
    Anthropic,
    #[serde(alias = "OpenAI")]
    Openai,
    #[serde(alias = "Gemini")]
    Gemini,
}

impl fmt::Display for AiProvider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Anthropic => "Anthropic",
            Self::Openai => "OpenAI",
            Self::Gemini => "Gemini",
        })
    }
}

/// What a suite is written as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SuiteFormat {
    #[default]
    #[serde(alias = "crucihil", alias = "rigd", alias = "yaml")]
    Native,
    Pytest,
    Robot,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GenerateTestSuite {
    /// The name of the suite and its file, such as "brake_validation".
    pub suite_name: String,
    /// What the suite validates. If this names signals or messages, the suite keeps to those. "set
    /// Message.Signal to 90" asks for a test of that value.
    pub description: String,
    /// The `name` of the only rig that the suite is to run on. By default it runs on any.
    pub rig_name: Option<String>,
    /// The folder to write the suite into. The default is "tests/suites".
    pub output_dir: Option<String>,
    /// Signals, messages, faults and scenarios to test, each read as `description` is. One that
    /// gives no test is written down for review.
    #[serde(default)]
    pub context_items: Vec<String>,
    /// A rig file with only virtual drivers. The default is the rig that hilctl was started with.
    pub rig_toml_path: Option<String>,
    /// The DBC whose messages are tested. By default the rig's DBCs are used.
    pub dbc_path: Option<String>,
    /// The device's node in the DBC. The default is the virtual ECUs, or else a guess that the
    /// result names.
    pub device: Option<String>,
    /// The framework to write the tests for. The default is "native", which is YAML.
    pub framework: Option<SuiteFormat>,
    /// Send the description and the signals to this service for a draft. By default nothing is
    /// sent.
    pub ai_provider: Option<AiProvider>,
    /// Replace a suite of this name. The default is false.
    #[serde(default)]
    pub overwrite: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SuiteGenerated {
    pub summary: String,
    pub suite_name: String,
    /// The manifest, which `hilctl run` takes.
    pub yaml_path: String,
    /// The file of the tests. It is null unless they are for pytest, as is `module_path`.
    pub py_path: Option<String>,
    pub module_path: Option<String>,
    /// Every file that was written.
    pub files: Vec<String>,
    /// This is `ai` if the provider's draft was taken, and else `static`.
    pub generator: String,
    /// Why the provider's draft was not taken.
    pub fallback_reason: Option<String>,
    /// The ids of the tests that are enabled.
    pub tests: Vec<String>,
    /// The ids of the tests that are disabled until somebody has said what to expect.
    pub review_tests: Vec<String>,
    /// How many signals, ECUs and channels the DBC and the rig gave.
    pub auto_context_count: usize,
    /// The `context_items`, followed by the items that the DBC and the rig gave.
    pub context_items_used: Vec<String>,
    pub warnings: Vec<String>,
    pub next_steps: Vec<String>,
}

impl Operation for GenerateTestSuite {
    const SPEC: Spec = Spec::authoring(        "generate_test_suite",
        "Write a suite from the DBC and the rig: presence, cycle time and range of each output, \
         boundary and invalid inputs, a lost input, a bad checksum, a power cycle. What cannot be \
         known is disabled and marked for review. It drives nothing.",
        r#"{"suite_name": "brake_validation", "description": "BrakeStatus stays valid whatever BrakeDemand does"}"#,
    )
    .recording();
    type Response = SuiteGenerated;

    fn check(&self) -> Result<(), Failure> {
        check_suite_name(&self.suite_name, "brake_validation")?;
        check_at_most("the length of `description`", self.description.len(), 4000)?;
        check_at_most("the number of `context_items`", self.context_items.len(), 200)?;
        let longest = self.context_items.iter().map(String::len).max().unwrap_or(0);
        check_at_most("the length of one of `context_items`", longest, 1000)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DetectCoverageGaps {
    /// The run whose traces are looked at.
    pub run_id: RunRef,
    /// The component's contract, as analyze_component writes it.
    pub contract_path: String,
    /// The DBCs that give the signals' ranges and labels. By default those that the contract names
    /// are used, and then the rig's.
    #[serde(default)]
    pub dbc_paths: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SignalCoverage {
    pub dbc_min: Option<f64>,
    pub dbc_max: Option<f64>,
    pub observed_min: Option<f64>,
    pub observed_max: Option<f64>,
    pub tested_by: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CoverageGapKind {
    Untested,
    UpperRange,
    LowerRange,
    /// A value of the signal's value table was never seen.
    UnseenValue,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CoverageGap {
    pub signal: String,
    pub kind: CoverageGapKind,
    pub detail: String,
    /// The furthest value that was reached, or the one that was not seen.
    pub threshold: Option<f64>,
    /// The label of the value that was not seen.
    pub label: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ProposedTest {
    pub signal: String,
    pub value: f64,
    pub description: String,
    pub generate_test_suite_args: ProposedSuite,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ProposedSuite {
    pub suite_name: String,
    pub description: String,
    /// The DBC that has the signal, if the rig lacks it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dbc_path: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CoverageGaps {
    pub summary: String,
    pub component: String,
    pub run_id: RunId,
    pub contract_signals: usize,
    /// The tests that set, judged or recorded one of the contract's signals.
    pub traced_tests: Vec<String>,
    pub signals: BTreeMap<String, SignalCoverage>,
    pub gaps: Vec<CoverageGap>,
    /// A test for each of `gaps`, in their order.
    pub proposed_tests: Vec<ProposedTest>,
    pub warnings: Vec<String>,
}

impl Operation for DetectCoverageGaps {
    const SPEC: Spec = Spec::authoring(
        "detect_coverage_gaps",
        "Find what a run never exercised of a component's contract: untested signals, unreached \
         ends of ranges and unseen enumeration values, each with arguments for \
         generate_test_suite.",
        r#"{"run_id": "latest", "contract_path": "contracts/BrakeController.json"}"#,
    );
    type Response = CoverageGaps;

    fn check(&self) -> Result<(), Failure> {
        check_at_most("the number of `dbc_paths`", self.dbc_paths.len(), 64)
    }
}
