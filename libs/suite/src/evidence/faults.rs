//! When each injected fault began and ended, as the audit trail tells it.

use rigd_api::ops::faults::{Kind, faulted_message, kind_of};
use rigd_api::ops::{FaultClear, FaultInject, JobStop, Operation, SAFE_STATE};
use rigd_api::runs::FaultSpan;
use rigd_base::ErrorType;
use rigd_frames::{Action, Name, Outcome};
use rigd_judge::blame::JOB_ENDED;
use rigd_rigfile::RigFile;
use serde_json::{Map, Value};

/// A job whose time has run out may be recorded as ended this many seconds later.
const LATENESS: f64 = 0.5;

/// Adds to `faults` the one that `action` injects, or ends those that it ends.
pub fn note(faults: &mut Vec<FaultSpan>, rig: &RigFile, action: &Action, resource: &Name, t: f64) {
    let (tool, outcome) = (action.tool.as_str(), &action.outcome);
    if tool == FaultInject::SPEC.name {
        let Some(span) = injected(rig, &action.arguments, resource, t) else { return };
        match outcome {
            Outcome::Allowed => faults.push(span),
            // It was recorded as allowed before it failed. A cancelled call may have applied it.
            Outcome::Failed { error_type, .. } if error_type != ErrorType::Cancelled.name() => {
                if let Some(index) = faults.iter().rposition(|other| other.what == span.what) {
                    faults.remove(index);
                }
            }
            _ => {}
        }
        return;
    }
    let is_call = [FaultClear::SPEC.name, JobStop::SPEC.name, SAFE_STATE].contains(&tool);
    if !(tool == JOB_ENDED || is_call && *outcome == Outcome::Allowed) {
        return;
    }
    let arguments: Value = serde_json::from_str(&action.arguments).unwrap_or_default();
    let text = |key: &str| arguments[key].as_str();
    let until = |span: &FaultSpan| span.until.unwrap_or(f64::INFINITY);
    let end = |span: &mut FaultSpan| span.until = Some(until(span).min(t));
    if tool == JOB_ENDED {
        let what = text("name").unwrap_or_default().replacen(' ', " on ", 1);
        let alike =
            faults.iter_mut().filter(|span| span.what == what && until(span) > t - LATENESS);
        alike.min_by(|a, b| until(a).total_cmp(&until(b))).into_iter().for_each(end);
    } else if arguments["job"].is_null() && arguments["message"].is_null() {
        let place = match *resource == Name::rig() {
            true => text("channel").map(str::to_owned),
            false => Some(on_device(rig, resource, text("channel"))),
        };
        let is_meant = |span: &&mut FaultSpan| {
            let (fault, on) = span.what.split_once(" on ").unwrap_or_default();
            let is_there = |place| on == place || on.split('.').next() == Some(place);
            text("fault").is_none_or(|named| named == fault)
                && place.as_deref().is_none_or(is_there)
        };
        faults.iter_mut().filter(is_meant).for_each(end);
    }
}

/// What it is on is spelled as the rig spells it, so that the entry of its end can be matched.
fn injected(rig: &RigFile, arguments: &str, resource: &Name, t: f64) -> Option<FaultSpan> {
    let mut arguments: Map<String, Value> = serde_json::from_str(arguments).ok()?;
    // A simulation adds this.
    arguments.remove("job");
    let request: FaultInject = serde_json::from_value(arguments.into()).ok()?;
    let timed = request.duration.or(Some(FaultInject::DEFAULT_DURATION));
    let (on, duration) = match kind_of(rig, &request.fault, request.adapter.as_ref()) {
        Ok(Kind::Message(_)) => (on_message(rig, &request), timed),
        Ok(Kind::Channel(_)) => (None, timed),
        _ => (Some(on_device(rig, resource, request.channel.as_deref())), request.duration),
    };
    let what = format!("{} on {}", request.fault, on.unwrap_or_else(|| resource.to_string()));
    Some(FaultSpan { t, until: duration.map(|duration| t + duration.0.as_secs_f64()), what })
}

fn on_message(rig: &RigFile, request: &FaultInject) -> Option<String> {
    let found = faulted_message(rig, request).ok()?;
    match &request.signal {
        Some(signal) => Some(found.signal(signal).ok()?.to_string()),
        None => Some(found.message.name.clone()),
    }
}

/// A call may name a device's channel in full, or as the device does.
fn on_device(rig: &RigFile, device: &Name, channel: Option<&str>) -> String {
    match channel {
        None => device.to_string(),
        Some(name) if rig.channels.get(name).is_some_and(|it| it.device == *device) => name.into(),
        Some(part) => format!("{device}.{part}"),
    }
}
