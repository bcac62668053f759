//! Setting and reading rails, GPIO lines, and the values of instruments and adapters.

use rigd_base::text::printable;
use rigd_frames::ChannelValue;
use rigd_rigfile::Channel;

use super::prelude::*;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChannelSet {
    /// The channel, as rig_status names it.
    pub channel: Name,
    /// The value to set: true or false for a rail or a GPIO line, and else a number within the
    /// channel's bounds.
    pub value: ChannelValue,
    /// The unit of `value`. Nothing is converted: it must be the channel's own.
    pub unit: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ChannelReading {
    pub summary: String,
    pub channel: Name,
    /// The value as the device reports it, or as it was last set if the device cannot report it.
    pub value: ChannelValue,
    pub unit: Option<String>,
    /// The position just before the call took effect.
    pub cursor: Seq,
}

impl ChannelReading {
    pub fn new(channel: &Name, value: ChannelValue, unit: Option<String>, cursor: Seq) -> Self {
        let summary = format!("{channel} is {value} {}", unit.as_deref().unwrap_or_default());
        Self { summary: summary.trim_end().into(), channel: channel.clone(), value, unit, cursor }
    }
}

/// A switch is 0 or 1.
impl From<ChannelReading> for rigd_measure::Quantity {
    fn from(reading: ChannelReading) -> Self {
        Self { value: reading.value.as_number(), unit: reading.unit }
    }
}

impl ChannelSet {
    /// The value, if its unit and the bounds of `channel` allow it.
    pub fn value_for(&self, channel: &Channel) -> Result<ChannelValue, Failure> {
        if let Some((own, given)) = channel.unit.as_ref().zip(self.unit.as_ref())
            && own != given
        {
            return Err(Failure::invalid_argument(
                format!("{channel} is in {own}, not in {}", printable(given)),
                format!("nothing is converted: give the value in {own}"),
            ));
        }
        channel.admit(self.value)
    }
}

impl Operation for ChannelSet {
    const SPEC: Spec = Spec::bench(
        "channel_set",
        "Switch a power rail or GPIO line, or set a value of an instrument or a test adapter.",
        r#"{"channel": "ecu.on", "value": false}"#,
    )
    .on(ResourceKind::Channel)
    .driving(Permission::ChannelWrite)
    .anchored(Anchor::AtFirstEvent)
    .explaining(&["value"]);
    type Response = ChannelReading;
    acts_on!(channel);

    fn check(&self) -> Result<(), Failure> {
        let length = self.unit.as_ref().map_or(0, |unit| unit.chars().count());
        check_at_most("the length of `unit`", length, limits::UNIT_CHARACTERS)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChannelRead {
    /// The channel, as rig_status names it.
    pub channel: Name,
}

impl Operation for ChannelRead {
    const SPEC: Spec = Spec::bench(
        "channel_read",
        "Read a power rail or GPIO line, or a value of an instrument or a test adapter, now.",
        r#"{"channel": "ecu.on"}"#,
    )
    .on(ResourceKind::Channel)
    .under_lease()
    .shorthand("channel");
    type Response = ChannelReading;
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ChannelStatus {
    pub name: Name,
    /// Whether it is a power rail.
    pub rail: bool,
    /// Whether the rig file lets clients set it.
    pub writable: bool,
    /// Whether it can only be read, whatever the rig file permits.
    #[serde(default)]
    pub read_only: bool,
    /// The value as it was last set or read, or null if that is not known.
    pub value: Option<ChannelValue>,
    pub unit: Option<String>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    /// Its value in the safe state. It is null if that leaves it as it is.
    pub safe: Option<ChannelValue>,
    /// What is wrong with its rail, line or instrument. An adapter's problem is with the adapter.
    pub problem: Option<Problem>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AdapterStatus {
    pub name: Name,
    /// Whether the rig file lets clients inject its faults.
    pub injectable: bool,
    pub faults: Vec<Name>,
    /// What it calls its channels. Each is the channel `ADAPTER.NAME` of the rig.
    pub channels: Vec<Name>,
    pub problem: Option<Problem>,
}
