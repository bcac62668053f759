//! A plain manifest as a [`Suite`], so that it can be written for pytest or Robot.

use std::collections::BTreeMap;

use rigd_api::ops::Tool;
use rigd_base::values::Span;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::suite::{Step, Suite, Test};

/// What those frameworks undo by themselves after each test.
const UNDONE: [&str; 5] = ["job_stop", "fault_clear", "channel_set", "signal_set", "sleep"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    suite: Map<String, Value>,
    tests: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Entry {
    id: String,
    name: String,
    description: String,
    tags: Vec<String>,
    timeout: Option<Span>,
    enabled: Option<bool>,
    skip_reason: String,
    setup: Vec<Value>,
    faults: Vec<BTreeMap<String, Map<String, Value>>>,
    steps: Vec<Value>,
    teardown: Vec<Value>,
}

fn step(written: &Value) -> Result<Step, String> {
    let only = written.as_object().filter(|map| map.len() == 1).and_then(|map| map.iter().next());
    let only = only.map(|(name, arguments)| (name.as_str(), arguments));
    let (name, arguments) = (only.or(written.as_str().map(|name| (name, &Value::Null))))
        .ok_or_else(|| format!("{written} is not one step"))?;
    if name == "sleep" {
        let time = Span::deserialize(arguments).map_err(|error| error.to_string())?;
        return Ok(Step::Sleep(time.0));
    }
    let tool = Tool::named(name).map_err(|_| format!("`{name}` is not a tool"))?.spec.name;
    match arguments {
        Value::Null => Ok(Step::call(tool, json!({}))),
        Value::Object(_) => Ok(Step::call(tool, arguments.clone())),
        _ if matches!(tool, "sim_start" | "job_stop") => {
            Ok(Step::call(tool, json!({"message": arguments})))
        }
        _ => Err(format!("`{tool}` must have its arguments by name")),
    }
}

fn test(entry: Entry) -> Result<Test, String> {
    let Entry { id, name, description, tags, timeout, enabled, skip_reason, .. } = entry;
    let steps = |written: &[Value]| written.iter().map(step).collect::<Result<Vec<_>, _>>();
    let teardown = steps(&entry.teardown)?;
    if teardown.iter().any(|step| matches!(step, Step::Call { tool, .. } if !UNDONE.contains(tool)))
    {
        return Err(format!("the teardown of `{id}` does more than to set the rig back"));
    }
    let fault = |(kind, mut arguments): (String, Map<String, Value>)| {
        arguments.entry("fault").or_insert(kind.into());
        Step::fault(arguments.into())
    };
    let reason = skip_reason.trim_start_matches("review:").trim().to_owned();
    Ok(Test {
        timeout: timeout.map(|span| span.0),
        review: (enabled == Some(false)).then_some(reason),
        setup: steps(&entry.setup)?,
        faults: entry.faults.into_iter().flatten().map(fault).collect(),
        steps: steps(&entry.steps)?,
        id,
        name,
        description,
        tags,
        teardown,
    })
}

/// `text` has passed the check of a manifest. The error says what only a manifest can express.
pub fn suite(name: &str, text: &str) -> Result<Suite, String> {
    let options = serde_saphyr::options! { strict_booleans: true };
    let tree: Value =
        serde_saphyr::from_str_with_options(text, options).map_err(|error| error.to_string())?;
    let manifest = Manifest::deserialize(tree).map_err(|error| error.to_string())?;
    let description = manifest.suite.get("description").and_then(Value::as_str);
    let description = description.unwrap_or_default().to_owned();
    let mut suite = Suite { name: name.to_owned(), description, ..Suite::default() };
    for entry in manifest.tests {
        suite.add(test(entry)?);
    }
    Ok(suite)
}
