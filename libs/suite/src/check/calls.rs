//! What the daemon would refuse of a call, as far as the rig file tells.

use rigd_api::ops::{FaultInject, Request};
use rigd_api::policy;
use rigd_api::rig::{ResourceKind, RigFile};
use rigd_base::{Failure, pattern};
use rigd_bus::fault::{Kind, channels_called, check_arguments, kind_of, on_adapter};
use rigd_bus::restbus::{Planner, effect_of, faulted_message};
use rigd_frames::Name;
use rigd_judge::expect::Expectation;
use rigd_sim::subject::resource_of;
use serde_json::Value;

/// The arguments that name a resource, in whichever tool.
pub(super) const RESOURCE_ARGUMENTS: [(&str, ResourceKind); 7] = [
    ("bus", ResourceKind::Can),
    ("port", ResourceKind::Uart),
    ("channel", ResourceKind::Channel),
    ("adapter", ResourceKind::Adapter),
    ("target", ResourceKind::Target),
    ("ecu", ResourceKind::Ecu),
    ("process", ResourceKind::Process),
];

pub(super) fn without_rig(arguments: &Value) -> Result<(), Failure> {
    let patterns = [
        ("`until`", &arguments["until"]),
        ("`pattern`", &arguments["pattern"]),
        ("`pattern` of `after`", &arguments["after"]["pattern"]),
    ];
    for (what, text) in patterns {
        text.as_str().map(|text| pattern::compile(what, text)).transpose()?;
    }
    Ok(())
}

/// A refusal by the policy comes last, so that it hides no mistake.
pub(super) fn on_rig(rig: &RigFile, request: &Request, arguments: &Value) -> Result<(), Failure> {
    // A fault's channel may be called by its device's name, or as its adapter calls it.
    let is_fault = matches!(request, Request::FaultInject(_) | Request::FaultClear(_));
    for (key, kind) in RESOURCE_ARGUMENTS.into_iter().filter(|it| !is_fault || it.0 != "channel") {
        if let Some(name) = arguments[key].as_str().and_then(|name| name.parse().ok()) {
            rig.named_or_only(Some(&name), kind)?;
        }
    }
    let resource = &resource_of(rig, request)?;
    match request {
        Request::Expect(expect) => drop(Expectation::new(expect, rig)?),
        Request::CanSend(send) => {
            let frame = send.frame_in(&rig.catalog)?;
            if frame.is_fd() && !planner(rig, resource).carries_fd {
                return Err(send.fd_refusal());
            }
        }
        Request::SimStart(start) => drop(planner(rig, resource).start(start)?),
        Request::SignalSet(set) => drop(planner(rig, resource).set(set)?),
        Request::SignalRead(read) => _ = rig.catalog.signal(read.bus.as_ref(), &read.signal)?,
        Request::SignalSamples(read) => _ = rig.catalog.signal(read.bus.as_ref(), &read.signal)?,
        Request::Measure(it) => {
            it.signal
                .iter()
                .try_for_each(|name| rig.catalog.signal(it.bus.as_ref(), name).map(drop))?;
            it.read_from.iter().try_for_each(|name| rig.channel(name).map(drop))?;
        }
        Request::JobStop(stop) => {
            stop.message
                .iter()
                .try_for_each(|name| rig.catalog.message(stop.bus.as_ref(), name).map(drop))?;
        }
        Request::ChannelSet(set) => _ = set.value_for(&rig.channels[resource])?,
        Request::FaultInject(inject) => fault(rig, inject, resource)?,
        Request::FaultClear(clear) => match &clear.adapter {
            Some(adapter) => {
                on_adapter(rig, adapter, clear.fault.as_ref(), clear.channel.as_ref())?;
            }
            None => {
                clear.fault.as_ref().map(|fault| kind_of(rig, fault, None)).transpose()?;
                clear.channel.as_ref().map(|name| channels_called(rig, name)).transpose()?;
            }
        },
        _ => {}
    }
    policy::check_request(rig, request, resource)
}

pub(super) fn planner<'a>(rig: &'a RigFile, bus: &'a Name) -> Planner<'a> {
    let carries_fd = rig.can.get(bus).is_none_or(|bus| bus.wants_fd() != Some(false));
    Planner { rig, bus, carries_fd }
}

fn fault(rig: &RigFile, request: &FaultInject, resource: &Name) -> Result<(), Failure> {
    let kind = kind_of(rig, &request.fault, request.adapter.as_ref())?;
    check_arguments(kind, request)?;
    match kind {
        Kind::Message(fault) => {
            effect_of(rig, faulted_message(rig, request)?, fault, request).map(drop)
        }
        Kind::Channel(_) => {
            let admit = |value: &_| rig.channels[resource].admit(*value).map(drop);
            request.value.iter().try_for_each(|value| admit(&value.for_channel()?))
        }
        Kind::Adapter => {
            let (fault, channel) = (Some(&request.fault), request.channel.as_ref());
            on_adapter(rig, resource, fault, channel).map(drop)
        }
    }
}
