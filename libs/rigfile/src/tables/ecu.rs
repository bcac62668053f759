//! `[ecu.NAME]`: a virtual ECU, as it is written. [`crate::model`] is what it means.

use std::collections::BTreeMap;

use rigd_base::Written;
use rigd_base::values::Span;
use rigd_diag::UdsConfig;
use rigd_frames::Name;
use schemars::JsonSchema;
use serde::Deserialize;

use super::program::Program;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct EcuConfig {
    /// Left out, the rig's only bus.
    pub bus: Option<Name>,
    /// The rail that it runs on.
    pub power: Option<Name>,
    pub min_voltage: Option<f64>,
    pub boot_time: Option<Span>,
    /// How often its state is computed.
    pub step: Option<Span>,
    /// By the message's name, as is `output`.
    pub input: BTreeMap<String, InputConfig>,
    pub state: BTreeMap<String, Written>,
    pub initial: BTreeMap<String, f64>,
    pub output: BTreeMap<String, OutputConfig>,
    pub console: Option<ConsoleConfig>,
    pub uds: Option<UdsConfig>,
    /// Firmware that speaks the CAN bridge protocol, in place of a model.
    pub command: Option<Program>,
    pub timeout: Option<Span>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct InputConfig {
    pub timeout: Option<Span>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct OutputConfig {
    pub period: Option<Span>,
    /// From the end of the boot to its first frame.
    pub offset: Span,
    pub signals: BTreeMap<String, Written>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ConsoleConfig {
    /// Left out, the rig's only port.
    pub port: Option<Name>,
    pub boot: String,
    pub prompt: String,
    pub lines: Vec<LineConfig>,
    pub commands: BTreeMap<String, CommandConfig>,
    /// The answer to any other command.
    pub unknown: Option<String>,
}

/// With both `when` and `every`, it is printed at that pace while the condition holds.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LineConfig {
    pub text: String,
    pub when: Option<Written>,
    pub every: Option<Span>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct CommandConfig {
    pub text: String,
    /// New values for its state.
    pub set: BTreeMap<String, Written>,
    pub reset: bool,
}
