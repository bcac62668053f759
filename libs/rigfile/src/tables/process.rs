//! Helper programs that clients may start and stop by name.

use std::collections::BTreeMap;

use rigd_base::values::Span;
use rigd_frames::Name;
use schemars::JsonSchema;
use serde::Deserialize;

use super::program::Program;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Restart {
    #[default]
    OnFailure,
    Always,
    Never,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProcessConfig {
    pub command: Program,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// What has to be ready before it starts, and goes on until it has stopped.
    #[serde(default)]
    pub after: Vec<Name>,
    /// A regular expression that its output matches once it is ready.
    pub ready: Option<String>,
    /// A program that exits with 0 once it is ready.
    pub ready_command: Option<Program>,
    /// How long it may take to be ready.
    pub timeout: Option<Span>,
    #[serde(default)]
    pub restart: Restart,
}
