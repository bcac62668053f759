//! JSON from outside, before it is given types.

use serde::Serialize;
use serde_json::{Number, Value};

/// Writes each fraction in its shortest form, and one that no `f64` holds as text.
///
/// The name that JSON gives a variant or an id.
pub fn word(value: &impl Serialize) -> String {
    match serde_json::to_value(value) {
        Ok(Value::String(word)) => word,
        _ => unreachable!("only names and ids are words"),
    }
}

/// defmt-decoder turns on serde_json's `arbitrary_precision`. With it, `0.50` and `1e3` reach a
/// type that takes more than numbers as a map, and only their shortest forms as numbers.
pub fn shorten_numbers(value: &mut Value) {
    match value {
        Value::Number(number) if !number.is_u64() && !number.is_i64() => {
            let shortest = number.as_f64().and_then(Number::from_f64);
            *value = shortest.map_or_else(|| number.to_string().into(), Value::Number);
        }
        Value::Array(items) => items.iter_mut().for_each(shorten_numbers),
        Value::Object(fields) => fields.values_mut().for_each(shorten_numbers),
        _ => {}
    }
}
