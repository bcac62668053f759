//! The values of channels: power rails, GPIO lines and what test adapters set and measure.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize};

use crate::Origin;

const EXPECTED: &str = "a number, true, false, \"on\" or \"off\"";

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum ChannelValue {
    Switch(bool),
    /// Always finite.
    Number(f64),
}

/// A channel was set by the rig, or was found with another value than before.
#[derive(Clone, Debug, PartialEq)]
pub struct ChannelChange {
    pub value: ChannelValue,
    pub unit: Option<String>,
    pub origin: Origin,
}

impl ChannelValue {
    pub fn as_number(self) -> f64 {
        match self {
            Self::Switch(on) => on.into(),
            Self::Number(number) => number,
        }
    }
}

impl fmt::Display for ChannelValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Switch(on) => f.write_str(if *on { "on" } else { "off" }),
            Self::Number(number) if number.abs() >= 1e15 => write!(f, "{number:e}"),
            Self::Number(number) => number.fmt(f),
        }
    }
}

impl fmt::Display for ChannelChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)?;
        self.unit.as_ref().map_or(Ok(()), |unit| write!(f, " {unit}"))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("a channel's value is {EXPECTED}")]
pub struct NotAChannelValue;

impl TryFrom<f64> for ChannelValue {
    type Error = NotAChannelValue;

    fn try_from(number: f64) -> Result<Self, NotAChannelValue> {
        number.is_finite().then_some(Self::Number(number)).ok_or(NotAChannelValue)
    }
}

impl FromStr for ChannelValue {
    type Err = NotAChannelValue;

    fn from_str(text: &str) -> Result<Self, NotAChannelValue> {
        match text.trim().to_ascii_lowercase().as_str() {
            "on" | "true" => Ok(Self::Switch(true)),
            "off" | "false" => Ok(Self::Switch(false)),
            number => number.parse::<f64>().map_err(|_| NotAChannelValue)?.try_into(),
        }
    }
}

impl<'de> Deserialize<'de> for ChannelValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::deserialize_parsed(deserializer, EXPECTED)
    }
}

crate::json_schema_for!(ChannelValue, inline: true, {
    "anyOf": [{"type": "number"}, {"type": "boolean"}, {"type": "string"}]
});
