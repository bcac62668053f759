//! Writes the types of every tool's arguments and result, against which the page's scripts are checked.

use rigd_api::ops::{TOOLS, Tool};
use serde_json::Value;

use crate::python::items;

const HEADER: &str = "\
// Generated from the table of operations. To update it: cargo run -p rigd-manuals -- --update .
";

pub fn source() -> String {
    let row = |tool: &Tool| {
        let arguments = type_of(&(tool.request_schema)().into(), false);
        let result = type_of(&tool.response_schema().into(), true);
        format!(
            "  {}: {{\n    arguments: {arguments};\n    result: {result};\n  }};\n",
            tool.spec.name
        )
    };
    format!("{HEADER}export interface Tools {{\n{}}}\n", String::from_iter(TOOLS.iter().map(row)))
}

fn type_of(schema: &Value, is_result: bool) -> String {
    let variants = items(schema.get("anyOf")).chain(items(schema.get("oneOf")));
    let mut choices = Vec::from_iter(variants.map(|variant| type_of(variant, is_result)));
    choices.extend(items(schema.get("enum")).chain(schema.get("const")).map(Value::to_string));
    if choices.is_empty() {
        let kinds = items(schema.get("type")).chain(schema.get("type")).filter_map(Value::as_str);
        choices.extend(kinds.map(|kind| match kind {
            "object" => object(schema, is_result),
            "array" => format!("Array<{}>", type_of(&schema["items"], is_result)),
            "integer" => "number".to_owned(),
            other => other.to_owned(),
        }));
    }
    // Ids and addresses may be given as numbers, and are always returned as text.
    if is_result && choices.starts_with(&["string".into(), "number".into()]) {
        choices.remove(1);
    }
    choices.dedup();
    match choices.len() {
        0 => "unknown".to_owned(),
        // The long lists, such as the error types, grow with each version.
        20.. => "string".to_owned(),
        _ => choices.join(" | "),
    }
}

fn object(schema: &Value, is_result: bool) -> String {
    let Some(fields) = schema["properties"].as_object() else {
        return format!("Record<string, {}>", type_of(&schema["additionalProperties"], is_result));
    };
    let field = |(name, field): (&String, &Value)| {
        // A field that a result leaves out while it is empty has no default in its schema.
        let is_written = field.get("default").is_some() || type_of(field, true).ends_with("null");
        let is_required = items(schema.get("required")).any(|required| required == name);
        let is_there = is_required || is_result && is_written;
        format!("{name}{}: {}; ", if is_there { "" } else { "?" }, type_of(field, is_result))
    };
    format!("{{ {}}}", String::from_iter(fields.iter().map(field)))
}
