//! Reading nodes by the schema of their type. Serde would stop at the first mistake, with no line.

use rigd_base::text::shortened;
use serde_json::{Map, Value};

use crate::manifest::Problems;
use crate::manifest::node::{Kind, Node, allows};
use crate::manifest::table::{check_keys, check_required};

/// The schema without the `null` of what is optional.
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
    let expected = if schema.get("type").is_none() {
        return node.to_json(&Value::Null);
    } else if allows(schema, "object") {
        if matches!(node.kind, Kind::Map(_)) {
            return table(node, schema, what, problems);
        }
        "keys with values".to_owned()
    } else if allows(schema, "array") {
        if let Kind::List(items) = &node.kind {
            let what = format!("an entry of {what}");
            let read_item = |item| read(item, &schema["items"], &what, problems);
            return items.iter().map(read_item).collect();
        }
        "a list".to_owned()
    } else {
        match scalar(node, schema) {
            Ok(value) => return value,
            Err(expected) => expected,
        }
    };
    let typed = node.text().map(|text| format!(", not `{}`", shortened(text, 40)));
    problems.add(&node.place, format!("{what} takes {expected}{}", typed.unwrap_or_default()));
    Value::Null
}

/// The error says what was expected.
fn scalar(node: &Node, schema: &Value) -> Result<Value, String> {
    let words = schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let words = Vec::from_iter(words);
    if !words.is_empty() {
        let word = node.text().map(str::to_lowercase).filter(|word| words.contains(&&**word));
        return word.map(Value::from).ok_or_else(|| format!("one of {}", words.join(", ")));
    }
    if allows(schema, "string") {
        return node.text().map(Value::from).ok_or_else(|| "text".to_owned());
    }
    let kind = Kind::Plain(node.text().unwrap_or_default().trim().to_owned());
    let number = Node { place: node.place.clone(), kind }.to_json(&Value::Null);
    let (fits, expected) = if allows(schema, "number") {
        (number.is_number(), "a number, with no unit")
    } else {
        (number.as_u64().is_some_and(|whole| whole <= u32::MAX.into()), "a whole number")
    };
    if fits { Ok(number) } else { Err(expected.to_owned()) }
}

fn table(node: &Node, schema: &Value, what: &str, problems: &mut Problems) -> Value {
    let known = schema["properties"].as_object();
    if let Some(known) = known {
        let mut valid = Vec::from_iter(known.keys().map(String::as_str));
        valid.extend(known.contains_key("unit").then_some("units"));
        check_keys(node, what, &valid, problems);
        let required =
            schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        check_required(node, what, &valid, required, problems);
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
