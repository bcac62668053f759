//! The core dump that a failed test keeps.

use crate::ops::Base64;
use crate::ops::prelude::*;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetCoreDump {
    /// The id of a test's capture that has `core_dump`.
    pub capture: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CoreDump {
    pub summary: String,
    /// An ELF core file, in base64.
    pub data: Base64,
}

impl Operation for GetCoreDump {
    const SPEC: Spec = Spec::debug(
        "get_core_dump",
        "Get the registers and RAM of a target from a test that failed, as a file that gdb opens. \
         It needs `debug_raw`, or `debug` on a target with no `allowed_symbols`.",
        r#"{"capture": "run1_1"}"#,
    )
    .off_the_rig()
    .shorthand("capture")
    .unlisted();
    type Response = CoreDump;
}
