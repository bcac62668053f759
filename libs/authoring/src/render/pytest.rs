//! A suite as a module for pytest, with the plugin's `rig` fixture.

use serde_json::Value;

use super::{UNFINISHED, joined, quoted};
use crate::suite::{Step, Suite, Test};

pub fn text(suite: &Suite) -> String {
    let mut parts = vec![docstring(&suite.description)];
    if suite.tests.iter().any(|test| test.review.is_some() || !test.asserts()) {
        parts.push("import pytest".to_owned());
    }
    parts.extend(suite.tests.iter().map(|case| format!("\n{}", test(case))));
    parts.join("\n\n") + "\n"
}

fn test(test: &Test) -> String {
    let skip =
        |review| format!("@pytest.mark.skip(reason={})", quoted(&format!("review: {review}")));
    let mut lines = Vec::from_iter(test.review.as_ref().map(skip));
    lines.push(format!("def test_{}(rig):", test.id));

    lines.push(format!("    {}", docstring(&test.documentation())));
    lines.extend(test.in_sequence().iter().map(|call| format!("    {}", step(call))));
    if !test.asserts() {
        lines.push(format!("    pytest.fail({})", quoted(UNFINISHED)));
    }
    lines.join("\n")
}

fn docstring(text: &str) -> String {
    format!("\"\"{}\"\"", quoted(text))
}

fn step(step: &Step) -> String {
    match step {
        Step::Sleep(time) => format!("rig.sleep({})", time.as_secs_f64()),
        Step::Call { tool, arguments } => {
            let arguments =
                arguments.iter().map(|(name, argument)| format!("{name}={}", value(argument)));
            format!("rig.{tool}({})", joined(arguments))
        }
    }
}

fn value(json: &Value) -> String {
    match json {
        Value::Null => "None".to_owned(),
        Value::Bool(true) => "True".to_owned(),
        Value::Bool(false) => "False".to_owned(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => quoted(text),
        Value::Array(items) => format!("[{}]", joined(items.iter().map(value))),
        Value::Object(entries) => {
            let entries =
                entries.iter().map(|(key, entry)| format!("{}: {}", quoted(key), value(entry)));
            format!("{{{}}}", joined(entries))
        }
    }
}
