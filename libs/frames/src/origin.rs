//! Who sent something.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Who put a frame or a byte on the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// A device on the wire, real or virtual.
    Device,
    /// Another process on the bench computer.
    Local,
    /// rigd itself.
    Rig,
}
