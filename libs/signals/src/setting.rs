//! A value that a user gives for a signal.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::Value;

/// What a signal is to be set to. `true` and `false` are 1 and 0.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum SignalValue {
    Number(#[schemars(with = "f64")] Value),
    /// A label of the value table, or a number written out.
    Text(String),
}

impl<'de> Deserialize<'de> for SignalValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        use serde_json::Value as Json;
        match Json::deserialize(deserializer)? {
            Json::String(text) => Ok(Self::Text(text)),
            Json::Bool(on) => Ok(Self::Number(Value::Unsigned(on.into()))),
            Json::Number(number) => {
                number.to_string().parse().map(Self::Number).map_err(de::Error::custom)
            }
            _ => Err(de::Error::custom("a signal takes a number, or a label of its value table")),
        }
    }
}
