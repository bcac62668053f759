//! What the daemon would refuse of a call, as far as the rig file tells.

use rigd_api::ops::Request;
use rigd_api::policy;
use rigd_base::{Failure, pattern};
use rigd_bench::handlers;
use rigd_rigfile::{Permission, ResourceKind, RigFile};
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
    let is_fault = request.spec().permission == Some(Permission::FaultInject);
    for (key, kind) in
        RESOURCE_ARGUMENTS.into_iter().filter(|(key, _)| !is_fault || *key != "channel")
    {
        if let Some(name) = arguments[key].as_str().and_then(|name| name.parse().ok()) {
            rig.named_or_only(Some(&name), kind)?;
        }
    }
    let resource = &request.resource_in(rig)?;
    request.check_against(rig)?;
    if let Some(handler) = handlers::of(request) {
        handler.check_offline(rig, resource)?;
    }
    policy::check_request(rig, request, resource)
}
