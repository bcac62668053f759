//! The breakpoints of a debug session.

use super::{Breakpoint, WatchAccess};
use crate::ops::prelude::*;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DebugSetBreakpoint {
    /// The function at whose start to stop.
    pub symbol: Option<String>,
    /// A source file, or the end of its path, such as "src/main.c". Give it in place of `symbol`.
    pub file: Option<String>,
    /// The line in `file`. A line with no code stands for the next that has some.
    pub line: Option<u32>,
    /// The target, as rig_status names it. It is needed only if the rig has several.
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
    const SPEC: Spec = Spec::debug(
        "debug_set_breakpoint",
        "Set a hardware breakpoint at a function, or at a file and line. A chip has only a few.",
        r#"{"symbol": "tick"}"#,
    )
    .driving(Permission::Debug);
    type Response = BreakpointSet;
    acts_on!(target);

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

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DebugSetWatchpoint {
    /// A variable or a part of one, such as "cfg.setpoint".
    pub symbol: String,
    /// What stops the core. The default is `write`.
    pub access: Option<WatchAccess>,
    /// The target, as rig_status names it. It is needed only if the rig has several.
    pub target: Option<Name>,
}

impl Operation for DebugSetWatchpoint {
    const SPEC: Spec = Spec::debug(
        "debug_set_watchpoint",
        "Stop the core when it writes or reads a variable. The stop has the line, and the old and \
         new value.",
        r#"{"symbol": "counter"}"#,
    )
    .driving(Permission::Debug)
    .shorthand("symbol");
    type Response = BreakpointSet;
    acts_on!(target);

    fn check(&self) -> Result<(), Failure> {
        check_bytes("`symbol`", Some(&self.symbol), limits::SYMBOL_BYTES)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DebugListBreakpoints {
    /// The target, as rig_status names it. It is needed only if the rig has several.
    pub target: Option<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Breakpoints {
    pub summary: String,
    pub breakpoints: Vec<Breakpoint>,
    /// How many more addresses the chip can stop at. It is null if there is no session.
    pub free: Option<usize>,
}

impl Operation for DebugListBreakpoints {
    const SPEC: Spec =
        Spec::debug("debug_list_breakpoints", "List the breakpoints and watchpoints.", "{}");
    type Response = Breakpoints;
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DebugClearBreakpoints {
    /// The one to remove. The default is all.
    pub id: Option<u32>,
    /// The target, as rig_status names it. It is needed only if the rig has several.
    pub target: Option<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BreakpointsCleared {
    pub summary: String,
    /// How many breakpoints were removed.
    pub cleared: usize,
    /// The position of this call.
    pub cursor: Seq,
}

impl Operation for DebugClearBreakpoints {
    const SPEC: Spec =
        Spec::debug("debug_clear_breakpoints", "Remove a breakpoint or watchpoint, or all.", "{}")
            .driving(Permission::Debug);
    type Response = BreakpointsCleared;
    acts_on!(target);
}
