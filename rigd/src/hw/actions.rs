//! Putting an action on the timeline and in the log, as an entry of the audit trail.

use rigd_base::Failure;
use rigd_base::text::shortened;
use rigd_frames::{Action, Body, Name, Outcome, Seq};
use rigd_timeline::Notes;
use serde_json::Value;

/// The audit trail keeps this much of each argument. What was driven is on the timeline in full.
const AUDITED_CHARACTERS: usize = 256;
/// An argument that is no text is kept whole up to this size, and else as the start of its JSON.
const AUDITED_OBJECT_BYTES: usize = 4096;
/// The caller of what no client asked for.
pub const DAEMON: &str = "rigd";

/// The entry is made at once. The future gives its position, and need not be awaited.
pub fn record(
    notes: &Notes,
    resource: &Name,
    tool: &str,
    caller: &str,
    mut arguments: Value,
    outcome: Outcome,
) -> impl Future<Output = Seq> + use<> {
    for value in arguments.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()) {
        if let Value::String(text) = value {
            *text = shortened(text, AUDITED_CHARACTERS);
        } else if value.to_string().len() > AUDITED_OBJECT_BYTES {
            *value = shortened(&value.to_string(), AUDITED_CHARACTERS).into();
        }
    }
    match &outcome {
        Outcome::Allowed => {
            log::info!(tool, caller, resource = &**resource; "{tool} on {resource} by {caller}")
        }
        Outcome::Refused { summary, .. } | Outcome::Failed { summary, .. } => {
            log::info!(tool, caller, resource = &**resource; "{tool} by {caller}: {summary}");
        }
    }
    let action = Action {
        tool: tool.to_owned(),
        caller: caller.to_owned(),
        arguments: arguments.to_string(),
        outcome,
    };
    notes.note(resource.clone(), Body::Action(action.into()))
}

/// As [`record`], for what rigd does of its own accord.
pub fn record_own(
    notes: &Notes,
    resource: &Name,
    action: &str,
    arguments: Value,
    failure: Option<&Failure>,
) -> impl Future<Output = Seq> + use<> {
    record(notes, resource, action, DAEMON, arguments, failure.map_or(Outcome::Allowed, failed))
}

pub fn failed(failure: &Failure) -> Outcome {
    Outcome::Failed {
        error_type: failure.error_type.name().into(),
        summary: failure.summary.clone(),
    }
}
