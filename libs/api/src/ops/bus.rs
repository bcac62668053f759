//! The tools of the toolset `bus` that replay, load and audit a CAN bus.

mod audit;
mod load;
mod replay;

use std::fmt;

pub use audit::*;
pub use load::*;
pub use replay::*;

use super::prelude::*;

/// One of the buses in a log, as `hilctl decode` shows it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a channel of a log is a name or a number")]
pub enum LogChannel {
    Number(u16),
    Name(String),
}

impl fmt::Display for LogChannel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Name(name) => name.trim().fmt(f),
        }
    }
}
