//! Where and why the core has stopped.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use rigd_base::text::{printable, shortened};
use rigd_base::values::AddressRange;

use super::DebugMode;
use crate::ops::prelude::*;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct DebugState {
    pub summary: String,
    pub target: Name,
    pub state: SessionState,
    /// The debug session, or null if there is none.
    pub session: Option<SessionView>,
    /// The breakpoints, as debug_list_breakpoints shows them.
    pub breakpoints: Vec<Breakpoint>,
    /// Where and why the core stopped, or null if it is not halted.
    pub stop: Option<Stop>,
    /// The position of this call. Read from it to see what the firmware sent meanwhile.
    pub cursor: Seq,
}

/// What has changed since the stop before. debug_status has the rest.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct DebugChanges {
    pub summary: String,
    pub target: Name,
    pub state: SessionState,
    /// Only the breakpoint or watchpoint that was hit, if there is one.
    pub breakpoints: Vec<Breakpoint>,
    /// Where and why the core stopped, or null if it runs. Except at a fault, `registers` has only
    /// those that changed. After a step, `backtrace` leaves out the callers that are the same.
    pub stop: Option<Stop>,
    /// The position of this call. Read from it to see what the firmware sent meanwhile.
    pub cursor: Seq,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SessionState {
    NoSession,
    Running,
    Halted,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SessionView {
    /// The cursor of its debug_start.
    pub id: Seq,
    pub mode: DebugMode,
    /// When the session began, in seconds since the Unix epoch.
    pub started_at: f64,
    /// The ELF's SHA-256.
    pub artifact: ArtifactId,
    /// The ELF's name.
    pub name: String,
    /// This is false if the chip's flash differs from the ELF, so that names and lines may be
    /// wrong.
    pub firmware_matches: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    Breakpoint,
    Watchpoint,
    BreakpointInstruction,
    Fault,
    Step,
    Halted,
    Reset,
    Exit,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Breakpoint {
    pub id: u32,
    /// The location as it was asked for: a symbol, or `file:line`.
    pub location: String,
    /// Where the core will stop. There are several places if the line was inlined.
    pub places: Vec<CodePlace>,
    /// Only a watchpoint has this, in place of `places`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub watches: Option<Watchpoint>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WatchAccess {
    #[default]
    Write,
    Read,
    Any,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Watchpoint {
    pub range: AddressRange,
    pub access: WatchAccess,
}

/// All that is to stop a core.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Traps {
    pub breakpoints: BTreeSet<u64>,
    pub watchpoints: Vec<Watchpoint>,
}

/// A place in the firmware.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CodePlace {
    pub function: Option<String>,
    /// The source file, as the compiler named it.
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The address in hex.
    pub address: String,
}

impl fmt::Display for CodePlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |text: &str| printable(&shortened(text, 200));
        f.write_str(&shown(self.function.as_ref().unwrap_or(&self.address)))?;
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, " ({}:{line})", shown(file)),
            _ => Ok(()),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Stop {
    /// Why the core stopped. A `breakpoint_instruction` is the firmware's own, as in an assertion,
    /// and `exit` comes from semihosting.
    pub reason: StopReason,
    #[serde(flatten)]
    pub place: CodePlace,
    /// The id of the breakpoint or watchpoint that was hit. At a watchpoint, `line` is that of the
    /// access, and the core is just past it.
    pub breakpoint: Option<u32>,
    /// The watched variables, locals and arguments that are new or differ since the stop before.
    #[serde(default)]
    pub changed: Vec<ChangedValue>,
    /// The fault, or null unless the reason is `fault`. The stop's place and registers are then
    /// those of the code that faulted, and not of its handler.
    pub fault: Option<Fault>,
    /// The firmware's exit code, or null unless the reason is `exit`.
    pub exit_code: Option<i64>,
    /// The core's registers by name, in hex.
    pub registers: BTreeMap<String, String>,
    /// The call stack, with the innermost call first.
    pub backtrace: Vec<StackFrame>,
    /// Why the backtrace stops short, if that is known.
    pub backtrace_problem: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ChangedValue {
    pub name: String,
    /// The value before, unless the variable is new.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    pub to: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    HardFault,
    MemManage,
    BusFault,
    UsageFault,
    SecureFault,
    Lockup,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Fault {
    pub kind: FaultKind,
    /// Whether a stack has overflowed. The first of `causes` then says how that shows.
    #[serde(default)]
    pub stack_overflow: bool,
    /// What the fault status registers say. A Cortex-M0 has none.
    pub causes: Vec<String>,
    /// The address that was accessed, in hex, if the core recorded it.
    pub address: Option<String>,
    /// The fault status registers by name, in hex.
    pub status: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct StackFrame {
    #[serde(flatten)]
    pub place: CodePlace,
    /// Whether it was inlined into the next frame.
    pub inlined: bool,
    /// The exception that took the core away from here, such as "HardFault" or "IRQ 5".
    pub interrupted_by: Option<String>,
}
