//! What the arguments of `fault_inject` mean on a rig, live or simulated.

use rigd_base::{ErrorType, suggest};
use rigd_frames::ChannelValue;
use rigd_rigfile::{CanDriver, Channel, RAIL_CHANNEL, RAIL_VOLTAGE};
use rigd_signals::catalog::FoundMessage;

use super::{ChannelFault, FaultInject, MessageFault};
use crate::ops::prelude::*;

/// What applies a fault.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Message(MessageFault),
    Channel(ChannelFault),
    Adapter,
}

/// The names of the faults that need no adapter.
pub fn built_in<'a>() -> impl Iterator<Item = &'a str> + Clone {
    let on_channels = ChannelFault::ALL.into_iter().map(|fault| fault.name());
    MessageFault::ALL.into_iter().map(|fault| fault.name()).chain(on_channels)
}

/// An adapter's fault that has the name of one of ours is reached by naming the adapter.
pub fn kind_of(file: &RigFile, fault: &Name, adapter: Option<&Name>) -> Result<Kind, Failure> {
    let of_adapters = file.adapter.values().flat_map(|adapter| &adapter.faults).map(|name| &**name);
    if adapter.is_some() {
        return Ok(Kind::Adapter);
    } else if let Some(fault) = ChannelFault::named(fault) {
        return Ok(Kind::Channel(fault));
    } else if let Some(fault) = MessageFault::named(fault) {
        return Ok(Kind::Message(fault));
    } else if of_adapters.clone().any(|known| known == &**fault) {
        return Ok(Kind::Adapter);
    }
    let known = built_in().chain(of_adapters);
    Err(Failure::new(
        ErrorType::UnknownResource,
        format!("there is no fault `{fault}`{}", suggest::did_you_mean(fault, known.clone())),
        format!("the faults are: {}", Vec::from_iter(known).join(", ")),
    ))
}

/// Refuses the arguments that are `given` although this fault has no use for them.
pub fn refuse_unused(request: &FaultInject, given: &[(&str, bool)]) -> Result<(), Failure> {
    match given.iter().find(|(_, is_given)| *is_given) {
        Some((argument, _)) => Err(Failure::invalid_argument(
            format!("the fault {} takes no `{argument}`", request.fault),
            "leave it out",
        )),
        None => Ok(()),
    }
}

/// The channel that `fault` is to hold: the one that is `named`, by its own name or by its
/// device's, or else the only one that can have the fault.
pub fn channel_of(
    file: &RigFile,
    fault: ChannelFault,
    named: Option<&Name>,
) -> Result<Name, Failure> {
    let name = fault.name();
    let (needed, section) = match fault {
        ChannelFault::PowerCycle => ("a power rail", "[power.NAME]"),
        ChannelFault::VoltageDrop => ("a voltage that can be set", "a channel with the unit V"),
        ChannelFault::StuckGpio => ("a GPIO output", "[gpio.NAME]"),
    };
    let can_have_it = |channel: &Channel| match fault {
        ChannelFault::PowerCycle => {
            file.is_rail(&channel.device) && channel.part.as_deref() == Some(RAIL_CHANNEL)
        }
        // A supply's protection is in volts too.
        ChannelFault::VoltageDrop if file.is_rail(&channel.device) => {
            channel.part.as_deref() == Some(RAIL_VOLTAGE)
        }
        ChannelFault::VoltageDrop => channel.unit.as_deref() == Some("V"),
        ChannelFault::StuckGpio => file.gpio.contains_key(&channel.device),
    };
    let is_meant = |(name, channel): &(&Name, &Channel)| {
        named.is_none_or(|named| named == *name || *named == channel.device)
    };
    if let Some(named) = named.filter(|_| !file.channels.iter().any(|entry| is_meant(&entry))) {
        return Err(file.unknown(named, Some(ResourceKind::Channel)));
    }
    let meant = file.channels.iter().filter(is_meant);
    let fitting = meant.filter(|(_, channel)| !channel.read_only && can_have_it(channel));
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
            format!("they are: {}", Vec::from_iter(several.iter().map(|name| &***name)).join(", ")),
        )),
    }
}

/// Refuses an argument for which a fault of this kind has no use.
pub fn check_arguments(kind: Kind, request: &FaultInject) -> Result<(), Failure> {
    let FaultInject { channel, value, message, signal, bus, delay, seed, .. } = request;
    let on_message = if let Kind::Message(fault) = kind { Some(fault) } else { None };
    let is = |fault| on_message == Some(fault);
    let takes_signal = is(MessageFault::StuckSignal) || is(MessageFault::BitNoise);
    let unused = [
        ("channel", channel.is_some() && on_message.is_some()),
        ("message", message.is_some() && on_message.is_none()),
        ("signal", signal.is_some() && !takes_signal),
        ("bus", bus.is_some() && on_message.is_none()),
        ("value", value.is_some() && on_message.is_some() && !is(MessageFault::StuckSignal)),
        ("delay", delay.is_some() && !is(MessageFault::Delay)),
        ("seed", seed.is_some() && !is(MessageFault::BitNoise)),
        ("bit_error_rate", request.bit_error_rate.is_some() && !is(MessageFault::BitNoise)),
    ];
    refuse_unused(request, &unused)
}

/// What `fault` holds a channel at, which is at `present`.
pub fn held_value(
    fault: ChannelFault,
    request: &FaultInject,
    (name, channel): (&Name, &Channel),
    present: ChannelValue,
) -> Result<ChannelValue, Failure> {
    let given =
        request.value.as_ref().map(|value| channel.admit(value.for_channel()?)).transpose()?;
    Ok(match (fault, given, present) {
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
    })
}

/// Two faults cannot hold one channel: the end of either would undo the other.
pub fn already_held(channel: &Name, by: &str) -> Failure {
    Failure::new(
        ErrorType::NotSupported,
        format!("the fault {by} holds {channel} already"),
        "wait for its end, or end it with fault_clear",
    )
}

/// The device that `name` means, and the part of it if `name` is that of one channel.
pub fn channels_called<'a>(
    file: &'a RigFile,
    name: &Name,
) -> Result<(&'a Name, Option<&'a Name>), Failure> {
    let of_device = || file.channels.values().find(|channel| channel.device == *name);
    let found = match file.channels.get(name) {
        Some(channel) => Some((&channel.device, channel.part.as_ref())),
        None => of_device().map(|channel| (&channel.device, None)),
    };
    found.ok_or_else(|| file.unknown(name, Some(ResourceKind::Channel)))
}

/// Checks that `adapter` lists the fault and the channel. Returns what it calls the channel.
pub fn on_adapter(
    file: &RigFile,
    adapter: &Name,
    fault: Option<&Name>,
    channel: Option<&Name>,
) -> Result<Option<Name>, Failure> {
    let config = &file.adapter[adapter];
    let find = |noun: &str, name: &Name, known: Vec<&str>| {
        if known.contains(&&**name) {
            return Ok(name.clone());
        }
        let guess = suggest::did_you_mean(name, known.iter().copied());
        Err(Failure::new(
            ErrorType::UnknownResource,
            format!("{adapter} has no {noun} `{name}`{guess}"),
            format!("the rig file lists these under [adapter.{adapter}]: [{}]", known.join(", ")),
        ))
    };
    let channel = channel.map(|name| {
        let by_full_name = file.channels.get(name).filter(|found| found.device == *adapter);
        let part = by_full_name.and_then(|found| found.part.as_ref()).unwrap_or(name);
        find("channel", part, config.channels.keys().map(|name| &**name).collect())
    });
    let fault =
        fault.map(|name| find("fault", name, config.faults.iter().map(|name| &**name).collect()));
    fault.transpose()?;
    channel.transpose()
}

/// A fault changes what the rig sends, unless a virtual ECU has the message on a virtual bus.
/// It also shows on the other side of a gateway.
pub(super) fn needs_to_disturb(rig: &RigFile, found: FoundMessage<'_>) -> Vec<Requirement> {
    let (bus, id) = (found.bus, found.message.id);
    let is_virtual = rig.can.get(bus).is_some_and(|config| config.driver == CanDriver::Virtual);
    let across = rig.gateways_passing(bus, id).flat_map(|routing| routing.destinations());
    let across = Vec::from_iter(across.filter(|&other| other != bus).flat_map(|other| {
        let need = |permission| {
            Requirement::new(permission, other).because("a gateway carries the fault there")
        };
        [Permission::FaultInject, Permission::CanWrite].map(need)
    }));
    if is_virtual && rig.models.values().any(|model| model.sends(bus, id)) {
        return across;
    }
    let reason = "the fault would change what the rig sends";
    let sending = Requirement::new(Permission::CanWrite, bus).because(reason);
    [vec![sending], across, Requirement::of_any_content(rig, bus, id)].concat()
}

/// The message that a fault on a message is to disturb.
pub fn faulted_message<'a>(
    rig: &'a RigFile,
    request: &'a FaultInject,
) -> Result<FoundMessage<'a>, Failure> {
    match (&request.message, &request.signal) {
        (Some(message), _) => rig.catalog.message(request.bus.as_ref(), message),
        (None, Some(signal)) => Ok(rig.catalog.signal(request.bus.as_ref(), signal)?.owner),
        (None, None) => Err(Failure::invalid_argument(
            format!("the fault {} needs a `message` or a `signal`", request.fault),
            "name one that the restbus, a virtual ECU or a gateway sends",
        )),
    }
}
