//! The one gate that every call passes: parse, policy, audit, act.

mod caller;
mod can;
mod reading;
mod signals;
mod status;
mod timeline;
mod uart;

use std::sync::Arc;

use rigd_api::ops::{Request, Side, TOOLS, Tool, Toolset};
use rigd_api::rig::{Permission, ResourceKind};
use rigd_api::text::{printable, shortened};
use rigd_api::{ErrorType, Failure, Reply, limits};
use rigd_frames::{Action, Body, Name, Outcome, Seq};
use serde::Serialize;
use serde_json::Value;

pub use self::caller::Caller;
pub use self::status::rig_status;
use crate::rig::{Rig, Setup};

/// The audit trail keeps this much of each argument. What was driven is on the timeline in full.
const AUDITED_CHARACTERS: usize = 256;
/// An argument that is no text is kept whole up to this size, and else as the start of its JSON.
const AUDITED_OBJECT_BYTES: usize = 4096;

/// The tools of `toolsets`, or else of the rig file's, that this rig can serve.
pub fn listed_tools(rig: &Rig, toolsets: &[Toolset]) -> Vec<&'static Tool> {
    let setup = rig.setup();
    let toolsets = if toolsets.is_empty() { &setup.file.mcp.toolsets } else { toolsets };
    let has = |wanted| setup.file.resources().any(|(_, kind)| kind == wanted);
    let listed = |tool: &&Tool| {
        tool.spec.side == Side::Daemon
            && toolsets.contains(&tool.spec.toolset)
            && tool.spec.works_on.is_none_or(has)
            && !(tool.spec.needs_dbc && setup.file.catalog.is_empty())
    };
    TOOLS.iter().filter(listed).collect()
}

/// Dropping the future cancels the call.
pub async fn call(rig: &Rig, caller: &Caller, tool: &str, arguments: Value) -> Reply {
    let outcome = match Request::parse(tool, arguments) {
        Ok(request) => admit(rig, caller, &request).await,
        Err(failure) => Err(failure),
    };
    outcome.unwrap_or_else(|failure| {
        let call = (printable(&shortened(tool, 64)), caller.to_string());
        rig.last_error.set(&failure, Some(call), rig.timeline.end());
        failure.into()
    })
}

/// As [`call`], with the arguments as JSON text. No text stands for no arguments.
pub async fn call_with_text(rig: &Rig, caller: &Caller, tool: &str, arguments: &str) -> Reply {
    let parsed = match arguments.trim() {
        "" => Ok(Value::Null),
        text if text.len() > limits::REQUEST_BYTES => {
            Err(format!("are longer than {} bytes", limits::REQUEST_BYTES))
        }
        text => serde_json::from_str(text).map_err(|error| format!("are not JSON: {error}")),
    };
    match parsed {
        Ok(arguments) => call(rig, caller, tool, arguments).await,
        Err(problem) => Failure::invalid_argument(
            format!("the arguments {problem}"),
            r#"give an object such as {"bus": "can0"}"#,
        )
        .into(),
    }
}

async fn admit(rig: &Rig, caller: &Caller, request: &Request) -> Result<Reply, Failure> {
    let setup = rig.setup();
    let Some((permission, resource)) = request.spec().permission.zip(request.resource()) else {
        return read(rig, &setup, request).await;
    };
    if setup.kind_of(resource).ok() != Some(permission.covers()) {
        return Err(setup.unknown(resource, Some(permission.covers())));
    }
    let mut audit = Audit { rig, caller, request, resource, unfinished: false };
    if let Err(refusal) = check_policy(&setup, permission, resource) {
        let (error_type, summary) = (refusal.error_type.name().into(), refusal.summary.clone());
        audit.record(Outcome::Refused { error_type, summary }).await;
        return Err(refusal);
    }
    let allowed = audit.record(Outcome::Allowed);
    audit.unfinished = true;
    let permit = Permit { rig, permission, resource, cursor: allowed.await };
    let outcome = drive(&setup, request, &permit).await;
    audit.unfinished = false;
    if let Err(failure) = &outcome {
        audit.record_failure(failure.error_type, &failure.summary).await;
    }
    outcome
}

/// What a call needs in order to drive. Only the gate makes one.
struct Permit<'a> {
    rig: &'a Rig,
    permission: Permission,
    resource: &'a Name,
    /// The position of the call's audit entry.
    cursor: Seq,
}

impl Permit<'_> {
    /// Asked before each write: the rig file may have been reloaded while the call waited.
    fn still_holds(&self) -> Result<(), Failure> {
        check_policy(&self.rig.setup(), self.permission, self.resource)
    }
}

fn reply(outcome: Result<impl Serialize, Failure>) -> Result<Reply, Failure> {
    outcome.map(|response| Reply::success(&response))
}

async fn drive(setup: &Setup, request: &Request, permit: &Permit<'_>) -> Result<Reply, Failure> {
    match request {
        Request::CanSend(request) => reply(can::send(setup, request, permit).await),
        Request::UartWrite(request) => reply(uart::write(setup, request, permit).await),
        other => read(permit.rig, setup, other).await,
    }
}

async fn read(rig: &Rig, setup: &Setup, request: &Request) -> Result<Reply, Failure> {
    match request {
        Request::CanSend(_) | Request::UartWrite(_) => unreachable!("these have a permission"),
        Request::RigStatus(_) => reply(Ok(status::rig_status(rig, setup).await)),
        Request::LastError(_) => reply(Ok(status::last_error(rig))),
        Request::Timeline(request) => reply(timeline::read(rig, setup, request).await),
        Request::CanRead(request) => reply(can::read(rig, setup, request).await),
        Request::UartRead(request) => reply(uart::read(rig, setup, request).await),
        Request::ListSignals(request) => reply(signals::list(setup, request)),
        Request::SignalRead(request) => reply(signals::read(rig, setup, request).await),
        Request::ListRigs(_) | Request::GetRigConfig(_) => Err(Failure::new(
            ErrorType::UnknownTool,
            format!("{} is a tool of hilctl, not of rigd", request.spec().name),
            "it works on the user's own files, so call it through `hilctl mcp` or `hilctl call`",
        )),
    }
}

pub fn check_policy(setup: &Setup, permission: Permission, resource: &Name) -> Result<(), Failure> {
    let refuse = |summary, remedy| Err(Failure::new(ErrorType::PermissionDenied, summary, remedy));
    if !setup.file.permissions.allow(permission, resource) {
        return refuse(
            format!("the rig file does not allow {permission} on {resource}"),
            format!(
                "the bench's owner can add `{permission} = [\"{resource}\"]` under [permissions]"
            ),
        );
    }
    let listen_only = |bus: &Arc<crate::rig::Bus>| {
        bus.config.listen_only == Some(true) || bus.driver.link().listen_only
    };
    if permission.covers() == ResourceKind::Can
        && setup.buses.get(resource).is_some_and(listen_only)
    {
        return refuse(
            format!("{resource} is listen-only"),
            format!("the bench's owner can set `listen_only = false` under [can.{resource}]"),
        );
    }
    Ok(())
}

/// The entries of one driving call.
struct Audit<'a> {
    rig: &'a Rig,
    caller: &'a Caller,
    request: &'a Request,
    resource: &'a Name,
    unfinished: bool,
}

impl Audit<'_> {
    fn record(&self, outcome: Outcome) -> impl Future<Output = Seq> + use<> {
        let mut arguments = serde_json::to_value(self.request).unwrap_or_default();
        for value in arguments.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()) {
            if let Value::String(text) = value {
                *text = shortened(text, AUDITED_CHARACTERS);
            } else if value.to_string().len() > AUDITED_OBJECT_BYTES {
                *value = shortened(&value.to_string(), AUDITED_CHARACTERS).into();
            }
        }
        let (tool, caller, resource) =
            (self.request.spec().name, self.caller.as_str(), &**self.resource);
        match &outcome {
            Outcome::Allowed => {
                log::info!(tool, caller, resource; "{tool} on {resource} by {caller}")
            }
            Outcome::Refused { summary, .. } | Outcome::Failed { summary, .. } => {
                log::info!(tool, caller, resource; "{tool} by {caller}: {summary}");
            }
        }
        let (tool, caller, arguments) = (tool.to_owned(), caller.to_owned(), arguments.to_string());
        let action = Box::new(Action { tool, caller, arguments, outcome });
        self.rig.timeline.note(self.resource.clone(), Body::Action(action))
    }

    fn record_failure(
        &self,
        error_type: ErrorType,
        summary: &str,
    ) -> impl Future<Output = Seq> + use<> {
        self.record(Outcome::Failed {
            error_type: error_type.name().into(),
            summary: summary.into(),
        })
    }
}

impl Drop for Audit<'_> {
    fn drop(&mut self) {
        if self.unfinished {
            drop(self.record_failure(
                ErrorType::Cancelled,
                "the call was cancelled while it was driving",
            ));
        }
    }
}
