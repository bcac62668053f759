//! What the reply to a step means for its test.

use rigd_api::ops::{Expect, Json, Measure, Operation, Request};
use rigd_api::runs::{Phase, Status, StepResult};
use rigd_base::text::shortened;
use rigd_base::{ErrorType, Reply};
use serde::Deserialize;
use serde_json::Value;

use crate::plan::Action;

const SUMMARY_CHARACTERS: usize = 1000;
/// The limit on the arguments of a step, and on the result that `on_failure` saves.
const KEPT_JSON_BYTES: usize = 16 << 10;

fn bounded(value: Value) -> Value {
    let text = value.to_string();
    if text.len() <= KEPT_JSON_BYTES { value } else { shortened(&text, KEPT_JSON_BYTES / 4).into() }
}

/// `t` and `duration` are in seconds.
pub fn step_result(
    phase: Phase,
    request: &Request,
    reply: &Reply,
    t: f64,
    duration: f64,
) -> StepResult {
    let mut arguments = match request {
        // The measurement has the limit that the product gave.
        Request::Measure(measure) => Measure { product: None, ..measure.clone() }.to_arguments(),
        Request::ExpectCondition(call) => {
            let mut arguments = call.expect.to_arguments();
            arguments["condition"] = call.condition.clone().into();
            arguments
        }
        _ => request.to_arguments(),
    };
    if let Value::Object(fields) = &mut arguments {
        fields.retain(|_, value| !value.is_null());
    }
    let is_measurement = matches!(request, Request::Measure(_));
    let is_expectation = matches!(request, Request::Expect(_) | Request::ExpectCondition(_));
    let tool = if is_expectation { Expect::SPEC.name } else { request.spec().name };
    let is_read = is_measurement || is_expectation || phase == Phase::OnFailure || !reply.is_ok();
    let fields = if is_read { reply.clone().into_json() } else { Value::Null };
    StepResult {
        phase,
        tool: tool.to_owned(),
        arguments: bounded(arguments),
        place: None,
        t,
        duration,
        ok: reply.is_ok(),
        summary: shortened(reply.summary(), SUMMARY_CHARACTERS),
        error_type: ErrorType::deserialize(&fields["error_type"]).ok().filter(|_| !reply.is_ok()),
        judgement: is_expectation.then(|| Box::deserialize(&fields).ok()).flatten(),
        measurement: is_measurement.then(|| Box::deserialize(&fields).ok()).flatten(),
        result: (phase == Phase::OnFailure && !is_expectation && !is_measurement)
            .then(|| bounded(fields)),
    }
}

/// The status of a test in whose `steps` this step has failed.
pub fn status_after(request: &Request, step: &StepResult) -> Status {
    use ErrorType::*;
    match step.error_type {
        Some(
            ExpectationFailed | OutOfLimits | AuditFindings | ThresholdExceeded | NothingMeasured,
        ) => Status::Fail,
        Some(NegativeResponse | IsotpFailed | J1939Aborted) => Status::Fail,
        Some(Timeout) if request.judges() || asks_the_device(request) => Status::Fail,
        Some(PermissionDenied | NotSupported) => Status::Blocked,
        _ => Status::Error,
    }
}

/// Whether the call waits for the device to answer, even if it expects nothing of the answer.
const fn asks_the_device(request: &Request) -> bool {
    matches!(request, Request::UdsRequest(_) | Request::J1939Request(_) | Request::J1939Send(_))
}

/// The status of a test whose time ran out in this step. The device is blamed only if it was being
/// waited for, and not if it was right for as long as it was watched.
pub(super) fn status_at_timeout(action: &Action) -> Status {
    let Action::Call(request) = action else {
        return if matches!(action, Action::Sleep(_)) { Status::Error } else { Status::Fail };
    };
    let request: &Request = request;
    let is_awaited = match request {
        Request::Expect(Expect { holds, never, silence, cycle_time, jitter, .. }) => {
            holds.or(*silence).or(*jitter).is_none() && never.or(*cycle_time).is_none()
        }
        Request::BusAudit(_) | Request::CanLoad(_) | Request::Measure(_) => false,
        _ => request.judges() || asks_the_device(request),
    };
    if is_awaited { Status::Fail } else { Status::Error }
}
