//! The faults that hold a rail, a voltage or a GPIO line at a value.

use rigd_api::ops::{ChannelFault, FaultInject, FaultInjected};
use rigd_api::rig::{Channel, ResourceKind};
use rigd_api::{ErrorType, Failure};
use rigd_frames::{ChannelValue, Name};

use super::refuse_unused;
use crate::channels::Hold;
use crate::ops::Permit;
use crate::rig::Setup;

/// The channel that `fault` is to hold: the one that is `named`, by its own name or by its
/// device's, or else the only one that can have the fault.
pub fn channel_of(
    setup: &Setup,
    fault: ChannelFault,
    named: Option<&Name>,
) -> Result<Name, Failure> {
    let (file, name) = (&setup.file, fault.name());
    let (needed, section) = match fault {
        ChannelFault::PowerCycle => ("a power rail", "[power.NAME]"),
        ChannelFault::VoltageDrop => ("a voltage that can be set", "a channel with the unit V"),
        ChannelFault::StuckGpio => ("a GPIO output", "[gpio.NAME]"),
    };
    let can_have_it = |channel: &Channel| match fault {
        _ if channel.read_only => false,
        ChannelFault::PowerCycle => channel.is_switch && file.power.contains_key(&channel.device),
        ChannelFault::VoltageDrop => channel.unit.as_deref() == Some("V"),
        ChannelFault::StuckGpio => file.gpio.contains_key(&channel.device),
    };
    let is_meant = |(name, channel): &(&Name, &Channel)| {
        named.is_none_or(|named| named == *name || *named == channel.device)
    };
    if let Some(named) = named.filter(|_| !file.channels.iter().any(|it| is_meant(&it))) {
        return Err(setup.unknown(named, Some(ResourceKind::Channel)));
    }
    let fitting = file.channels.iter().filter(is_meant).filter(|(_, channel)| can_have_it(channel));
    match Vec::from_iter(fitting.map(|(name, _)| name)).as_slice() {
        &[only] => Ok(only.clone()),
        [] => Err(Failure::new(
            ErrorType::NotSupported,
            match named {
                Some(named) => format!("{name} needs {needed}, which {named} is not"),
                None => format!("{name} needs {needed}, and the rig has none"),
            },
            format!("if the bench is wired for it, its owner can add {section} to the rig file"),
        )),
        several => Err(Failure::invalid_argument(
            format!("several channels can have the fault {name}, so `channel` must say which"),
            format!("they are: {}", Vec::from_iter(several.iter().map(|it| &***it)).join(", ")),
        )),
    }
}

pub(super) async fn inject(
    setup: &Setup,
    fault: ChannelFault,
    request: &FaultInject,
    permit: &Permit<'_>,
) -> Result<FaultInjected, Failure> {
    let name = permit.resource;
    let channel = &setup.file.channels[name];
    let device = &setup.devices[&channel.device];
    let given =
        request.value.as_ref().map(|value| channel.admit(value.for_channel()?)).transpose()?;
    let (present, _) = device.read(name.clone(), false).await?;
    let value = match (fault, given, present) {
        (ChannelFault::StuckGpio, given, _) => given.unwrap_or(present),
        (ChannelFault::PowerCycle, _, ChannelValue::Switch(true)) => {
            refuse_unused(request, &[("value", given.is_some())])?;
            ChannelValue::Switch(false)
        }
        (ChannelFault::PowerCycle, ..) => {
            let summary = format!("{name} is off, so there is no power to cut");
            return Err(Failure::new(ErrorType::NotSupported, summary, "switch it on first"));
        }
        (_, Some(ChannelValue::Number(low)), ChannelValue::Number(now)) if low < now => {
            ChannelValue::Number(low)
        }
        (ChannelFault::VoltageDrop, ..) => {
            return Err(Failure::invalid_argument(
                format!("voltage_drop needs a `value` below the {present} V that {name} is at"),
                "give the voltage to drop to; channel_set can raise it",
            ));
        }
    };
    let duration = request.duration.unwrap_or(FaultInject::DEFAULT_DURATION);
    permit.still_holds()?;
    let hold = Hold { channel: name.clone(), value, restore: present };
    let job = device.hold(request.fault.clone(), hold, duration.0).await?;
    let unit = channel.unit.as_ref().map(|unit| format!(" {unit}")).unwrap_or_default();
    let summary = format!("{}: {name} is held at {value}{unit} for {duration}", fault.name());
    Ok(FaultInjected { summary, job, cursor: permit.cursor })
}
