//! What the rig file allows, given how the interfaces were found to be set up.

use rigd_api::ops::Request;
use rigd_api::policy;
use rigd_base::Failure;
use rigd_frames::Name;
use rigd_rigfile::Permission;

use crate::hw::Setup;

/// Tells whether `request` would be allowed. Nothing is done, and nothing is recorded.
pub fn allows(setup: &Setup, request: &Request) -> Result<(), Failure> {
    check_request(setup, request, &request.resource_in(&setup.file)?)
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
