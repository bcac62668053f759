//! Expecting a target to crash.

use super::state::{FaultKind, Stop};
use crate::ops::prelude::*;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExpectCrash {
    /// The target, as rig_status names it. It is needed only if the rig has several.
    pub target: Option<Name>,
    /// The kind of fault that it must be. The default is any.
    pub kind: Option<FaultKind>,
    /// The function that must have faulted. The default is any.
    pub function: Option<String>,
    /// How long to wait, if it has not crashed yet. The default is "1s".
    pub within: Option<Span>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Crash {
    pub summary: String,
    pub target: Name,
    pub kind: FaultKind,
    /// The place, the registers and the backtrace, as in debug_status. It is null if the core had
    /// left the fault's handler before it could be read.
    pub stop: Option<Stop>,
}

impl Crash {
    /// The firmware's exit code, if it has ended by semihosting.
    pub fn exit_code(&self) -> Option<i64> {
        self.stop.as_ref()?.exit_code
    }
}

impl Operation for ExpectCrash {
    const SPEC: Spec = Spec::debug(
        "expect_crash",
        "Wait for the firmware to fault, and return where it did. A test fails at any crash of a \
         target that it does not expect in this way.",
        r#"{"within": "2s"}"#,
    )
    .under_lease();
    type Response = Crash;

    fn check(&self) -> Result<(), Failure> {
        check_bytes("`function`", self.function.as_deref(), limits::PATTERN_BYTES)?;
        check_wait("`within`", self.within)
    }

    fn check_against(&self, rig: &RigFile) -> Result<(), Failure> {
        rig.named_or_only(self.target.as_ref(), ResourceKind::Target).map(drop)
    }

    fn judges(&self) -> bool {
        true
    }
}
