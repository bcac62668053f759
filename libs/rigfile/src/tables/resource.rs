//! The kinds of thing that a call, a permission or an event can name.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ResourceKind {
    Can,
    Uart,
    Channel,
    Adapter,
    Target,
    /// The rig as a whole.
    Rig,
    Process,
    /// One that is reached with UDS.
    Ecu,
}

impl ResourceKind {
    pub const fn noun(self) -> &'static str {
        match self {
            Self::Can => "bus",
            Self::Uart => "port",
            Self::Channel => "channel",
            Self::Adapter => "adapter",
            Self::Target => "target",
            Self::Ecu => "ecu",
            Self::Rig => "rig",
            Self::Process => "process",
        }
    }
}
