//! The toolset `debug`: sessions, and running and stopping the core.

mod breakpoints;
mod core_dump;
mod crash;
mod gdb;
mod state;
mod symbols;

pub use breakpoints::*;
pub use core_dump::*;
pub use crash::*;
pub use gdb::*;
pub use state::*;
pub use symbols::*;

use super::prelude::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DebugMode {
    #[default]
    Attach,
    ResetHalt,
    Load,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DebugStart {
    /// The ELF's SHA-256, from artifact_upload. The default is the firmware that rigd last flashed.
    pub artifact: Option<ArtifactId>,
    /// `attach` (the default) halts the core where it is. `reset_halt` halts it at its first
    /// instruction, and needs the permission `reset`. `load` flashes the ELF first, and needs
    /// `flash`.
    pub mode: Option<DebugMode>,
    /// The target, as rig_status names it. It is needed only if the rig has several.
    pub target: Option<Name>,
}

impl Operation for DebugStart {
    const SPEC: Spec = Spec::debug(
        "debug_start",
        "Start a debug session, in place of any other, and halt the core. If the firmware has \
         crashed, the result has the fault, its source line and a backtrace.",
        r#"{"mode": "attach"}"#,
    )
    .driving(Permission::Debug)
    .uninterruptible()
    .with_local_file(LocalFile::Artifact)
    .explaining(&["mode"]);
    type Response = DebugState;
    acts_on!(target);

    fn further_permissions(&self) -> Vec<Permission> {
        match self.mode.unwrap_or_default() {
            DebugMode::Attach => Vec::new(),
            DebugMode::ResetHalt => vec![Permission::Reset],
            DebugMode::Load => vec![Permission::Flash],
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DebugStatus {
    /// How long to wait for a running core to stop. By default the call does not wait.
    pub wait: Option<Span>,
    /// The target, as rig_status names it. It is needed only if the rig has several.
    pub target: Option<Name>,
}

impl Operation for DebugStatus {
    const SPEC: Spec = Spec::debug(
        "debug_status",
        "Show the debug session, whether the core runs, and where and why it stopped.",
        "{}",
    );
    type Response = DebugState;

    fn check(&self) -> Result<(), Failure> {
        check_wait("`wait`", self.wait)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DebugContinue {
    /// How long to wait for a stop. The default is "5s"; 0 returns at once.
    pub wait: Option<Span>,
    /// The target, as rig_status names it. It is needed only if the rig has several.
    pub target: Option<Name>,
}

impl Operation for DebugContinue {
    const SPEC: Spec = Spec::debug(
        "debug_continue",
        "Run to a breakpoint, watchpoint or fault, and show what changed. If none comes within \
         `wait`, the core runs on; debug_status waits for longer.",
        r#"{"wait": "2s"}"#,
    )
    .driving(Permission::Debug);
    type Response = DebugChanges;
    acts_on!(target);

    fn check(&self) -> Result<(), Failure> {
        check_wait("`wait`", self.wait)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DebugHalt {
    /// The target, as rig_status names it. It is needed only if the rig has several.
    pub target: Option<Name>,
}

impl Operation for DebugHalt {
    const SPEC: Spec = Spec::debug(
        "debug_halt",
        "Halt the core, and show where it is. In a test, it starts a session if there is none.",
        "{}",
    )
    .driving(Permission::Debug);
    type Response = DebugState;
    acts_on!(target);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StepBy {
    #[default]
    Line,
    Over,
    Out,
    Instruction,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DebugStep {
    /// `line` (the default) enters calls, `over` does not, and `out` runs to the caller.
    pub by: Option<StepBy>,
    /// How many steps to take. The default is 1.
    pub count: Option<u32>,
    /// The target, as rig_status names it. It is needed only if the rig has several.
    pub target: Option<Name>,
}

impl Operation for DebugStep {
    const SPEC: Spec = Spec::debug(
        "debug_step",
        "Step a halted core, and show what changed.",
        r#"{"by": "line"}"#,
    )
    .driving(Permission::Debug);
    type Response = DebugChanges;
    acts_on!(target);

    fn check(&self) -> Result<(), Failure> {
        check_count("`count`", self.count, limits::DEBUG_STEPS)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DebugStop {
    /// The target, as rig_status names it. It is needed only if the rig has several.
    pub target: Option<Name>,
}

impl Operation for DebugStop {
    const SPEC: Spec = Spec::debug(
        "debug_stop",
        "End the debug session: remove its breakpoints, and let the core run.",
        "{}",
    )
    .driving(Permission::Debug);
    type Response = DebugState;
    acts_on!(target);
}
