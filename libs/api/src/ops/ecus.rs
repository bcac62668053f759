//! Virtual ECUs, as `rig_status` shows them.

use super::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EcuState {
    /// Its rail is off, or below its `min_voltage`.
    Off,
    Booting,
    Running,
    /// Its firmware has ended or hangs, and will be started again.
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct EcuStatus {
    pub name: Name,
    pub state: EcuState,
    pub bus: Option<Name>,
    /// The port of its console.
    pub port: Option<Name>,
    /// The rail that powers it.
    pub power: Option<Name>,
    /// The messages that its model sends.
    pub sends: Vec<String>,
    pub problem: Option<Problem>,
}
