//! What the rig file allows.

use std::sync::Arc;

use rigd_api::ops::Request;
use rigd_api::rig::{Permission, ResourceKind};
use rigd_api::{ErrorType, Failure};
use rigd_frames::Name;

use super::faults;
use crate::rig::{Bus, Setup};

/// What `request` acts on: the resource that it names, or the only one of its kind.
pub fn resource_of(setup: &Setup, request: &Request) -> Result<Name, Failure> {
    let Some(permission) = request.spec().permission else { return Ok(Name::rig()) };
    match request {
        Request::FaultInject(request) => faults::resource_of(setup, request),
        Request::FaultClear(request) => faults::resource_to_clear(setup, request),
        Request::SimStart(request) if request.bus.is_none() && setup.buses.len() > 1 => {
            rigd_sim::restbus::bus_of(&setup.file, request)
        }
        Request::SignalSet(request) if request.bus.is_none() && setup.buses.len() > 1 => {
            Ok(setup.file.catalog.signal(None, &request.signal)?.owner.bus.clone())
        }
        _ => setup.named_or_only(request.resource(), permission.covers()),
    }
}

pub fn check_request(setup: &Setup, request: &Request, resource: &Name) -> Result<(), Failure> {
    let needed = request.spec().permission.into_iter().chain(request.further_permissions());
    needed.into_iter().try_for_each(|permission| check_policy(setup, permission, resource))
}

pub fn check_policy(setup: &Setup, permission: Permission, resource: &Name) -> Result<(), Failure> {
    let refuse = |summary, remedy| Err(Failure::new(ErrorType::PermissionDenied, summary, remedy));
    let kind = permission.covers();
    if !setup.file.allows(permission, resource) {
        let (on, grant) = match kind {
            _ if resource.is_rig() => (String::new(), "true".to_owned()),
            _ => (format!(" on {resource}"), format!("[\"{resource}\"]")),
        };
        return refuse(
            format!("the rig file does not allow {permission}{on}"),
            format!("the bench's owner can add `{permission} = {grant}` under [permissions]"),
        );
    }
    let listen_only =
        |bus: &Arc<Bus>| bus.config.listen_only == Some(true) || bus.driver.link().listen_only;
    let sends_on = match kind {
        ResourceKind::Can => Some(resource),
        ResourceKind::Ecu => setup.file.uds.get(resource).and_then(|ecu| ecu.bus.as_ref()),
        _ => None,
    };
    if let Some(bus) = sends_on.filter(|&bus| setup.buses.get(bus).is_some_and(listen_only)) {
        return refuse(
            format!("{bus} is listen-only"),
            format!("the bench's owner can set `listen_only = false` under [can.{bus}]"),
        );
    }
    if kind == ResourceKind::Uart && setup.file.process.contains_key(resource) {
        let remedy = "a helper process takes no input".to_owned();
        return refuse(format!("{resource} can only be read"), remedy);
    }
    let channel = setup.file.channels.get(resource);
    if kind == ResourceKind::Channel && channel.is_some_and(|channel| channel.read_only) {
        return refuse(
            format!("{resource} can only be read"),
            "the rig file makes it an input, or `read_only`".to_owned(),
        );
    }
    Ok(())
}
