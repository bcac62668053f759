//! Reading nodes by the schema of their type. Serde would stop at the first mistake, with no line.

use rigd_base::suggest;
use rigd_base::text::shortened;
use serde_json::{Map, Value};

use crate::manifest::Problems;
use crate::manifest::node::{Kind, Node, allows};
use crate::manifest::table::check_keys;

/// Without the `null` of what is optional.
fn proper(schema: &Value) -> &Value {
    schema["anyOf"].get(0).unwrap_or(schema)
}

/// `schema`, with `units` allowed wherever `unit` is.
pub fn with_both_vocabularies(schema: &Value) -> Value {
    match schema {
        Value::Array(items) => items.iter().map(with_both_vocabularies).collect(),
        Value::Object(fields) => {
            let field = |(key, value): (&String, _)| (key.clone(), with_both_vocabularies(value));
            let mut fields = Map::from_iter(fields.iter().map(field));
            if let Some(unit) = fields.get("unit").cloned() {
                fields.insert("units".to_owned(), unit);
            }
            fields.into()
        }
        other => other.clone(),
    }
}

/// What is wrong is noted, and is null in the result. `what` names the node in a message.
pub fn read(node: &Node, schema: &Value, what: &str, problems: &mut Problems) -> Value {
    let schema = proper(schema);
    let words = schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let words = Vec::from_iter(words);
    let expected = match (&node.kind, node.text()) {
        _ if schema.get("type").is_none() => return node.to_json(&Value::Null),
        (Kind::Map(_), _) if allows(schema, "object") => {
            return table(node, schema, what, problems);
        }
        _ if allows(schema, "object") => "keys with values".to_owned(),
        (Kind::List(items), _) if allows(schema, "array") => {
            let what = format!("an entry of {what}");
            return items.iter().map(|it| read(it, &schema["items"], &what, problems)).collect();
        }
        _ if allows(schema, "array") => "a list".to_owned(),
        (_, Some(text)) if words.contains(&&*text.to_lowercase()) => {
            return text.to_lowercase().into();
        }
        _ if !words.is_empty() => format!("one of {}", words.join(", ")),
        (_, Some(text)) if allows(schema, "string") => return text.into(),
        _ if allows(schema, "string") => "text".to_owned(),
        (_, text) => {
            let kind = Kind::Plain(text.unwrap_or_default().trim().to_owned());
            let number = Node { place: node.place.clone(), kind }.to_json(&Value::Null);
            match allows(schema, "number") {
                true if number.is_number() => return number,
                true => "a number, with no unit".to_owned(),
                false if number.as_u64().is_some_and(|it| it <= u32::MAX.into()) => return number,
                false => "a whole number".to_owned(),
            }
        }
    };
    let typed = node.text().map(|text| format!(", not `{}`", shortened(text, 40)));
    problems.add(&node.place, format!("{what} takes {expected}{}", typed.unwrap_or_default()));
    Value::Null
}

fn table(node: &Node, schema: &Value, what: &str, problems: &mut Problems) -> Value {
    let known = schema["properties"].as_object();
    if let Some(known) = known {
        let mut valid = Vec::from_iter(known.keys().map(String::as_str));
        valid.extend(known.contains_key("unit").then_some("units"));
        check_keys(node.entries(), what, &valid, problems);
        let unknown = node.entries().iter().filter(|it| !valid.contains(&&*it.key));
        let guesses = unknown.filter_map(|it| suggest::nearest(&it.key, valid.clone()));
        let guesses = Vec::from_iter(guesses);
        for key in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
            if node.get(key).is_none() && !guesses.contains(&key) {
                problems.add(&node.place, format!("{what} needs `{key}`"));
            }
        }
    }
    let mut fields = Map::new();
    for entry in node.entries() {
        let key = if known.is_some() && entry.key == "units" { "unit" } else { &entry.key };
        let schema = match known {
            Some(known) => known.get(key).filter(|_| !entry.value.is_null()),
            None => Some(&schema["additionalProperties"]),
        };
        let Some(schema) = schema else { continue };
        let value =
            read(&entry.value, schema, &format!("`{}`", shortened(&entry.key, 64)), problems);
        if fields.insert(key.to_owned(), value).is_some() {
            problems.add(&entry.place, "`unit` and `units` are one key: give it once");
        }
    }
    fields.into()
}
