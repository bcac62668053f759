//! The JSON Schema of a rig file, for editors.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::Value;

use super::RigFile;
use crate::tables::{Grant, Program};

impl RigFile {
    pub fn schema() -> Value {
        let generator = SchemaSettings::draft2020_12().into_generator();
        let mut schema = generator.into_root_schema_for::<Self>();
        // Strict validators refuse formats such as `uint32`, and TOML has no null to default to.
        let mut tidy = RecursiveTransform(|schema: &mut Schema| {
            schema.remove("format");
            schema.remove("default");
        });
        tidy.transform(&mut schema);
        schema.insert("title".to_owned(), "rigd rig file".into());
        schema.to_value()
    }
}

/// Gives a schema to each type that has its own `Deserialize`.
macro_rules! written_as {
    ($($type:ident $schema:tt)*) => {$(
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

written_as! {
    Grant {"type": ["boolean", "array"], "items": {"type": "string"}}
    Program {"type": "array", "items": {"type": "string"}, "minItems": 1}
}
