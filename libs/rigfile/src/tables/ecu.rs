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
    /// Its bus, which is virtual or SocketCAN. An input or an output can name another. Default: the only bus.
    pub bus: Option<Name>,
    /// The rail that it runs on, of any driver. While that is off, the ECU is silent and deaf.
    /// Default: always on.
    pub power: Option<Name>,
    /// Below this `voltage` of the rail, the ECU is off too. Default: any above 0.
    pub min_voltage: Option<f64>,
    /// The silence after power comes, or after a reset. An ECU that has power when the rig starts
    /// is running at once. Default: `"10ms"`.
    pub boot_time: Option<Span>,
    /// How often its state, console conditions and trouble codes are computed. It is at least 1 ms.
    /// Default: `"10ms"`.
    pub step: Option<Span>,
    /// While this condition holds, it sends nothing. It still hears and computes.
    pub sleep: Option<Written>,
    /// Settings of its inputs, by the message's name. Any message that an expression names is an
    /// input.
    pub input: BTreeMap<String, InputConfig>,
    /// Expressions that are computed at each step. A state's own name in its expression is its
    /// value of the step before.
    pub state: BTreeMap<String, Written>,
    /// The values of states at boot, which are otherwise 0. A name that is only here is a
    /// parameter.
    pub initial: BTreeMap<String, f64>,
    /// The messages that it sends, by their names.
    pub output: BTreeMap<String, OutputConfig>,
    /// What it prints and answers on a virtual port.
    pub console: Option<ConsoleConfig>,
    /// What it answers to diagnostic requests, with the keys of `[uds.NAME]`.
    pub uds: Option<UdsConfig>,
    /// Firmware that speaks the CAN bridge protocol, in place of expressions.
    pub command: Option<Program>,
    /// How long that firmware may take to answer. Default: `"10s"`.
    pub timeout: Option<Span>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct InputConfig {
    /// The bus on which it is heard. Default: the ECU's.
    pub bus: Option<Name>,
    /// The age at which the message is `timed_out`. Default: 10 cycle times, or never.
    pub timeout: Option<Span>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct OutputConfig {
    /// The bus on which it is sent. Default: the ECU's.
    pub bus: Option<Name>,
    /// It is sent in answer to each accepted frame of this message.
    pub on: Option<String>,
    /// It is sent as this condition becomes true. With `period` or `on`, it is sent only while the
    /// condition holds.
    pub when: Option<Written>,
    /// The time between its frames, at least 1 ms. Default, without `on` or `when`: the DBC's cycle
    /// time.
    pub period: Option<Span>,
    /// The time to its first frame from the end of the boot, from waking, or from `on` or `when`.
    pub offset: Span,
    /// For each signal, an expression that is computed for each frame, or a label of its value
    /// table. Other signals have the DBC's start values.
    pub signals: BTreeMap<String, Written>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ConsoleConfig {
    /// A virtual port. Default: the only port.
    pub port: Option<Name>,
    /// The text that it prints at boot.
    pub boot: String,
    /// The prompt that it prints when it is ready for a command.
    pub prompt: String,
    /// The lines that it prints unasked.
    pub lines: Vec<LineConfig>,
    /// The commands that it answers, by their first word.
    pub commands: BTreeMap<String, CommandConfig>,
    /// The answer to any other command, in which `{command}` is that command.
    pub unknown: Option<String>,
}

/// With both `when` and `every`, it is printed at that pace while the condition holds.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LineConfig {
    /// The line, in which `{expression}` gives a value.
    pub text: String,
    /// The line is printed as this condition becomes true.
    pub when: Option<Written>,
    /// The line is printed at this pace. With `when`, that is only while the condition holds.
    pub every: Option<Span>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct CommandConfig {
    /// The answer, in which `{arguments}` is the rest of the typed line.
    pub text: String,
    /// New values for the ECU's states.
    pub set: BTreeMap<String, Written>,
    /// The ECU boots again.
    pub reset: bool,
}
