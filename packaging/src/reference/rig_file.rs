//! The page of the rig file, from its JSON Schema.

use rigd_api::ops::TOOLS;
use serde_json::Value;

use super::keys::{self, Key};
use super::markdown::{fill, list, tool_link};

const TEMPLATE: &str = include_str!("rig-file.md");

pub fn page(schema: &Value) -> String {
    let mut keys = keys::all(schema, schema);
    keys.iter_mut().for_each(add_granted_tools);
    fill(TEMPLATE, &|placeholder| keys::section(TEMPLATE, placeholder, &keys))
}

/// The table of operations says which tools a permission grants, so the page cannot miss one.
fn add_granted_tools(key: &mut Key) {
    let Some(name) = key.path.strip_prefix("permissions.") else { return };
    let granted = TOOLS
        .iter()
        .filter(|tool| tool.spec.permission.is_some_and(|needed| needed.to_string() == name));
    let links = list(granted.map(|tool| tool_link(tool.spec.name)));
    if !links.is_empty() {
        key.description += &format!(" Tools: {links}.");
    }
}
