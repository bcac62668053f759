//! The tools of the toolset `bus` that replay, load and audit a CAN bus.

mod audit;
mod load;
mod replay;

use std::fmt;
use std::ops::RangeInclusive;

pub use audit::*;
pub use load::*;
pub use replay::*;
use rigd_base::Failure;
use rigd_rigfile::ResourceKind;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Spec, Toolset};

const fn bus_tool(name: &'static str, description: &'static str, example: &'static str) -> Spec {
    Spec { toolset: Toolset::Bus, ..Spec::bench(name, description, example).on(ResourceKind::Can) }
}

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

fn check_within(what: &str, value: Option<f64>, range: RangeInclusive<f64>) -> Result<(), Failure> {
    match value {
        Some(value) if !range.contains(&value) => Err(Failure::invalid_argument(
            format!("{what} is {value:?}"),
            format!("give {} to {}", range.start(), range.end()),
        )),
        _ => Ok(()),
    }
}
