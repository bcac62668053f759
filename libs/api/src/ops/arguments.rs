//! The arguments of a call as JSON: their schema, and parsing them.
//!
//! The generic functions here are compiled for each operation, so they leave all that they can to
//! plain ones.

use rigd_base::text::{printable, shortened};
use rigd_base::{Failure, json, suggest};
use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{LeaseToken, Operation, Spec};

pub(super) fn parse<T: Operation>(mut arguments: Value) -> Result<T, Failure> {
    LeaseToken::take_from(&mut arguments)?;
    let operation: T = parse_arguments(T::SPEC.name, &T::SPEC.remedy(), arguments)?;
    operation.check()?;
    Ok(operation)
}

/// Parses the arguments of the tool `name`. A refusal names the argument that is wrong.
pub fn parse_arguments<T: DeserializeOwned + JsonSchema>(
    name: &str,
    remedy: &str,
    arguments: Value,
) -> Result<T, Failure> {
    let given = given_arguments(arguments, schema::<T>)
        .ok_or_else(|| refusal(name, remedy, "the arguments must be a JSON object"))?;
    serde_path_to_error::deserialize(given).map_err(|error| refusal(name, remedy, &explain(&error)))
}

/// Returns the arguments as an object that is ready for serde, or `None` if they are no object.
fn given_arguments(mut arguments: Value, schema: fn() -> Map<String, Value>) -> Option<Value> {
    json::shorten_numbers(&mut arguments);
    let mut fields = match arguments {
        Value::Object(fields) => fields,
        Value::Null => Map::new(),
        _ => return None,
    };
    // Agents often fill the optional arguments that they do not use with null. An unknown argument
    // stays, so that it is refused.
    if fields.values().any(Value::is_null) {
        let schema = schema();
        fields.retain(|key, value| !value.is_null() || schema["properties"].get(key).is_none());
    }
    Some(Value::Object(fields))
}

pub(super) fn without_nulls(arguments: serde_json::Result<Value>) -> Value {
    let mut arguments = arguments.expect("arguments have only string keys");
    if let Value::Object(fields) = &mut arguments {
        fields.retain(|_, value| !value.is_null());
    }
    arguments
}

fn explain(error: &serde_path_to_error::Error<serde_json::Error>) -> String {
    let problem = suggest::improve(&error.inner().to_string());
    let path = error.path().to_string();
    if path == "." || problem.starts_with("unknown key") {
        return problem;
    }
    format!("`{path}`: {problem}")
}

fn refusal(tool: &str, remedy: &str, problem: &str) -> Failure {
    Failure::invalid_argument(format!("{tool}: {}", printable(&shortened(problem, 600))), remedy)
}

/// Adds the argument `lease` to the schema of an operation that does more than read.
pub(super) fn with_lease(spec: &Spec, mut schema: Map<String, Value>) -> Map<String, Value> {
    if !spec.only_reads() {
        schema["properties"][LeaseToken::ARGUMENT] = serde_json::json!({
            "description": "The token from lease_acquire, if you hold the lease.",
            "type": "string",
        });
    }
    schema
}

/// Makes a self-contained schema with a plain object at its root: some clients accept nothing else.
pub fn schema<T: JsonSchema>() -> Map<String, Value> {
    plain_schema(T::json_schema)
}

fn plain_schema(describe: fn(&mut SchemaGenerator) -> Schema) -> Map<String, Value> {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let mut generator = settings.into_generator();
    let mut schema = describe(&mut generator);
    // Only a type that contains itself cannot be inlined.
    let definitions = generator.take_definitions(false);
    if !definitions.is_empty() {
        schema.insert("$defs".to_owned(), definitions.into());
    }
    RecursiveTransform(drop_number_format).transform(&mut schema);
    let mut root = std::mem::take(schema.ensure_object());
    root.shift_remove("title");
    root.shift_remove("description");
    root.entry("properties").or_insert_with(|| Map::new().into());
    root
}

/// `uint64` and its kin are not JSON Schema formats, and strict validators refuse them.
fn drop_number_format(schema: &mut Schema) {
    schema.remove("format");
}
