//! YAML as it was written: each value keeps its place, and each scalar its spelling.

use serde_json::{Map, Number, Value};

use crate::plan::Place;

/// Text of this length weighs as much as a node.
const BYTES_PER_NODE: usize = 64;

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub place: Place,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Null,
    /// This has no quotes, so it may be a number or a boolean.
    Plain(String),
    Quoted(String),
    List(Vec<Node>),
    Map(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub key: String,
    /// Where the key is written.
    pub place: Place,
    pub value: Node,
}

impl Entry {
    /// Its key counts as written where its value is.
    pub fn new(key: &str, value: Node) -> Self {
        Self { key: key.to_owned(), place: value.place.clone(), value }
    }
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Plain(text) | Kind::Quoted(text) => Some(text),
            _ => None,
        }
    }

    pub const fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null)
    }

    pub fn entries(&self) -> &[Entry] {
        match &self.kind {
            Kind::Map(entries) => entries,
            _ => &[],
        }
    }

    /// A key with no value counts as left out.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let entry = self.entries().iter().find(|entry| entry.key == key);
        entry.map(|entry| &entry.value).filter(|value| !value.is_null())
    }

    /// The entries of the map under `key`, if there is one.
    pub fn entries_under(&self, key: &str) -> &[Entry] {
        self.get(key).map_or(&[], Self::entries)
    }

    /// A map of one key.
    pub fn under(self, key: &str) -> Self {
        Self { place: self.place.clone(), kind: Kind::Map(vec![Entry::new(key, self)]) }
    }

    /// A scalar alone stands for the value of the key `shorthand`, if there is such a key.
    pub fn spelt_out(&self, shorthand: Option<&str>) -> Self {
        match shorthand.filter(|_| self.text().is_some()) {
            Some(key) => self.clone().under(key),
            None => self.clone(),
        }
    }

    /// What a copy of it costs, and how many levels it has.
    pub fn size(&self) -> (usize, usize) {
        let nest = |(weight, depth): (usize, usize), (more, levels): (usize, usize)| {
            (weight + more, depth.max(levels + 1))
        };
        match &self.kind {
            Kind::Null => (1, 1),
            Kind::Plain(text) | Kind::Quoted(text) => (weight_of(text), 1),
            Kind::List(items) => items.iter().map(Self::size).fold((1, 1), nest),
            Kind::Map(entries) => {
                let keys: usize = entries.iter().map(|entry| weight_of(&entry.key)).sum();
                entries.iter().map(|entry| entry.value.size()).fold((1 + keys, 1), nest)
            }
        }
    }

    pub fn of_json(value: &Value, place: &Place) -> Self {
        let entry = |(key, value): (&String, &Value)| Entry::new(key, Self::of_json(value, place));
        let kind = match value {
            Value::Null => Kind::Null,
            Value::Bool(_) | Value::Number(_) => Kind::Plain(value.to_string()),
            Value::String(text) => Kind::Quoted(text.clone()),
            Value::Array(items) => {
                Kind::List(items.iter().map(|item| Self::of_json(item, place)).collect())
            }
            // Agents fill the arguments that they do not use with null. A step may be null itself.
            Value::Object(fields) => {
                let given =
                    fields.iter().filter(|(_, value)| !value.is_null() || fields.len() == 1);
                Kind::Map(given.map(entry).collect())
            }
        };
        Self { place: place.clone(), kind }
    }

    /// `schema` says what a plain scalar is meant to be: `0102` is bytes for `data`, and `on` is a
    /// label for a signal and true for a flag.
    pub fn to_json(&self, schema: &Value) -> Value {
        match &self.kind {
            Kind::Null => Value::Null,
            Kind::Quoted(text) => text.as_str().into(),
            Kind::Plain(text) => plain_value(text, schema),
            Kind::List(items) => {
                let schema = part(schema, &|form| form.get("items"));
                items.iter().map(|item| item.to_json(schema)).collect()
            }
            Kind::Map(entries) => {
                let field = |Entry { key, value, .. }: &Entry| {
                    let schema = part(schema, &|form| form.get("properties")?.get(key));
                    (key.clone(), value.to_json(schema))
                };
                Value::Object(entries.iter().map(field).collect())
            }
        }
    }

    /// The value as PyYAML reads it, to which `yes` and `off` are booleans.
    pub fn to_python(&self) -> Value {
        match &self.kind {
            Kind::Plain(text) => flag(text).map_or_else(|| self.to_json(&Value::Null), Value::Bool),
            Kind::List(items) => items.iter().map(Self::to_python).collect(),
            Kind::Map(entries) => {
                let field = |entry: &Entry| (entry.key.clone(), entry.value.to_python());
                Value::Object(Map::from_iter(entries.iter().map(field)))
            }
            Kind::Null | Kind::Quoted(_) => self.to_json(&Value::Null),
        }
    }
}

pub(crate) const fn weight_of(text: &str) -> usize {
    1 + text.len() / BYTES_PER_NODE
}

pub(crate) fn flag(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

fn alternatives(schema: &Value) -> impl Iterator<Item = &Value> {
    ["anyOf", "oneOf"].into_iter().filter_map(|key| schema.get(key)?.as_array()).flatten()
}

/// What `pick` finds in `schema` or in one of its alternatives; else null, which says nothing.
fn part<'a>(schema: &'a Value, pick: &dyn Fn(&'a Value) -> Option<&'a Value>) -> &'a Value {
    let nested =
        || alternatives(schema).map(|form| part(form, pick)).find(|found| !found.is_null());
    pick(schema).or_else(nested).unwrap_or(&Value::Null)
}

pub(crate) fn allows(schema: &Value, json_type: &str) -> bool {
    let own = match schema.get("type") {
        Some(Value::Array(types)) => types.iter().any(|name| name == json_type),
        other => other.is_some_and(|name| name == json_type),
    };
    own || alternatives(schema).any(|form| allows(form, json_type))
}

fn plain_value(text: &str, schema: &Value) -> Value {
    let (takes_text, takes_flag) = (allows(schema, "string"), allows(schema, "boolean"));
    let takes_number = allows(schema, "number") || allows(schema, "integer");
    let is_literal = matches!(text, "true" | "True" | "TRUE" | "false" | "False" | "FALSE");
    if takes_text && !takes_number && !takes_flag {
        return text.into();
    }
    if let Some(flag) = flag(text).filter(|_| is_literal || (takes_flag && !takes_text)) {
        return flag.into();
    }
    // "0100" is a data identifier in hex, or an address that has lost its prefix.
    if takes_text && text.len() > 1 && text.starts_with('0') && is_digits(text) {
        return text.into();
    }
    number(text).map_or_else(|| text.into(), Value::Number)
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn number(text: &str) -> Option<Number> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    if !unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
        return None;
    }
    let plain = unsigned.replace('_', "");
    let prefixed = [("0x", 16), ("0X", 16), ("0o", 8), ("0b", 2)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((plain.strip_prefix(prefix)?, radix)));
    let (digits, radix) = prefixed.unwrap_or((&plain, 10));
    match (u64::from_str_radix(digits, radix), text.starts_with('-')) {
        (Ok(whole), false) => Some(whole.into()),
        (Ok(whole), true) => i64::try_from(-i128::from(whole)).ok().map(Number::from),
        (Err(_), _) => Number::from_f64(text.replace('_', "").parse().ok()?),
    }
}
