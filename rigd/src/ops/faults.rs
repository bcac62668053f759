//! `fault_inject` and `fault_clear`. The kind of a fault decides what applies it.

mod adapter;
mod channel;
mod message;

use rigd_api::ops::{
    ChannelFault, FaultClear, FaultInject, FaultInjected, FaultsCleared, MessageFault,
};
use rigd_api::rig::ResourceKind;
use rigd_api::text::counted;
use rigd_api::{ErrorType, Failure, suggest};
use rigd_frames::Name;

use super::Permit;
use crate::channels::Faults;
use crate::jobs::{Job, JobFault};
use crate::rig::Setup;

enum Kind {
    Message(MessageFault),
    Channel(ChannelFault),
    Adapter,
}

/// The names of the faults that need no adapter.
fn built_in<'a>() -> impl Iterator<Item = &'a str> + Clone {
    let on_channels = ChannelFault::ALL.into_iter().map(|fault| fault.name());
    MessageFault::ALL.into_iter().map(|fault| fault.name()).chain(on_channels)
}

/// An adapter's fault that has the name of one of ours is reached by naming the adapter.
fn kind_of(setup: &Setup, fault: &Name, adapter: Option<&Name>) -> Result<Kind, Failure> {
    let of_adapters = setup.file.adapter.values().flat_map(|it| &it.faults).map(|name| &**name);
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

/// What the permission has to cover.
pub fn resource_of(setup: &Setup, request: &FaultInject) -> Result<Name, Failure> {
    match kind_of(setup, &request.fault, request.adapter.as_ref())? {
        Kind::Message(_) => message::bus_of(setup, request),
        Kind::Channel(fault) => channel::channel_of(setup, fault, request.channel.as_ref()),
        Kind::Adapter => setup.named_or_only(request.adapter.as_ref(), ResourceKind::Adapter),
    }
}

pub fn resource_to_clear(setup: &Setup, request: &FaultClear) -> Result<Name, Failure> {
    match &request.adapter {
        Some(adapter) => setup.named_or_only(Some(adapter), ResourceKind::Adapter),
        None => Ok(Name::rig()),
    }
}

pub(super) async fn inject(
    setup: &Setup,
    request: &FaultInject,
    permit: &Permit<'_>,
) -> Result<FaultInjected, Failure> {
    let kind = kind_of(setup, &request.fault, request.adapter.as_ref())?;
    if !matches!(kind, Kind::Message(_)) {
        let FaultInject { message, signal, bus, delay, seed, .. } = request;
        let names =
            [("message", message.is_some()), ("signal", signal.is_some()), ("bus", bus.is_some())];
        refuse_unused(request, &names)?;
        refuse_unused(request, &[("delay", delay.is_some()), ("seed", seed.is_some())])?;
    }
    match kind {
        Kind::Message(fault) => message::inject(setup, fault, request, permit).await,
        Kind::Channel(fault) => channel::inject(setup, fault, request, permit).await,
        Kind::Adapter => adapter::inject(setup, request, permit).await,
    }
}

/// Refuses the arguments that are `given` although this fault has no use for them.
fn refuse_unused(request: &FaultInject, given: &[(&str, bool)]) -> Result<(), Failure> {
    match given.iter().find(|(_, is_given)| *is_given) {
        Some((argument, _)) => Err(Failure::invalid_argument(
            format!("the fault {} takes no `{argument}`", request.fault),
            "leave it out",
        )),
        None => Ok(()),
    }
}

pub(super) async fn clear(
    setup: &Setup,
    request: &FaultClear,
    permit: &Permit<'_>,
) -> Result<FaultsCleared, Failure> {
    let FaultClear { fault, adapter, channel } = request;
    let mut cleared = Vec::new();
    let mut orders = Vec::new();
    if let Some(adapter) = adapter {
        orders.push((adapter, adapter::listed(setup, adapter, fault.as_ref(), channel.as_ref())?));
    } else {
        if let Some(fault) = fault {
            kind_of(setup, fault, None)?;
        }
        let on = channel.as_ref().map(|name| {
            let found = setup.file.channels.get(name);
            found.ok_or_else(|| setup.unknown(name, Some(ResourceKind::Channel)))
        });
        let on = on.transpose()?;
        let is_named = |it: &JobFault| fault.as_ref().is_none_or(|name| it.kind.name() == &**name);
        let chosen = |job: &Job| on.is_none() && job.fault.as_ref().is_some_and(is_named);
        cleared = permit.rig.jobs.stop_where(|_, job| chosen(job)).await;
        for device in setup.devices.keys().filter(|it| on.is_none_or(|on| on.device == **it)) {
            let channel = on.and_then(|on| on.part.clone());
            orders.push((device, Faults { fault: fault.clone(), channel }));
        }
    }
    // A device that fails does not keep the others' faults applied.
    let mut outcome = Ok(());
    for (device, faults) in orders {
        let lists = |config: &rigd_api::rig::AdapterConfig| {
            faults.fault.as_ref().is_none_or(|fault| config.faults.contains(fault))
        };
        let has_faults = !setup.devices[device].state().faults.is_empty();
        if has_faults || setup.file.adapter.get(device).is_some_and(lists) {
            let ended = setup.devices[device].clear(faults).await;
            outcome = outcome.and(ended.map(|jobs| cleared.extend(jobs)));
        }
    }
    let summary = match cleared.len() {
        0 => "no such fault was applied".to_owned(),
        count => format!("cleared {}", counted(count, "fault")),
    };
    outcome.map(|()| FaultsCleared { summary, cleared, cursor: permit.cursor })
}
