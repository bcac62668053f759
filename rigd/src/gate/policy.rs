//! What the rig file allows, and the interfaces as they were found.

use rigd_api::ops::Request;
use rigd_api::policy;
use rigd_api::rig::Permission;
use rigd_base::Failure;
use rigd_frames::Name;

use crate::hw::Setup;

pub fn resource_of(setup: &Setup, request: &Request) -> Result<Name, Failure> {
    rigd_sim::subject::resource_of(&setup.file, request)
}

pub fn check_request(setup: &Setup, request: &Request, resource: &Name) -> Result<(), Failure> {
    policy::needed_by(request).try_for_each(|permission| check_policy(setup, permission, resource))
}

pub fn check_policy(setup: &Setup, permission: Permission, resource: &Name) -> Result<(), Failure> {
    policy::check(&setup.file, permission, resource)?;
    let listen_only =
        |bus: &&Name| setup.buses.get(*bus).is_some_and(|bus| bus.driver.link().listen_only);
    match policy::sends_on(&setup.file, permission, resource).filter(listen_only) {
        Some(bus) => Err(policy::listens_only(bus)),
        None => Ok(()),
    }
}
