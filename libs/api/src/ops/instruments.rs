//! Asking the instruments who they are.

use super::ChannelStatus;
use super::prelude::*;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DiscoverInstruments {}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Instruments {
    pub summary: String,
    pub instruments: Vec<InstrumentStatus>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct InstrumentStatus {
    pub name: Name,
    /// The instrument's profile: `supply`, `multimeter`, `load` or a profile file.
    pub profile: Option<String>,
    /// Its network address or its device.
    pub address: Option<String>,
    #[serde(rename = "virtual")]
    pub is_virtual: bool,
    /// Whether it answered just now.
    pub connected: bool,
    /// What it answers to `*IDN?`.
    pub identity: Option<String>,
    /// The day of its last calibration, from the rig file.
    pub calibrated: Option<String>,
    pub channels: Vec<ChannelStatus>,
    pub problem: Option<Problem>,
}

impl Operation for DiscoverInstruments {
    const SPEC: Spec = Spec::measure(
        "discover_instruments",
        "Ask each instrument that the rig file names who it is, and list its channels with their \
         units and bounds. Nothing else is scanned.",
        "{}",
    )
    .shown_on("rigs/regulator.toml")
    .off_the_rig();
    type Response = Instruments;
}
