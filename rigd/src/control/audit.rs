//! The audit trail: entries on the timeline that say who drove what, and who was refused.

use rigd_api::ops::Request;
use rigd_base::text::shortened;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Action, Body, Name, Outcome, Seq};
use serde::Serialize;
use serde_json::Value;

use crate::timeline::Notes;

/// The audit trail keeps this much of each argument. What was driven is on the timeline in full.
const AUDITED_CHARACTERS: usize = 256;
/// An argument that is no text is kept whole up to this size, and else as the start of its JSON.
const AUDITED_OBJECT_BYTES: usize = 4096;
/// The caller of what no client asked for.
const DAEMON: &str = "rigd";

fn record(
    notes: &Notes,
    resource: &Name,
    (tool, caller): (&str, &str),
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
    let (tool, caller, arguments) = (tool.to_owned(), caller.to_owned(), arguments.to_string());
    notes.note(resource.clone(), Body::Action(Action { tool, caller, arguments, outcome }.into()))
}

fn failed(failure: &Failure) -> Outcome {
    let (error_type, summary) = (failure.error_type.name().into(), failure.summary.clone());
    Outcome::Failed { error_type, summary }
}

/// Records what rigd does of its own accord. The future gives its position, and need not be awaited.
pub fn own_action<T: Serialize>(
    notes: &Notes,
    resource: &Name,
    action: &str,
    arguments: &T,
    failure: Option<&Failure>,
) -> impl Future<Output = Seq> + use<T> {
    let arguments = serde_json::to_value(arguments).unwrap_or_default();
    record(notes, resource, (action, DAEMON), arguments, failure.map_or(Outcome::Allowed, failed))
}

/// The entries of one call. If it is dropped between its two ends, the call was cancelled.
pub struct Audit<'a> {
    notes: &'a Notes,
    caller: &'a str,
    request: &'a Request,
    resource: &'a Name,
    unfinished: bool,
}

impl<'a> Audit<'a> {
    pub const fn new(
        notes: &'a Notes,
        caller: &'a str,
        request: &'a Request,
        resource: &'a Name,
    ) -> Self {
        Self { notes, caller, request, resource, unfinished: false }
    }

    pub async fn refuse(&self, refusal: Failure) -> Failure {
        let (error_type, summary) = (refusal.error_type.name().into(), refusal.summary.clone());
        self.record(Outcome::Refused { error_type, summary }).await;
        refusal
    }

    /// The entry is made at once. The future gives its position.
    pub fn allow(&mut self) -> impl Future<Output = Seq> + use<> {
        self.unfinished = true;
        self.record(Outcome::Allowed)
    }

    pub async fn finish<T>(mut self, outcome: Result<T, Failure>) -> Result<T, Failure> {
        self.unfinished = false;
        if let Err(failure) = &outcome {
            self.record(failed(failure)).await;
        }
        outcome
    }

    fn record(&self, outcome: Outcome) -> impl Future<Output = Seq> + use<> {
        let arguments = serde_json::to_value(self.request).unwrap_or_default();
        record(
            self.notes,
            self.resource,
            (self.request.spec().name, self.caller),
            arguments,
            outcome,
        )
    }
}

impl Drop for Audit<'_> {
    fn drop(&mut self) {
        if self.unfinished {
            let error_type = ErrorType::Cancelled.name().into();
            let summary = "the call was cancelled while it was driving".into();
            drop(self.record(Outcome::Failed { error_type, summary }));
        }
    }
}
