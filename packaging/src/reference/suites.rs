//! The page of suite files, from their JSON Schema.

use rigd_api::ops::TOOLS;
use serde_json::Value;

use super::keys::{self, Key, key_table};
use super::markdown::{code, fill, list, tool_link};

const TEMPLATE: &str = include_str!("suites.md");

pub fn page(schema: &Value) -> String {
    let definitions = &schema["$defs"];
    let manifest = keys::all(schema, schema);
    let faults = keys::all(schema, &definitions["fault"]);
    let steps = keys::all(schema, &definitions["step"]["anyOf"][0]);
    let (of_tools, others): (Vec<_>, Vec<_>) = steps.iter().partition(|key| is_of_tool(key));
    let tools = || of_tools.iter().filter(|key| !key.path.contains(['.', '[']));
    fill(TEMPLATE, &|placeholder| match placeholder {
        "tools" => Some(list(tools().map(|key| tool_link(&key.path)))),
        "steps" => Some(key_table(others.iter().copied(), "")),
        "faults" => Some(key_table(&faults, "")),
        "generators" => Some(list(rigd_measure::sweep::GENERATORS.iter().map(code))),
        _ => keys::section(TEMPLATE, placeholder, &manifest),
    })
}

/// Whether the key is a tool or one of its arguments, which the page of tools describes.
fn is_of_tool(key: &Key) -> bool {
    TOOLS.iter().any(|tool| key.path.split('.').next() == Some(tool.spec.name))
}
