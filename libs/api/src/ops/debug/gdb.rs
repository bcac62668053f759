//! What `hilctl gdb` asks of the daemon.

use rigd_base::values::{Address, AddressRange};

use super::{Traps, Watchpoint};
use crate::ops::Base64;
use crate::ops::prelude::*;

/// The most that one request reads or writes.
pub const GDB_ACCESS_BYTES: usize = 16 << 10;
const NO_STEP: &str = "it serves `hilctl gdb`";
const FOR_GDB: &str = "rigs/virtual-mcu-gdb.toml";

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum GdbAction {
    /// Start a session in place of any other, and halt the core.
    Attach,
    Read {
        address: Address,
        length: usize,
    },
    Write {
        address: Address,
        data: Base64,
    },
    SetRegisters {
        words: Vec<u32>,
    },
    /// Replace all breakpoints and watchpoints.
    Arm {
        traps: Traps,
    },
    Run,
    /// Step by an instruction, and by some more while the core stays `within` that code.
    Step {
        within: Option<AddressRange>,
    },
    Halt,
    /// End the session, and let the core run.
    Detach,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GdbRequest {
    /// `attach`, `run`, `halt` or `detach`, or an object with one of the keys `read`, `write`,
    /// `set_registers`, `arm` and `step`.
    #[schemars(with = "serde_json::Value")]
    pub action: GdbAction,
    /// The target, if the rig has several.
    pub target: Option<Name>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct GdbTarget {
    /// The core's registers, as a target description of gdb's.
    pub description: String,
    pub flash: Vec<AddressRange>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct GdbStop {
    /// The registers' words, in the order of the target description.
    pub registers: Vec<u32>,
    /// Whether the core has entered a fault's handler since its last stop.
    pub has_faulted: bool,
    pub at_breakpoint: bool,
    /// The watchpoint that the last instruction tripped.
    pub watchpoint: Option<Watchpoint>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct GdbReply {
    pub summary: String,
    /// Only `attach` gives this.
    pub chip: Option<GdbTarget>,
    /// The core's stop, or null while it runs.
    pub stop: Option<GdbStop>,
    /// What `read` has read.
    pub data: Base64,
}

impl Operation for GdbRequest {
    const SPEC: Spec = Spec::debug(
        "gdb_request",
        "Carry out one request of gdb's on the chip's memory, registers or core.",
        r#"{"action": "attach"}"#,
    )
    .driving(Permission::DebugRaw)
    .shown_on(FOR_GDB)
    .no_step(NO_STEP)
    .unlisted();
    type Response = GdbReply;
    acts_on!(target);

    fn check(&self) -> Result<(), Failure> {
        let (address, length) = match &self.action {
            GdbAction::Read { address, length } => (address.0, *length),
            GdbAction::Write { address, data } => (address.0, data.0.len()),
            _ => return Ok(()),
        };
        check_at_most("the length", length, GDB_ACCESS_BYTES)?;
        if address.saturating_add(length as u64) <= 1 << u32::BITS {
            return Ok(());
        }
        let summary = format!("{length} bytes at {} are beyond 4 GiB", Address(address));
        Err(Failure::invalid_argument(summary, "the core's addresses have 32 bits"))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GdbWait {
    /// How long to wait.
    pub wait: Span,
    /// The target, if the rig has several.
    pub target: Option<Name>,
}

impl Operation for GdbWait {
    const SPEC: Spec =
        Spec::debug("gdb_wait", "Wait for the core of gdb's session to stop.", r#"{"wait": "1s"}"#)
            .shown_on(FOR_GDB)
            .no_step(NO_STEP)
            .unlisted();
    type Response = GdbReply;

    fn check(&self) -> Result<(), Failure> {
        check_wait("`wait`", Some(self.wait))
    }
}
