//! Writes the Python client's methods and types from the table of operations.

use std::fmt::Write;

use rigd_api::ops::{Expect, LeaseToken, LocalFile, Operation, Side, TOOLS, Tool};
use serde_json::{Map, Value};

const HEADER: &str = r#""""A method for each tool, and the types of what they take and return."""

# Generated from the table of operations. To update it: cargo run -p rigd-manuals -- --update .
# fmt: off
# ruff: noqa
# mypy: disable-error-code="no-any-return"
from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Literal, TypedDict
"#;

const CLASS: &str = r#"
class Tools:
    def _invoke(self, tool: str, arguments: dict[str, Any]) -> Any:
        raise NotImplementedError
"#;

/// What hilctl takes as a local file, where the daemon wants an upload or returns the content.
const LOCAL_FILE: &str = "str | PathLike[str]";
/// The arguments that are hex. The client spells `bytes` so.
const HEX: [&str; 2] = ["data", "hex"];
const KEYWORDS: [&str; 8] = ["from", "in", "is", "as", "not", "class", "pass", "global"];

type Schema = Map<String, Value>;

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Argument,
    Result,
}

#[derive(Default)]
struct Types {
    /// Each shape of object once. It is named after the place where it was first met, which a new
    /// tool can change, so the name is private.
    records: Vec<(String, String)>,
    /// The public names, and what they stand for.
    aliases: Vec<(String, String)>,
}

pub fn source() -> String {
    let mut types = Types::default();
    let methods: String = TOOLS.iter().map(|tool| method(tool, &mut types)).collect();
    let mut source = format!("{HEADER}\n");
    let mut list = |name: &str, has: fn(&Tool) -> bool| {
        let names: Vec<_> =
            TOOLS.iter().filter(|tool| has(tool)).map(|tool| tool.spec.name).collect();
        let _ = writeln!(source, "{name} = frozenset({names:?})");
    };
    list("DRIVING", |tool| tool.spec.drives());
    list("CLIENT_SIDE", |tool| tool.spec.side == Side::Client);
    source.push('\n');
    for (name, fields) in &types.records {
        let _ = writeln!(source, "{name} = TypedDict({name:?}, {{{fields}}}, total=False)");
    }
    source.push('\n');
    for (name, kind) in &types.aliases {
        let _ = writeln!(source, "{name} = {kind}");
    }
    source + "\n" + CLASS + &methods
}

fn method(tool: &Tool, types: &mut Types) -> String {
    let name = tool.spec.name;
    let mut request = (tool.request_schema)();
    let mut response = tool.response_schema();
    if let Some(Value::Object(fields)) = response.get_mut("properties") {
        fields.shift_insert(0, "ok".into(), serde_json::json!({"type": "boolean"}));
    }
    let result =
        types.publish(&response.into(), &format!("{}Result", camel_case(name)), Direction::Result);
    // `Rig.expect` is written by hand, as it also takes a function.
    if name == Expect::SPEC.name {
        request["properties"].as_object_mut().unwrap().shift_remove("signal");
        types.publish(&request.into(), "ExpectArguments", Direction::Argument);
        return String::new();
    }
    let fields = request["properties"].as_object().unwrap();
    let takes_path = !fields.contains_key("path") && tool.spec.local_file.is_some_and(is_one_file);
    let (mut required, mut optional) = (vec!["self".to_owned()], Vec::new());
    let mut shorthand = None;
    if takes_path {
        optional.push(format!("path: {LOCAL_FILE} | None = None"));
    }
    for (argument, field) in fields {
        let mut kind =
            types.of(field, &camel_case(&format!("{name}_{argument}")), Direction::Argument);
        kind = kind.trim_end_matches(" | None").to_owned();
        if HEX.contains(&argument.as_str()) {
            kind += " | bytes";
        }
        let replaced = takes_path
            && (argument == "artifact" || tool.spec.local_file == Some(LocalFile::Upload));
        let needed = items(request.get("required")).any(|key| key == argument) && !replaced;
        let suffix = if KEYWORDS.contains(&argument.as_str()) { "_" } else { "" };
        if needed && argument != LeaseToken::ARGUMENT {
            required.push(format!("{argument}{suffix}: {kind}"));
        } else if tool.spec.shorthand == Some(argument.as_str()) {
            shorthand = Some(format!("{argument}{suffix}: {kind} | None = None"));
        } else {
            optional.push(format!("{argument}{suffix}: {kind} | None = None"));
        }
    }
    // What a step can give without its name, a call can too.
    required.extend(shorthand);
    if !optional.is_empty() {
        required.push("*".into());
    }
    let parameters = [required, optional].concat().join(", ");
    let description = Value::from(tool.spec.description);
    format!(
        "\n    def {name}({parameters}) -> {result}:\n        {description}\n        \
         return self._invoke({name:?}, locals())\n"
    )
}

/// Whether hilctl adds an argument `path` for it. Suites and products have arguments of their own.
fn is_one_file(file: LocalFile) -> bool {
    !matches!(file, LocalFile::Suite | LocalFile::Product)
}

impl Types {
    fn publish(&mut self, schema: &Value, name: &str, direction: Direction) -> String {
        let kind = self.of(schema, name, direction);
        self.aliases.push((name.to_owned(), kind));
        name.to_owned()
    }

    fn of(&mut self, schema: &Value, name: &str, direction: Direction) -> String {
        let mut choices = Vec::new();
        self.add_choices(schema, name, direction, &mut choices);
        let (texts, mut others): (Vec<_>, Vec<_>) =
            choices.into_iter().partition(|choice| choice.starts_with('"'));
        // The long lists, such as the error types, grow with each version.
        match texts.len() {
            0 => {}
            1..=8 => others.insert(0, format!("Literal[{}]", texts.join(", "))),
            _ => others.insert(0, "str".into()),
        }
        others.sort_by_key(|choice| choice == "None");
        let mut distinct: Vec<String> = Vec::new();
        for choice in others {
            if !distinct.contains(&choice) {
                distinct.push(choice);
            }
        }
        // Ids and addresses may be given as numbers, and are always returned as text.
        if direction == Direction::Result && distinct.starts_with(&["str".into(), "int".into()]) {
            distinct.remove(1);
        }
        if distinct.is_empty() || distinct.iter().any(|choice| choice == "Any") {
            return "Any".into();
        }
        distinct.join(" | ")
    }

    fn add_choices(
        &mut self,
        schema: &Value,
        name: &str,
        direction: Direction,
        choices: &mut Vec<String>,
    ) {
        let variants: Vec<_> =
            items(schema.get("anyOf")).chain(items(schema.get("oneOf"))).collect();
        // A union of objects would have to be narrowed before any key could be read.
        if variants.iter().filter(|variant| variant.get("properties").is_some()).count() > 1 {
            return choices.push(mapping("Any", direction));
        }
        if !variants.is_empty() {
            return variants
                .iter()
                .for_each(|variant| self.add_choices(variant, name, direction, choices));
        }
        let constants: Vec<_> = items(schema.get("enum")).chain(schema.get("const")).collect();
        if !constants.is_empty() {
            let spell =
                |value: &&Value| if value.is_null() { "None".into() } else { value.to_string() };
            return choices.extend(constants.iter().map(spell));
        }
        if schema.get("type").is_none() {
            return choices.push("Any".into());
        }
        for kind in items(schema.get("type")).chain(schema.get("type")).filter_map(Value::as_str) {
            choices.push(match (kind, schema.get("properties").and_then(Value::as_object)) {
                ("object", Some(fields)) => self.record(fields, name, direction),
                ("object", None) => {
                    mapping(&self.of(&schema["additionalProperties"], name, direction), direction)
                }
                ("array", _) => {
                    let list = if direction == Direction::Argument { "Sequence" } else { "list" };
                    format!("{list}[{}]", self.of(&schema["items"], name, direction))
                }
                ("string", _) => "str".into(),
                ("integer", _) => "int".into(),
                ("number", _) => "float".into(),
                ("boolean", _) => "bool".into(),
                _ => "None".into(),
            });
        }
    }

    fn record(&mut self, fields: &Schema, name: &str, direction: Direction) -> String {
        let stem = name.trim_end_matches("Result");
        let field = |(key, schema): (&String, &Value)| {
            let kind = self.of(schema, &format!("{stem}{}", camel_case(key)), direction);
            format!("{key:?}: '{kind}'")
        };
        let fields = fields.iter().map(field).collect::<Vec<_>>().join(", ");
        if let Some((earlier, _)) = self.records.iter().find(|(_, other)| *other == fields) {
            return earlier.clone();
        }
        let mut name = format!("_{name}");
        while self.records.iter().any(|(other, _)| *other == name) {
            name.push('_');
        }
        self.records.push((name.clone(), fields));
        name
    }
}

fn mapping(values: &str, direction: Direction) -> String {
    format!("{}[str, {values}]", if direction == Direction::Argument { "Mapping" } else { "dict" })
}

pub fn items(list: Option<&Value>) -> impl Iterator<Item = &Value> {
    list.and_then(Value::as_array).into_iter().flatten()
}

fn camel_case(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}
