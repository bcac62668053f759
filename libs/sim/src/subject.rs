//! What a call acts on, which is what its permission has to cover.

use rigd_api::ops::{FaultInject, Request};
use rigd_api::rig::{ResourceKind, RigFile};
use rigd_base::Failure;
use rigd_bus::fault::{Kind, channel_of, kind_of};
use rigd_bus::restbus::{bus_of, faulted_message};
use rigd_frames::Name;

/// The resource that `request` names or implies, or the only one of its kind.
pub fn resource_of(rig: &RigFile, request: &Request) -> Result<Name, Failure> {
    let Some(permission) = request.spec().permission else { return Ok(Name::rig()) };
    match request {
        Request::FaultInject(request) => resource_of_fault(rig, request),
        Request::FaultClear(request) => match &request.adapter {
            Some(adapter) => rig.named_or_only(Some(adapter), ResourceKind::Adapter),
            None => Ok(Name::rig()),
        },
        Request::SimStart(request) if request.bus.is_none() && rig.can.len() > 1 => {
            bus_of(rig, request)
        }
        Request::SignalSet(request) if request.bus.is_none() && rig.can.len() > 1 => {
            Ok(rig.catalog.signal(None, &request.signal)?.owner.bus.clone())
        }
        _ => rig.named_or_only(request.resource(), permission.covers()),
    }
}

fn resource_of_fault(rig: &RigFile, request: &FaultInject) -> Result<Name, Failure> {
    match kind_of(rig, &request.fault, request.adapter.as_ref())? {
        Kind::Message(_) => {
            if let Some(bus) = &request.bus {
                rig.named_or_only(Some(bus), ResourceKind::Can)?;
            }
            Ok(faulted_message(rig, request)?.bus.clone())
        }
        Kind::Channel(fault) => channel_of(rig, fault, request.channel.as_ref()),
        Kind::Adapter => rig.named_or_only(request.adapter.as_ref(), ResourceKind::Adapter),
    }
}
