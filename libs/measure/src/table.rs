//! The structs that users write, in a file or as arguments.

/// Declares a struct. The fields after the `;` are optional, and are not written while they have
/// their default.
macro_rules! table {
    ($(#[$meta:meta])* $name:ident {
        $($required:ident: $required_type:ty,)*
        ;
        $($(#[$field_meta:meta])* $field:ident: $type:ty,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $(pub $required: $required_type,)*
            $($(#[$field_meta])* #[serde(default, skip_serializing_if = "crate::table::is_default")] pub $field: $type,)*
        }
    };
}

pub(crate) use table;

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
