//! What the rig file allows, as far as the file alone tells. The daemon's gate, a simulated run and
//! the check of a suite all ask here.

use rigd_base::{ErrorType, Failure};
use rigd_frames::Name;
use rigd_rigfile::{Permission, ResourceKind, RigFile};

use crate::ops::Request;

pub fn needed_by(request: &Request) -> impl Iterator<Item = Permission> {
    request.spec().permission.into_iter().chain(request.further_permissions())
}

pub fn check_request(rig: &RigFile, request: &Request, resource: &Name) -> Result<(), Failure> {
    needed_by(request).try_for_each(|permission| check(rig, permission, resource))
}

pub fn check(rig: &RigFile, permission: Permission, resource: &Name) -> Result<(), Failure> {
    let refuse = |summary, remedy| Err(Failure::new(ErrorType::PermissionDenied, summary, remedy));
    let kind = permission.covers();
    if !rig.allows(permission, resource) {
        let (on, grant) = if resource.is_rig() {
            (String::new(), "true".to_owned())
        } else {
            (format!(" on {resource}"), format!("[\"{resource}\"]"))
        };
        return refuse(
            format!("the rig file does not allow {permission}{on}"),
            format!("the bench's owner can add `{permission} = {grant}` under [permissions]"),
        );
    }
    let listen_only =
        |bus: &&Name| rig.can.get(*bus).is_some_and(|config| config.listen_only == Some(true));
    if let Some(bus) = sends_on(rig, permission, resource).filter(listen_only) {
        return Err(listens_only(bus));
    }
    if kind == ResourceKind::Uart && rig.process.contains_key(resource) {
        let remedy = "a helper process takes no input".to_owned();
        return refuse(format!("{resource} can only be read"), remedy);
    }
    let channel = rig.channels.get(resource);
    if kind == ResourceKind::Channel && channel.is_some_and(|channel| channel.read_only) {
        return refuse(
            format!("{resource} can only be read"),
            "the rig file makes it an input, or `read_only`".to_owned(),
        );
    }
    Ok(())
}

/// The bus that a call with this permission on `resource` sends on.
pub fn sends_on<'a>(
    rig: &'a RigFile,
    permission: Permission,
    resource: &'a Name,
) -> Option<&'a Name> {
    match permission.covers() {
        ResourceKind::Can => Some(resource),
        ResourceKind::Ecu => rig.uds.get(resource).and_then(|ecu| ecu.bus.as_ref()),
        _ => None,
    }
}

pub fn listens_only(bus: &Name) -> Failure {
    Failure::new(
        ErrorType::PermissionDenied,
        format!("{bus} is listen-only"),
        format!("the bench's owner can set `listen_only = false` under [can.{bus}]"),
    )
}
