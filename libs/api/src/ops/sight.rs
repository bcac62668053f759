//! What can be known on a bus or a port. The defaults describe a virtual one, which hides nothing.

use super::prelude::*;

/// How far a frame has got when it counts as sent. At `wire` another node has acknowledged it. At
/// `adapter` the adapter has taken it and has reported no error since. At `queue` it has only
/// been handed on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Confirmation {
    #[default]
    Wire,
    Adapter,
    Queue,
}

/// Which errors of a bus become error frames: `all` of them, only the `states` that many errors
/// lead to (warning, passive and bus-off), or `none`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorsSeen {
    #[default]
    All,
    States,
    None,
}

/// Who stamps what is received: the CAN `controller`, the `kernel` when it gets a frame, or `rigd`
/// when it reads. The times of a virtual device are `exact`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Timestamps {
    #[default]
    Exact,
    Controller,
    Kernel,
    Rigd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BusSight {
    /// How far a frame that the rig sends is confirmed.
    pub sends: Confirmation,
    /// Which bus errors become error frames.
    pub errors: ErrorsSeen,
    /// Whether frames that the adapter loses make a gap.
    pub overruns: bool,
    /// Where the frames' times come from.
    pub timestamps: Timestamps,
}

impl Default for BusSight {
    fn default() -> Self {
        let (sends, errors) = (Confirmation::Wire, ErrorsSeen::All);
        Self { sends, errors, overruns: true, timestamps: Timestamps::Exact }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PortSight {
    /// Whether framing and parity errors make a gap.
    pub errors: bool,
    /// Whether every overrun makes a gap. If not, only those that rigd itself may have caused do.
    pub overruns: bool,
    /// Where the bytes' times come from.
    pub timestamps: Timestamps,
}

impl PortSight {
    /// A port that rigd reads itself, and that has no line on which a byte could be lost unseen.
    pub const LOSSLESS: Self = Self { errors: true, overruns: true, timestamps: Timestamps::Rigd };
}

impl Default for PortSight {
    fn default() -> Self {
        Self { timestamps: Timestamps::Exact, ..Self::LOSSLESS }
    }
}
