//! The devices that have channels: power rails, GPIO lines and test adapters.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use rigd_base::Failure;
use rigd_base::values::Span;
use rigd_frames::{ChannelValue, Name};
use schemars::JsonSchema;
use serde::Deserialize;

use super::program::Program;

/// How long a command or a bridge may take, unless its `timeout` says otherwise.
pub const PROGRAM_TIMEOUT: Span = Span(Duration::from_secs(10));
/// The switch of a rail.
pub const RAIL_CHANNEL: &str = "on";
pub const RAIL_VOLTAGE: &str = "voltage";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SwitchDriver {
    #[default]
    Gpio,
    Command,
    Virtual,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a line's offset on its chip, or its name as `gpioinfo` shows it")]
pub enum GpioLine {
    Offset(u32),
    Named(String),
}

impl fmt::Display for GpioLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Offset(offset) => offset.fmt(f),
            Self::Named(name) => name.fmt(f),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    #[default]
    Output,
    Input,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Bias {
    PullUp,
    PullDown,
    Disabled,
}

/// Something that is on or off: a `[power.NAME]` or a `[gpio.NAME]`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct SwitchConfig {
    /// `command` runs the programs `on` and `off`, and `virtual` only keeps its value. Default:
    /// `"gpio"`.
    pub driver: SwitchDriver,
    /// Whether it is on in the safe state, and so also when rigd starts.
    pub safe: bool,
    /// The GPIO chip, if `line` is an offset.
    pub chip: Option<PathBuf>,
    /// The line's name as `gpioinfo` shows it, or its offset on `chip`. A virtual switch may have
    /// one too, for a suite's `gpio.set`.
    pub line: Option<GpioLine>,
    /// Only a `[gpio]` can be an input. Its edges are recorded, with the time at which rigd reads
    /// them. On a chip that reports no edges, only a read shows a change. Default: `"output"`.
    pub direction: Direction,
    /// The line is low while the switch is on.
    pub active_low: bool,
    /// The line is only pulled low, and never driven high.
    pub open_drain: bool,
    /// The line's internal resistor. Default: as found.
    pub bias: Option<Bias>,
    /// The program that switches it on. It must exit with 0.
    pub on: Option<Program>,
    /// The program that switches it off. It must exit with 0.
    pub off: Option<Program>,
    /// A program that exits with 0 if it is on, and with 1 if it is off. Without it, a read gives
    /// what was last set.
    pub status: Option<Program>,
    /// After this time a program is killed, and the value is unknown. Default: `"10s"`.
    pub timeout: Option<Span>,
    /// Gives a virtual rail the channel `NAME.voltage`, which virtual ECUs can read. It needs
    /// `safe`. Its `min` is 0 and its `max` is `safe`, unless they are given.
    pub voltage: Option<NumberConfig>,
}

/// A program that speaks the test adapter protocol.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AdapterConfig {
    /// The adapter's program.
    pub command: Program,
    /// How long it may take to answer. Default: `"10s"`.
    pub timeout: Option<Span>,
    /// Its channels. Clients know each as `ADAPTER.NAME`, and no other reaches the adapter.
    #[serde(default)]
    pub channels: BTreeMap<Name, NumberConfig>,
    /// The names of the faults that clients may ask it for.
    #[serde(default)]
    pub faults: Vec<Name>,
    /// Channels that lack `min`, `max` or `safe` can be set all the same, as HardCI's can. The safe
    /// state then restarts the program, so use this only if a restart makes its device safe.
    #[serde(default)]
    pub unbounded: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct NumberConfig {
    /// Nothing is converted, so a call or an answer in another unit is an error. Without this key,
    /// an adapter is handed the call's unit, and its own goes into the result.
    pub unit: Option<String>,
    /// The least value that clients may set. A channel can be set only once it has `min`, `max`
    /// and `safe`.
    pub min: Option<f64>,
    /// The greatest value that clients may set.
    pub max: Option<f64>,
    /// Its value in the safe state.
    pub safe: Option<f64>,
    /// The channel can only be measured.
    pub read_only: bool,
}

/// A channel of any device, as clients see it.
#[derive(Clone, Debug, PartialEq)]
pub struct Channel {
    pub device: Name,
    /// What the device calls it. A GPIO line is its own channel, and has none.
    pub part: Option<Name>,
    pub is_switch: bool,
    pub unit: Option<String>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub safe: Option<ChannelValue>,
    pub read_only: bool,
}

impl Channel {
    pub(crate) fn of_switch(device: &Name, part: Option<Name>, config: &SwitchConfig) -> Self {
        let read_only = config.direction == Direction::Input;
        let safe = (!read_only).then_some(ChannelValue::Switch(config.safe));
        let device = device.clone();
        Self { device, part, is_switch: true, unit: None, min: None, max: None, safe, read_only }
    }

    pub(crate) fn of_number(device: &Name, part: &Name, config: &NumberConfig) -> Self {
        let NumberConfig { unit, min, max, safe, read_only } = config.clone();
        let (device, part) = (device.clone(), Some(part.clone()));
        let safe = safe.map(ChannelValue::Number);
        Self { device, part, is_switch: false, unit, min, max, safe, read_only }
    }

    /// What a virtual one reads before it has been set.
    pub fn at_rest(&self) -> ChannelValue {
        self.safe.unwrap_or(ChannelValue::Switch(false))
    }

    /// Its bounds in words, if it has any.
    pub fn bounds(&self) -> Option<String> {
        let unit = self.unit.as_ref().map(|unit| format!(" {unit}")).unwrap_or_default();
        match (self.min, self.max) {
            (Some(min), Some(max)) => Some(format!("{min} to {max}{unit}")),
            (Some(min), None) => Some(format!("at least {min}{unit}")),
            (None, Some(max)) => Some(format!("at most {max}{unit}")),
            (None, None) => None,
        }
    }

    /// `value` in this channel's own kind, if the channel can be set to it.
    pub fn admit(&self, value: ChannelValue) -> Result<ChannelValue, Failure> {
        let refuse = |takes: &str, remedy: &str| {
            Err(Failure::invalid_argument(format!("{self} takes {takes}, not {value}"), remedy))
        };
        let within = |number: f64| {
            self.min.is_none_or(|min| number >= min) && self.max.is_none_or(|max| number <= max)
        };
        match (self.is_switch, value) {
            (true, ChannelValue::Switch(_)) => Ok(value),
            (true, ChannelValue::Number(0.0)) => Ok(ChannelValue::Switch(false)),
            (true, ChannelValue::Number(1.0)) => Ok(ChannelValue::Switch(true)),
            (true, _) => refuse("on or off", "give true or false"),
            (false, ChannelValue::Switch(_)) => refuse("a number", "rig_status shows its bounds"),
            (false, ChannelValue::Number(number)) if within(number) => Ok(value),
            (false, _) => refuse(
                &self.bounds().unwrap_or_default(),
                "the bounds protect the hardware; only the bench's owner can widen them",
            ),
        }
    }
}

/// A channel is shown by its full name.
impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.device)?;
        self.part.as_ref().map_or(Ok(()), |part| write!(f, ".{part}"))
    }
}
