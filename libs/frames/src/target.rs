//! What a debug probe notices of a target by itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TargetEvent {
    pub kind: TargetEventKind,
    /// One sentence, with the source line of a crash if that is known.
    pub summary: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TargetEventKind {
    /// The core took a fault or locked up, or its firmware has exited.
    Crash,
    /// The chip was reset, and not through its probe.
    Reset,
}
