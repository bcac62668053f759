//! What the rig file allows, as far as the file alone tells. The daemon's gate, a simulated run and
//! the check of a suite all ask here.

use rigd_base::{ErrorType, Failure};
use rigd_frames::Name;
use rigd_rigfile::{Permission, ResourceKind, RigFile};

use crate::ops::Request;
use crate::requirement::Requirement;

/// All that `request` needs, if it acts on `resource`.
pub fn needed_by(rig: &RigFile, request: &Request, resource: &Name) -> Vec<Requirement> {
    let own = request.spec().permission.into_iter().chain(request.further_permissions());
    let own = own.map(|permission| Requirement::new(permission, resource));
    own.chain(request.implied_needs(rig, resource)).collect()
}

pub fn check_request(rig: &RigFile, request: &Request, resource: &Name) -> Result<(), Failure> {
    let needs = needed_by(rig, request, resource);
    needs.iter().try_for_each(|need| check(rig, &rig.narrowed_by, need))
}

/// `callers` are the tables under `[callers]` that apply to whoever has the need.
pub fn check(rig: &RigFile, callers: &[Name], need: &Requirement) -> Result<(), Failure> {
    let Requirement { permission, resource, reason } = need;
    let permission = *permission;
    let refuse = |summary, remedy| Err(Failure::new(ErrorType::PermissionDenied, summary, remedy));
    let not_granted = |whom: String, table: String| {
        let (on, grant) = if resource.is_rig() {
            (String::new(), "true".to_owned())
        } else {
            (format!(" on {resource}"), format!("[\"{resource}\"]"))
        };
        let reason = reason.map(|reason| format!(", and {reason}")).unwrap_or_default();
        refuse(
            format!("the rig file does not allow {permission}{on}{whom}{reason}"),
            format!("the bench's owner can add `{permission} = {grant}` under [{table}]"),
        )
    };
    if !rig.grants(&rig.permissions, permission, resource) {
        return not_granted(String::new(), "permissions".to_owned());
    }
    if let Some(caller) = rig.withheld_by(callers, permission, resource) {
        return not_granted(
            format!(" to the caller {caller}"),
            format!("callers.{caller}.permissions"),
        );
    }
    let listen_only =
        |bus: &&Name| rig.can.get(*bus).is_some_and(|config| config.listen_only == Some(true));
    if let Some(bus) = sends_on(rig, permission, resource).filter(listen_only) {
        return Err(listens_only(bus));
    }
    let kind = permission.covers();
    if kind == ResourceKind::Uart && rig.process.contains_key(resource) {
        let remedy = "a helper process takes no input".to_owned();
        return refuse(format!("{resource} can only be read"), remedy);
    }
    let Some(channel) = rig.channels.get(resource).filter(|_| kind == ResourceKind::Channel) else {
        return Ok(());
    };
    if channel.read_only {
        return refuse(
            format!("{resource} can only be read"),
            "the rig file makes it an input, or `read_only`".to_owned(),
        );
    }
    let missing = rig.missing_to_set(channel);
    if !missing.is_empty() {
        return refuse(
            format!("{resource} cannot be set until it has bounds and a safe value"),
            format!(
                "the bench's owner can give it these keys in the rig file: {}",
                missing.join(", ")
            ),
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
        ResourceKind::Target => rig.uds.get(rig.target.get(resource)?.ecu.as_ref()?)?.bus.as_ref(),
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
