//! Injecting and clearing faults.

mod meaning;

use std::time::Duration;

use rigd_frames::ChannelValue;
use rigd_signals::SignalValue;
use serde::{Deserializer, de};

pub use self::meaning::*;
use super::JobId;
use super::prelude::*;
use crate::named::named_enum;

named_enum! {
    /// A fault that rigd applies itself, by holding a channel at a value.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    ChannelFault {
        PowerCycle = "power_cycle",
        VoltageDrop = "voltage_drop",
        StuckGpio = "stuck_gpio",
    }
}

named_enum! {
    /// A fault on a message that the restbus or a virtual ECU sends.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    MessageFault {
        Dropout = "dropout",
        Delay = "delay",
        StuckSignal = "stuck_signal",
        BitNoise = "bit_noise",
        WrongChecksum = "wrong_checksum",
        FrozenCounter = "frozen_counter",
    }
}

/// A value for a channel or for a signal, as the fault decides.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum FaultValue {
    Switch(bool),
    Other(SignalValue),
}

impl<'de> Deserialize<'de> for FaultValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::Bool(on) => Ok(Self::Switch(on)),
            other => SignalValue::deserialize(other).map(Self::Other).map_err(de::Error::custom),
        }
    }
}

impl FaultValue {
    pub fn for_signal(&self) -> SignalValue {
        match self {
            Self::Switch(on) => SignalValue::Number(rigd_signals::Value::Unsigned((*on).into())),
            Self::Other(value) => value.clone(),
        }
    }

    pub fn for_channel(&self) -> Result<ChannelValue, Failure> {
        let value = match self {
            Self::Switch(on) => Ok(ChannelValue::Switch(*on)),
            Self::Other(SignalValue::Number(number)) => number.as_f64().try_into(),
            Self::Other(SignalValue::Text(text)) => text.parse(),
        };
        value.map_err(|error| {
            Failure::invalid_argument(format!("`value`: {error}"), "give one of those")
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FaultInject {
    /// The fault to apply. A message of the restbus, a virtual ECU or a gateway can have dropout,
    /// delay, stuck_signal, bit_noise, wrong_checksum or frozen_counter. A channel can have
    /// power_cycle, voltage_drop or stuck_gpio. A test adapter can have the faults that rig_status
    /// lists for it.
    pub fault: Name,
    /// How long the fault lasts. The default is "1s", but an adapter's fault lasts until
    /// fault_clear or the safe state.
    pub duration: Option<Span>,
    /// The test adapter that is to apply it. The default is the only one.
    pub adapter: Option<Name>,
    /// The rail, voltage or GPIO line, if the rig has several. For an adapter's fault it is the
    /// adapter's channel, if the adapter needs to know.
    pub channel: Option<Name>,
    /// The voltage to drop to, or the level or signal value to stick at. By default a line or
    /// signal sticks at its present value.
    pub value: Option<FaultValue>,
    /// The message to disturb.
    pub message: Option<String>,
    /// The signal that sticks, or that bit_noise keeps to, as `Message.Signal`.
    pub signal: Option<String>,
    /// The bus. It is needed only if several buses have the message.
    pub bus: Option<Name>,
    /// How late the fault delay makes each frame.
    pub delay: Option<Span>,
    /// The seed of bit_noise. The same seed flips the same bits. The default is 0.
    pub seed: Option<u64>,
    /// Each bit's chance of a flip, for bit_noise on a message. By default one bit of each frame is
    /// flipped.
    pub bit_error_rate: Option<f64>,
}

impl FaultInject {
    /// This holds for every fault but an adapter's.
    pub const DEFAULT_DURATION: Span = Span(Duration::from_secs(1));

    /// The call that injects `fault`, with no other argument.
    pub fn of(fault: Name) -> Self {
        Self {
            fault,
            duration: None,
            adapter: None,
            channel: None,
            value: None,
            message: None,
            signal: None,
            bus: None,
            delay: None,
            seed: None,
            bit_error_rate: None,
        }
    }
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
        "Apply a fault for a `duration`. One that this rig cannot physically apply is refused.",
        r#"{"fault": "power_cycle", "duration": "200ms"}"#,
    )
    .driving(Permission::FaultInject)
    .anchored(Anchor::AtReturn)
    .in_trial(InTrial::Withheld)
    .shorthand("fault")
    .explaining(&["fault"]);
    type Response = FaultInjected;

    fn check(&self) -> Result<(), Failure> {
        if let Some(delay) = self.delay {
            check_time("`delay`", delay, limits::LONGEST_DELAY)?;
        }
        if let Some(rate) = self.bit_error_rate.filter(|&rate| rate <= 0.0 || rate > 1.0) {
            let summary = format!("`bit_error_rate` is {rate}, and must be above 0 and at most 1");
            return Err(Failure::invalid_argument(summary, "0.01 flips one bit in a hundred"));
        }
        let (least, most) = (Span(Duration::from_millis(1)), Span(limits::LONGEST_LEASE));
        match self.duration.filter(|duration| !(least..=most).contains(duration)) {
            Some(duration) => Err(Failure::invalid_argument(
                format!("`duration` is {duration}, not from {least} to {most}"),
                "give a time such as \"500ms\"; fault_clear ends a fault early",
            )),
            None => Ok(()),
        }
    }

    fn resource_in(&self, rig: &RigFile) -> Result<Name, Failure> {
        match kind_of(rig, &self.fault, self.adapter.as_ref())? {
            Kind::Message(_) => {
                if let Some(bus) = &self.bus {
                    rig.named_or_only(Some(bus), ResourceKind::Can)?;
                }
                Ok(faulted_message(rig, self)?.bus.clone())
            }
            Kind::Channel(fault) => channel_of(rig, fault, self.channel.as_ref()),
            Kind::Adapter => rig.named_or_only(self.adapter.as_ref(), ResourceKind::Adapter),
        }
    }

    fn implied_needs(&self, rig: &RigFile, resource: &Name) -> Vec<Requirement> {
        match kind_of(rig, &self.fault, self.adapter.as_ref()) {
            Ok(Kind::Channel(_)) => {
                let need = Requirement::new(Permission::ChannelWrite, resource);
                vec![need.because("the fault would set that output")]
            }
            Ok(Kind::Message(_)) => faulted_message(rig, self)
                .map(|found| needs_to_disturb(rig, found))
                .unwrap_or_default(),
            _ => Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FaultClear {
    /// The fault to clear. By default all are cleared.
    pub fault: Option<Name>,
    /// Clear faults only on this test adapter.
    pub adapter: Option<Name>,
    /// Clear faults only on this channel.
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
        .driving(Permission::FaultInject)
        .anchored(Anchor::AtReturn)
        .shorthand("fault")
        .going_with(Permission::FaultInject);
    type Response = FaultsCleared;

    fn resource_in(&self, rig: &RigFile) -> Result<Name, Failure> {
        match &self.adapter {
            Some(adapter) => rig.named_or_only(Some(adapter), ResourceKind::Adapter),
            None => Ok(Name::rig()),
        }
    }
}
