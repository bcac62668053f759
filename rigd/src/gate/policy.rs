//! What the rig file allows, given how the interfaces were found to be set up.

use rigd_api::ops::Request;
use rigd_api::policy;
use rigd_api::requirement::Requirement;
use rigd_base::Failure;
use rigd_frames::Name;
use rigd_rigfile::Permission;

use crate::control::caller::Caller;
use crate::hw::Setup;

/// Tells whether `request` would be allowed. Nothing is done, and nothing is recorded.
pub fn allows(setup: &Setup, caller: &Caller, request: &Request) -> Result<(), Failure> {
    let resource = request.resource_in(&setup.file)?;
    check_needs(setup, caller, &policy::needed_by(&setup.file, request, &resource))
}

pub fn check_needs(setup: &Setup, caller: &Caller, needs: &[Requirement]) -> Result<(), Failure> {
    let tables = caller.tables_in(&setup.file);
    needs.iter().try_for_each(|need| check_need(setup, &tables, need))
}

/// The setup that a handler is given has only the permissions of its caller.
pub fn check_policy(setup: &Setup, permission: Permission, resource: &Name) -> Result<(), Failure> {
    check_need(setup, &setup.file.narrowed_by, &Requirement::new(permission, resource))
}

fn check_need(setup: &Setup, tables: &[Name], need: &Requirement) -> Result<(), Failure> {
    policy::check(&setup.file, tables, need)?;
    let listen_only =
        |bus: &&Name| setup.buses.get(*bus).is_some_and(|bus| bus.driver.link().listen_only);
    match policy::sends_on(&setup.file, need.permission, &need.resource).filter(listen_only) {
        Some(bus) => Err(policy::listens_only(bus)),
        None => Ok(()),
    }
}
