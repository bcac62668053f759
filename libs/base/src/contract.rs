//! The signals that a software component reads and writes, as `contracts/COMPONENT.json` has them.
//!
//! The analysis makes these and the operations name them. They are here so that the daemon need not
//! link the C parser.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A match with less confidence is flagged for review.
pub const REVIEW_BELOW: f64 = 0.85;

/// Keys that it does not know are passed over, and all but `component` may be missing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Contract {
    #[serde(default = "first_version")]
    pub schema_version: u32,
    pub component: String,
    #[serde(default)]
    pub source_path: Option<String>,
    #[serde(default)]
    pub generated_at: Option<String>,
    #[serde(default)]
    pub inputs: Vec<SignalMatch>,
    #[serde(default)]
    pub outputs: Vec<SignalMatch>,
    #[serde(default)]
    pub unmatched_identifiers: Vec<String>,
    #[serde(default)]
    pub signal_corpus_size: usize,
    /// Whether some of the code could not be read, so that signals may be missing.
    #[serde(default)]
    pub partial: bool,
    /// Of the rest as it was written, which tells whether somebody has edited the file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checksum: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SignalMatch {
    /// `Message.Signal`.
    pub signal: String,
    #[serde(default)]
    pub dbc: Option<String>,
    /// The kind of bus: `CAN`, `ETH` or `unknown`.
    #[serde(default = "unknown")]
    pub interface: String,
    /// The name in the code.
    #[serde(default)]
    pub matched_identifier: Option<String>,
    /// From 0 to 1: that of the name, times that of each hop.
    #[serde(default)]
    pub confidence: f64,
    /// That of the name alone. No model is asked; the key is CruciHiL's.
    #[serde(default)]
    pub ai_confidence: Option<f64>,
    #[serde(default = "yes")]
    pub review_required: bool,
    /// Where the component reads or writes it.
    #[serde(default)]
    pub file: Option<String>,
    #[serde(default)]
    pub line: Option<u32>,
    /// From there to the place that names the signal.
    #[serde(default)]
    pub via: Vec<Hop>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Hop {
    pub component: String,
    /// The function, macro, variable or field.
    pub call: String,
    pub file: String,
    pub line: u32,
    pub kind: HopKind,
    pub confidence: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HopKind {
    /// In the component.
    Origin,
    /// A wrapper, a macro or a shared variable on the way.
    Bridge,
    /// Where the signal is named.
    #[default]
    Terminal,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Input,
    Output,
}

/// Something that the component reads or writes, and that no signal clearly stands for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Unmatched {
    pub identifier: String,
    /// Null if the code does not tell.
    pub direction: Option<Direction>,
    pub file: String,
    pub line: u32,
    pub reason: String,
    /// The nearest signals, the likeliest first.
    pub candidates: Vec<String>,
}

/// A place in the code that was not understood.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct SourceProblem {
    pub file: String,
    pub line: u32,
    pub problem: String,
}

impl Contract {
    pub const SCHEMA_VERSION: u32 = 1;
}

const fn first_version() -> u32 {
    1
}

fn unknown() -> String {
    "unknown".to_owned()
}

const fn yes() -> bool {
    true
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ComponentAnalysis {
    pub summary: String,
    pub component: String,
    pub source_path: String,
    pub files_analyzed: usize,
    /// The names that the component reads or writes, matched or not.
    pub identifiers_extracted: usize,
    /// The signals in the DBCs.
    pub signal_corpus_size: usize,
    pub inputs: Vec<SignalMatch>,
    pub outputs: Vec<SignalMatch>,
    pub unmatched_identifiers: Vec<String>,
    /// Where each of those is, and why it has no match.
    pub unmatched: Vec<Unmatched>,
    pub confidence_summary: ConfidenceSummary,
    pub review_required_count: usize,
    /// Whether some of the code could not be read, so that signals may be missing.
    pub partial: bool,
    /// Which code.
    pub parse_errors: Vec<SourceProblem>,
    pub warnings: Vec<String>,
    /// Null if no contract was written.
    pub contract_path: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ConfidenceSummary {
    /// Matches of 0.85 or more.
    pub high: usize,
    /// Of 0.6 or more.
    pub medium: usize,
    pub low: usize,
}

impl ComponentAnalysis {
    pub fn contract(&self, generated_at: String) -> Contract {
        Contract {
            schema_version: Contract::SCHEMA_VERSION,
            component: self.component.clone(),
            source_path: Some(self.source_path.clone()),
            generated_at: Some(generated_at),
            inputs: self.inputs.clone(),
            outputs: self.outputs.clone(),
            unmatched_identifiers: self.unmatched_identifiers.clone(),
            signal_corpus_size: self.signal_corpus_size,
            partial: self.partial,
            checksum: None,
        }
    }
}
