//! The arguments of a call as JSON: their schema, and parsing them.

use rigd_base::text::{printable, shortened};
use rigd_base::{Failure, json, suggest};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{LeaseToken, Operation, Spec};

pub(super) fn parse<T: Operation>(arguments: Value) -> Result<T, Failure> {
    let Spec { name, example, .. } = T::SPEC;
    let remedy = format!("a call that works looks like {example}");
    let operation: T = parse_arguments(name, &remedy, arguments)?;
    operation.check()?;
    Ok(operation)
}

/// The arguments of the tool `name`, or a refusal that names the one that is wrong.
pub fn parse_arguments<T: DeserializeOwned + JsonSchema>(
    name: &str,
    remedy: &str,
    mut arguments: Value,
) -> Result<T, Failure> {
    json::shorten_numbers(&mut arguments);
    let refuse = |problem: &str| {
        Failure::invalid_argument(
            format!("{name}: {}", printable(&shortened(problem, 600))),
            remedy,
        )
    };
    let mut fields = match arguments {
        Value::Object(fields) => fields,
        Value::Null => Map::new(),
        _ => return Err(refuse("the arguments must be a JSON object")),
    };
    // Agents often fill the optional arguments that they do not use with null.
    let known = fields.values().any(Value::is_null).then(schema::<T>);
    fields.retain(|key, value| {
        !value.is_null()
            || known.as_ref().is_some_and(|schema| schema["properties"].get(key).is_none())
    });
    serde_path_to_error::deserialize(Value::Object(fields)).map_err(|error| {
        let problem = suggest::improve(&error.inner().to_string());
        match error.path().to_string().as_str() {
            path if path == "." || problem.starts_with("unknown key") => refuse(&problem),
            path => refuse(&format!("`{path}`: {problem}")),
        }
    })
}

pub(super) fn request_schema<T: Operation>() -> Map<String, Value> {
    let mut schema = schema::<T>();
    if !T::SPEC.only_reads() {
        schema["properties"][LeaseToken::ARGUMENT] = serde_json::json!({
            "description": "The token from lease_acquire, if you hold the lease.",
            "type": "string",
        });
    }
    schema
}

/// A self-contained schema with a plain object at its root: some clients accept nothing else.
pub fn schema<T: JsonSchema>() -> Map<String, Value> {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schemars::transform::Transform::transform(
        &mut schemars::transform::RecursiveTransform(drop_number_format),
        &mut schema,
    );
    let mut root = std::mem::take(schema.ensure_object());
    root.shift_remove("title");
    root.shift_remove("description");
    root.entry("properties").or_insert_with(|| Map::new().into());
    root
}

/// `uint64` and its kin are not JSON Schema formats, and strict validators refuse them.
fn drop_number_format(schema: &mut schemars::Schema) {
    schema.remove("format");
}
