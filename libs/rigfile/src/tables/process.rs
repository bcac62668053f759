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
    /// The process's program.
    pub command: Program,
    /// Its environment variables. `PYTHONUNBUFFERED` is always set.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// The processes that must be ready before it starts. They keep running until it has stopped.
    #[serde(default)]
    pub after: Vec<Name>,
    /// A regular expression that its output matches once it is ready. `^` and `$` match at each
    /// line.
    pub ready: Option<String>,
    /// A program that is run until it exits with 0. With neither this key nor `ready`, the process
    /// is ready after 250 ms, or once it has exited with 0.
    pub ready_command: Option<Program>,
    /// How long it may take to be ready. Default: `"10s"`.
    pub timeout: Option<Span>,
    /// When it is started again. That happens after 0.2 s, and up to 10 s apart while it keeps
    /// failing. Each restart is in the audit trail. Default: `"on_failure"`.
    #[serde(default)]
    pub restart: Restart,
}
