use std::time::Duration;

use rigd_frames::{ChannelValue, Name, Seq};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{JobId, Operation, Spec};
use crate::rig::Permission;
use crate::values::Span;
use crate::{Failure, limits};

/// A fault that rigd applies itself, by holding a channel at a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChannelFault {
    PowerCycle,
    VoltageDrop,
    StuckGpio,
}

impl ChannelFault {
    pub const ALL: [Self; 3] = [Self::PowerCycle, Self::VoltageDrop, Self::StuckGpio];

    pub const fn name(self) -> &'static str {
        match self {
            Self::PowerCycle => "power_cycle",
            Self::VoltageDrop => "voltage_drop",
            Self::StuckGpio => "stuck_gpio",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|fault| fault.name() == name)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FaultInject {
    /// On a channel: power_cycle, voltage_drop or stuck_gpio. Or one of the faults that rig_status
    /// lists for a test adapter.
    pub fault: Name,
    /// How long it lasts. Default "1s"; an adapter's lasts until fault_clear or the safe state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration: Option<Span>,
    /// The test adapter that is to apply it. Default: the only one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adapter: Option<Name>,
    /// The rail, voltage or GPIO line, if the rig has several; or the adapter's channel, if the
    /// adapter needs to know.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub channel: Option<Name>,
    /// The voltage to drop to, or the level to stick at (default: the present one).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<ChannelValue>,
}

impl FaultInject {
    /// Of every fault but an adapter's.
    pub const DEFAULT_DURATION: Span = Span(Duration::from_secs(1));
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
        "Apply a fault for a time. One that this rig cannot physically apply is refused. Returns \
         a cursor from which a read shows its effect.",
        r#"{"fault": "power_cycle", "duration": "200ms"}"#,
    )
    .needing(Permission::FaultInject);
    type Response = FaultInjected;

    fn check(&self) -> Result<(), Failure> {
        let allowed = Span(Duration::from_millis(1))..=Span(limits::LONGEST_LEASE);
        let (least, most) = (allowed.start(), allowed.end());
        match self.duration.filter(|duration| !allowed.contains(duration)) {
            Some(duration) => Err(Failure::invalid_argument(
                format!("`duration` is {duration}, not from {least} to {most}"),
                "give a time such as \"500ms\"; fault_clear ends a fault early",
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
    /// Only on this test adapter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adapter: Option<Name>,
    /// Only on this channel.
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
    const SPEC: Spec = Spec::bench("fault_clear", "End one kind of fault, or all faults.", "{}")
        .needing(Permission::FaultInject);
    type Response = FaultsCleared;
}
