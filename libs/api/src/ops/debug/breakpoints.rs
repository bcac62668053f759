use rigd_base::{Failure, limits};
use rigd_frames::{Name, Seq};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CodePlace, Operation, Spec, driving, reading};
use crate::ops::check_at_most;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Breakpoint {
    pub id: u32,
    /// As it was asked for: a symbol, or `file:line`.
    pub location: String,
    /// Where the core will stop: several if the line was inlined.
    pub places: Vec<CodePlace>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DebugSetBreakpoint {
    /// The function at whose first instruction to stop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
    /// In place of `symbol`: a source file, or the end of its path, such as "src/main.c".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line in `file`. One with no code stands for the next that has some.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The target, as rig_status names it. Needed only if the rig has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BreakpointSet {
    pub summary: String,
    pub breakpoint: Breakpoint,
    /// The position of this call.
    pub cursor: Seq,
}

impl Operation for DebugSetBreakpoint {
    const SPEC: Spec = driving(
        "debug_set_breakpoint",
        "Set a hardware breakpoint at a function, or at a file and line. A chip has only a few.",
        r#"{"symbol": "tick"}"#,
    );
    type Response = BreakpointSet;

    fn resource(&self) -> Option<&Name> {
        self.target.as_ref()
    }

    fn check(&self) -> Result<(), Failure> {
        match (&self.symbol, &self.file, self.line) {
            (Some(name), None, None) | (None, Some(name), Some(1..)) => {
                check_at_most("the length of the name", name.len(), limits::SYMBOL_BYTES)
            }
            _ => Err(Failure::invalid_argument(
                "debug_set_breakpoint takes either `symbol`, or `file` and a `line` from 1 on",
                r#"give {"symbol": "main"} or {"file": "main.c", "line": 42}"#,
            )),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DebugListBreakpoints {
    /// The target, as rig_status names it. Needed only if the rig has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Breakpoints {
    pub summary: String,
    pub breakpoints: Vec<Breakpoint>,
    /// How many more addresses the chip can stop at. Null with no session.
    pub free: Option<usize>,
}

impl Operation for DebugListBreakpoints {
    const SPEC: Spec =
        reading("debug_list_breakpoints", "List the breakpoints of the debug session.", "{}");
    type Response = Breakpoints;
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DebugClearBreakpoints {
    /// The one to remove. Default: all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<u32>,
    /// The target, as rig_status names it. Needed only if the rig has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BreakpointsCleared {
    pub summary: String,
    /// How many were removed.
    pub cleared: usize,
    /// The position of this call.
    pub cursor: Seq,
}

impl Operation for DebugClearBreakpoints {
    const SPEC: Spec = driving("debug_clear_breakpoints", "Remove one breakpoint, or all.", "{}");
    type Response = BreakpointsCleared;

    fn resource(&self) -> Option<&Name> {
        self.target.as_ref()
    }
}
