//! JSON Schemas for the types that parse themselves.

/// Gives `$type` this schema, which is either repeated at each use or referred to by name.
#[macro_export]
macro_rules! json_schema_for {
    ($type:ident, inline: $inline:literal, $schema:tt) => {
        impl schemars::JsonSchema for $type {
            fn inline_schema() -> bool {
                $inline
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!($schema)
            }
        }
    };
}
