use std::time::Duration;

use rigd_frames::{ChannelValue, Name, Seq};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{JobId, Operation, Problem, Spec};
use crate::rig::{Permission, ResourceKind};
use crate::values::Span;
use crate::{Failure, limits};

/// The example rig with a test adapter.
const NTC_RIG: &str = "rigs/ntc.toml";

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChannelSet {
    /// The channel, as rig_status names it.
    pub channel: Name,
    /// true or false for a rail or a GPIO line, else a number within the channel's bounds.
    pub value: ChannelValue,
    /// The unit of `value`. Nothing is converted: it must be the channel's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ChannelReading {
    pub summary: String,
    pub channel: Name,
    /// As the device reports it; where it cannot, as it was last set.
    pub value: ChannelValue,
    pub unit: Option<String>,
    /// The position just before the call took effect.
    pub cursor: Seq,
}

impl Operation for ChannelSet {
    const SPEC: Spec = Spec::bench(
        "channel_set",
        "Switch a power rail or GPIO line, or set a value of a test adapter. Returns a cursor from \
         which a read shows what followed.",
        r#"{"channel": "ecu.on", "value": false}"#,
    )
    .on(ResourceKind::Channel)
    .needing(Permission::ChannelWrite);
    type Response = ChannelReading;

    fn resource(&self) -> Option<&Name> {
        Some(&self.channel)
    }

    fn check(&self) -> Result<(), Failure> {
        let length = self.unit.as_ref().map_or(0, |unit| unit.chars().count());
        super::check_at_most("the length of `unit`", length, limits::UNIT_CHARACTERS)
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
        "Read a power rail or GPIO line, or measure a value of a test adapter, now.",
        r#"{"channel": "ecu.on"}"#,
    )
    .on(ResourceKind::Channel);
    type Response = ChannelReading;
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FaultInject {
    /// One of the faults that rig_status lists for the adapter.
    pub fault: Name,
    /// The test adapter. Default: the only one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adapter: Option<Name>,
    /// The adapter's channel that the fault is on, if the adapter needs to know.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<Name>,
    /// Clear it after this long. Default: it lasts until fault_clear or the safe state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration: Option<Span>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FaultInjected {
    pub summary: String,
    /// Its id among the jobs of rig_status.
    pub job: JobId,
    /// The position just before the fault began.
    pub cursor: Seq,
}

impl Operation for FaultInject {
    const SPEC: Spec = Spec::bench(
        "fault_inject",
        "Have a test adapter apply a fault, such as an open or shorted sensor.",
        r#"{"fault": "open", "duration": "5s"}"#,
    )
    .on(ResourceKind::Adapter)
    .needing(Permission::FaultInject)
    .shown_on(NTC_RIG);
    type Response = FaultInjected;

    fn resource(&self) -> Option<&Name> {
        self.adapter.as_ref()
    }

    fn check(&self) -> Result<(), Failure> {
        let allowed = Span(Duration::from_millis(1))..=Span(limits::LONGEST_LEASE);
        match self.duration.filter(|duration| !allowed.contains(duration)) {
            Some(duration) => Err(Failure::invalid_argument(
                format!(
                    "`duration` is {duration}, not from {} to {}",
                    allowed.start(),
                    allowed.end()
                ),
                "leave it out for a fault that lasts until it is cleared",
            )),
            None => Ok(()),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FaultClear {
    /// The fault to clear. Default: all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<Name>,
    /// The test adapter. Default: the only one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adapter: Option<Name>,
    /// Only on this channel of the adapter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FaultsCleared {
    pub summary: String,
    /// The jobs that this ended.
    pub cleared: Vec<JobId>,
    /// The position just before they ended.
    pub cursor: Seq,
}

impl Operation for FaultClear {
    const SPEC: Spec =
        Spec::bench("fault_clear", "End one fault of a test adapter, or all of them.", "{}")
            .on(ResourceKind::Adapter)
            .needing(Permission::FaultInject)
            .shown_on(NTC_RIG);
    type Response = FaultsCleared;

    fn resource(&self) -> Option<&Name> {
        self.adapter.as_ref()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ChannelStatus {
    pub name: Name,
    /// Whether it is a power rail.
    pub rail: bool,
    /// Whether the rig file lets clients set it.
    pub writable: bool,
    /// As it was last set or read; null if that is not known.
    pub value: Option<ChannelValue>,
    pub unit: Option<String>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    /// Its value in the safe state; null if that leaves it as it is.
    pub safe: Option<ChannelValue>,
    /// What is wrong with its rail or line. An adapter's problem is with the adapter.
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
