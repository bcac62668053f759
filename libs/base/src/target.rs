//! What the rig file, the operations and the debug probe all say of a microcontroller.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    #[serde(alias = "SWD")]
    Swd,
    #[serde(alias = "JTAG")]
    Jtag,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CoreState {
    Running,
    Halted,
    LockedUp,
    Unknown,
}
