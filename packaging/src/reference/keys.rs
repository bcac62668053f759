//! The keys of a JSON Schema, as the rows of tables.

use serde_json::Value;

use super::markdown::{code, list, placeholders, table};

/// The definitions that are named in the type's column and not looked into. A form with an empty
/// name is not shown: any value of a step may be a parameter, and any fault takes the arguments of
/// `fault_inject`.
const NAMED: [(&str, &str); 7] = [
    ("#/$defs/text", "string"),
    ("#/$defs/texts", "list of string"),
    ("#/$defs/step", "[step](#steps)"),
    ("#/$defs/fault", "[fault](#faults)"),
    ("#/$defs/sweep", "[sweep](#sweeps)"),
    ("#/$defs/parameter", ""),
    ("#/$defs/fault/additionalProperties", ""),
];

/// A longer list of words, such as the error types, has a table of its own.
const MOST_WORDS: usize = 8;

pub struct Key {
    /// The path from the top. `NAME` stands for any key of a map, and `[]` for a list's items.
    pub path: String,
    pub required: bool,
    pub type_name: String,
    pub description: String,
    pub default: Value,
}

/// Every key of `object` at any depth, each after its parent. `root` holds the definitions.
pub fn all(root: &Value, object: &Value) -> Vec<Key> {
    let mut walk = Walk { root, keys: Vec::new() };
    walk.add_keys(object, "", true);
    walk.keys
}

/// Fills a placeholder such as `{{keys power.NAME gpio.NAME}}` with the keys below its first path.
///
/// A key goes to the placeholder that is nearest above it. `{{keys}}` takes those with none, so a
/// new table of the schema is never missing from the page.
pub fn section(template: &str, placeholder: &str, keys: &[Key]) -> Option<String> {
    let prefix = prefixes(placeholder)?.next().unwrap_or_default();
    let placed: Vec<String> = placeholders(template).filter_map(prefixes).flatten().collect();
    let belongs = |key: &&Key| {
        let above = placed.iter().filter(|other| key.path.starts_with(*other));
        above.max_by_key(|other| other.len()).map_or("", String::as_str) == prefix
    };
    let section = key_table(keys.iter().filter(belongs), &prefix);
    (!section.is_empty()).then_some(section)
}

fn prefixes(placeholder: &str) -> Option<impl Iterator<Item = String>> {
    Some(placeholder.strip_prefix("keys")?.split_whitespace().map(|path| format!("{path}.")))
}

pub fn key_table<'a>(keys: impl IntoIterator<Item = &'a Key>, prefix: &str) -> String {
    let row = |key: &Key| {
        let (meaning, default) = key.meaning_and_default();
        [key.label(prefix), key.type_name.clone(), default, meaning.to_owned()]
    };
    table(["Key", "Type", "Default", "Meaning"], keys.into_iter().map(row))
}

impl Key {
    pub fn label(&self, prefix: &str) -> String {
        code(&self.path[prefix.len()..]) + if self.required { "*" } else { "" }
    }

    /// A description may end in a sentence that begins with "Default", for what the schema cannot
    /// hold as a value.
    fn meaning_and_default(&self) -> (&str, String) {
        if let Some((meaning, default)) = self.description.rsplit_once("Default") {
            return (meaning.trim_end(), default.trim_matches([':', ' ', '.']).to_owned());
        }
        let default = self.default.to_string();
        let is_empty = ["null", "\"\"", "[]", "{}"].contains(&default.as_str());
        (&self.description, if is_empty { String::new() } else { code(default) })
    }
}

struct Walk<'a> {
    root: &'a Value,
    keys: Vec<Key>,
}

impl<'a> Walk<'a> {
    /// No key is marked as required unless the object `is_only_form`, since another would do.
    fn add_keys(&mut self, object: &'a Value, prefix: &str, is_only_form: bool) {
        for (name, field) in object["properties"].as_object().into_iter().flatten() {
            let path = format!("{prefix}{name}");
            let description = field["description"].as_str().unwrap_or_default();
            self.keys.push(Key {
                path: path.clone(),
                required: is_only_form
                    && items(&object["required"]).any(|required| required == name),
                type_name: self.type_name(field),
                description: description.replace('\n', " "),
                default: field["default"].clone(),
            });
            self.add_keys_within(field, &path);
        }
    }

    fn add_keys_within(&mut self, schema: &'a Value, path: &str) {
        let forms = self.forms(schema);
        let is_tagged =
            |form: &Value| forms.len() > 1 && form["properties"]["kind"]["const"].is_string();
        let objects = forms.iter().filter(|form| form["properties"].is_object()).count();
        for &form in &forms {
            if is_tagged(form) {
                self.add_kind(form, path);
            } else {
                self.add_keys(form, &format!("{path}."), objects == 1);
            }
            for (keyword, suffix) in [("items", "[]"), ("additionalProperties", ".NAME")] {
                if form[keyword].is_object() {
                    self.add_keys_within(&form[keyword], &format!("{path}{suffix}"));
                }
            }
        }
    }

    /// One kind of a tagged union takes one row, since the kinds share most of their fields.
    fn add_kind(&mut self, form: &'a Value, path: &str) {
        let names = form["properties"].as_object().into_iter().flat_map(|fields| fields.keys());
        let others = list(names.filter(|name| *name != "kind").map(code));
        self.keys.push(Key {
            path: format!("{path}.kind"),
            required: false,
            type_name: self.type_name(&form["properties"]["kind"]),
            description: format!("With {others}."),
            default: Value::Null,
        });
    }

    /// The alternatives that `schema` allows, with references followed and unions flattened.
    fn forms(&self, schema: &'a Value) -> Vec<&'a Value> {
        if let Some(reference) = schema["$ref"].as_str().filter(|_| name_of(schema).is_none()) {
            let definition = self.root.pointer(reference.trim_start_matches('#'));
            return self.forms(definition.expect("a schema defines what it refers to"));
        }
        let union = items(&schema["anyOf"]).chain(items(&schema["oneOf"]));
        let forms: Vec<_> = union.flat_map(|form| self.forms(form)).collect();
        if forms.is_empty() { vec![schema] } else { forms }
    }

    fn type_name(&self, schema: &'a Value) -> String {
        let mut names = Vec::new();
        for name in self.forms(schema).into_iter().flat_map(|form| self.names_of_form(form)) {
            if !name.is_empty() && !names.contains(&name) {
                names.push(name);
            }
        }
        match names.len() {
            2 => names.join(" or "),
            ..=MOST_WORDS => list(names),
            _ => "string".to_owned(),
        }
    }

    fn names_of_form(&self, form: &'a Value) -> Vec<String> {
        if let Some(name) = name_of(form) {
            return vec![name.to_owned()];
        }
        let constants: Vec<_> = items(&form["enum"]).chain(form.get("const")).collect();
        if constants.iter().any(|constant| constant.is_boolean()) {
            return vec!["boolean".to_owned()];
        }
        if !constants.is_empty() {
            return constants.into_iter().filter_map(Value::as_str).map(code).collect();
        }
        let types = items(&form["type"]).chain(form.get("type")).filter_map(Value::as_str);
        let name = |json_type: &str| match (json_type, self.type_name_of_items(form)) {
            ("null", _) => String::new(),
            ("array", Some(item)) => format!("list of {item}"),
            ("array", None) => "list".to_owned(),
            _ => json_type.to_owned(),
        };
        types.map(name).collect()
    }

    fn type_name_of_items(&self, form: &'a Value) -> Option<String> {
        form.get("items").map(|item| self.type_name(item)).filter(|name| !name.is_empty())
    }
}

fn name_of(schema: &Value) -> Option<&'static str> {
    NAMED.iter().find(|(reference, _)| schema["$ref"] == *reference).map(|&(_, name)| name)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
