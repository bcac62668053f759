//! JSON from outside, before it is given types.

use serde::Serialize;
use serde_json::{Number, Value};

use crate::{Failure, limits};

/// About how many bytes a parsed value takes besides its text.
const VALUE_BYTES: usize = 128;

/// What the JSON of a request will take in memory once it is parsed.
#[derive(Clone, Copy, Debug)]
pub struct Weight(pub usize);

impl Weight {
    /// Refuses a request that has too many values.
    pub fn of(text: &[u8]) -> Result<Self, Failure> {
        let (mut values, mut rest) = (1, text);
        while let Some((&byte, after)) = rest.split_first() {
            values += usize::from(matches!(byte, b',' | b'[' | b'{'));
            rest = if byte == b'"' { after_string(after) } else { after };
        }
        if values > limits::REQUEST_VALUES {
            let summary = format!("the request has more than {} values", limits::REQUEST_VALUES);
            return Err(Failure::invalid_argument(summary, "send it in parts"));
        }
        Ok(Self(text.len() + values * VALUE_BYTES))
    }

    /// Weighs a parsed value, but only until it is found to be heavy.
    pub fn of_parsed(value: &Value) -> Self {
        let (mut weight, mut unweighed) = (Self(0), vec![value]);
        while let Some(value) = unweighed.pop() {
            weight.0 += match value {
                Value::String(text) => text.len(),
                Value::Array(items) => items.len() * VALUE_BYTES,
                Value::Object(fields) => fields.len() * VALUE_BYTES,
                _ => 0,
            };
            if weight.is_heavy() {
                break;
            }
            unweighed.extend(value.as_array().into_iter().flatten());
            unweighed.extend(value.as_object().into_iter().flat_map(|fields| fields.values()));
        }
        weight
    }

    /// Whether the request is taken even while the budget of memory is spent.
    pub const fn is_light(self) -> bool {
        self.0 <= 8 << 10
    }

    /// Whether parsing it would hold up the thread that answers.
    pub const fn is_heavy(self) -> bool {
        self.0 > 64 << 10
    }
}

/// What follows the string whose opening quote has been read.
fn after_string(mut rest: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', rest) {
        if rest[at] == b'"' {
            return &rest[at + 1..];
        }
        rest = rest.get(at + 2..).unwrap_or_default();
    }
    &[]
}

/// The name that JSON gives a variant or an id.
pub fn word(value: &impl Serialize) -> String {
    match serde_json::to_value(value) {
        Ok(Value::String(word)) => word,
        _ => unreachable!("only names and ids are words"),
    }
}

/// Writes each fraction in its shortest form, and one that no `f64` holds as text.
///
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
