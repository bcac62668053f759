//! When each injected fault began and ended, as the audit trail tells it.

use rigd_api::ops::{FaultClear, FaultInject, Operation, SAFE_STATE};
use rigd_api::runs::FaultSpan;
use rigd_base::values::Span;
use rigd_frames::{Action, Name, Outcome};
use rigd_rigfile::RigFile;
use serde_json::Value;

/// Adds to `faults` the one that `action` injects, or ends those that it clears.
pub fn note(faults: &mut Vec<FaultSpan>, rig: &RigFile, action: &Action, resource: &Name, t: f64) {
    let tools = [FaultInject::SPEC.name, FaultClear::SPEC.name, SAFE_STATE];
    if action.outcome != Outcome::Allowed || !tools.contains(&action.tool.as_str()) {
        return;
    }
    let arguments: Value = serde_json::from_str(&action.arguments).unwrap_or_default();
    let text = |key: &str| arguments[key].as_str();
    if action.tool == FaultInject::SPEC.name {
        let on = text("signal").or(text("message")).or(text("channel")).unwrap_or(resource);
        let duration = match &arguments["duration"] {
            Value::String(text) => text.parse::<Span>().ok(),
            Value::Number(seconds) => seconds.to_string().parse().ok(),
            _ => {
                Some(FaultInject::DEFAULT_DURATION).filter(|_| !rig.adapter.contains_key(resource))
            }
        };
        let what = format!("{} on {on}", text("fault").unwrap_or("a fault"));
        let until = duration.map(|duration| t + duration.0.as_secs_f64());
        faults.push(FaultSpan { t, until, what });
    } else if arguments["job"].is_null() {
        let is_meant = |span: &&mut FaultSpan| {
            text("fault").is_none_or(|fault| span.what.split(' ').next() == Some(fault))
        };
        for span in faults.iter_mut().filter(is_meant) {
            span.until = Some(span.until.map_or(t, |until| until.min(t)));
        }
    }
}
