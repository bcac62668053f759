//! Putting an entry into JSON, which may have comments and trailing commas.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};

use super::{CALL_TIMEOUT_SECONDS, Entry, Field};

const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// Gives the new text, or what is wrong with the old.
pub fn merged(text: &str, entry: &Entry) -> Result<String, String> {
    let root = CstRootNode::parse(text, &JSONC).map_err(|error| error.to_string())?;
    let top = root.object_value_or_create().ok_or("it does not hold a JSON object")?;
    let mut servers = child(&top, entry.section)?;
    // OpenCode 2 reads both shapes, and its own has one more level.
    if entry.section == "mcp"
        && let Some(nested) = servers.object_value("servers")
        && field(&nested, "type").is_none()
    {
        servers = nested;
    }
    let is_new = servers.get(&entry.name).is_none();
    let server = child(&servers, &entry.name)?;
    if !is_new {
        entry.may_replace(|key| field(&server, key))?;
    }
    for (key, value) in &entry.fields {
        said_once(&server, key)?;
        let input = match value.clone() {
            Field::Text(text) => CstInputValue::from(text),
            Field::List(list) => CstInputValue::from(list),
        };
        match server.get(key) {
            Some(_) if field(&server, key).as_ref() == Some(value) => {}
            Some(property) => property.set_value(input),
            None => drop(server.append(key, input)),
        }
    }
    if let Some(key) = entry.timeout_key.filter(|key| server.get(key).is_none()) {
        server.append(key, CstInputValue::Number(CALL_TIMEOUT_SECONDS.to_string()));
    }
    Ok(root.to_string())
}

fn child(parent: &CstObject, key: &str) -> Result<CstObject, String> {
    said_once(parent, key)?;
    parent.object_value_or_create(key).ok_or_else(|| format!("`{key}` is not an object"))
}

/// We would edit the first, and the client would read the last.
fn said_once(object: &CstObject, key: &str) -> Result<(), String> {
    let keys = object.properties().into_iter().filter_map(|property| property.decoded_name());
    match keys.filter(|other| other == key).count() {
        0 | 1 => Ok(()),
        _ => Err(format!("`{key}` is there twice")),
    }
}

fn field(object: &CstObject, key: &str) -> Option<Field> {
    let text = |node: &CstNode| node.as_string_lit()?.decoded_value().ok();
    let value = object.get(key)?.value()?;
    match value.as_array() {
        Some(list) => list.elements().iter().map(text).collect::<Option<_>>().map(Field::List),
        None => text(&value).map(Field::Text),
    }
}
