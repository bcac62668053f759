//! `[ecu.NAME]`: a virtual ECU, as it is written. [`crate::model`] is what it means.

use std::collections::BTreeMap;
use std::fmt;

use rigd_base::values::Span;
use rigd_frames::Name;
use schemars::JsonSchema;
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer};

use super::{Program, RigFile, UdsConfig};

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

impl EcuConfig {
    pub fn bus_in<'a>(&'a self, rig: &'a RigFile) -> Option<&'a Name> {
        self.bus.as_ref().or(rig.can.keys().next().filter(|_| rig.can.len() == 1))
    }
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

impl ConsoleConfig {
    pub fn port_in<'a>(&'a self, rig: &'a RigFile) -> Option<&'a Name> {
        self.port.as_ref().or(rig.uart.keys().next().filter(|_| rig.uart.len() == 1))
    }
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

/// The text of an expression. A constant needs no quotes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Written(pub String);

impl<'de> Deserialize<'de> for Written {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(WrittenVisitor).map(Self)
    }
}

struct WrittenVisitor;

impl Visitor<'_> for WrittenVisitor {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an expression in quotes, or a number")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<String, E> {
        Ok(text.to_owned())
    }

    fn visit_bool<E: de::Error>(self, truth: bool) -> Result<String, E> {
        Ok(truth.to_string())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<String, E> {
        Ok(number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<String, E> {
        Ok(number.to_string())
    }
}
