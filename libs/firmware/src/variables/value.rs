//! A value that has been read, as a line of text and as JSON.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Number, Value as Json};

use crate::program::types::Bits;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Encoding {
    Unsigned,
    Signed,
    Float,
}

/// How a number lies in its little-endian bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scalar {
    encoding: Encoding,
    bits: Bits,
}

impl Scalar {
    /// Gives `None` for a width that no such number has.
    pub(super) fn new(encoding: Encoding, bits: Bits) -> Option<Self> {
        let fits = match encoding {
            Encoding::Float => matches!(bits.width, 32 | 64),
            _ => bits.width > 0 && bits.shift.saturating_add(bits.width) <= u128::BITS,
        };
        fits.then_some(Self { encoding, bits })
    }

    pub(super) fn raw(self, bytes: &[u8]) -> u128 {
        let all = bytes.iter().take(16).rev().fold(0, |all, &byte| all << 8 | u128::from(byte));
        all >> self.bits.shift & u128::MAX >> (u128::BITS - self.bits.width)
    }

    pub(super) fn value(self, bytes: &[u8]) -> Value {
        let (raw, unused) = (self.raw(bytes), u128::BITS - self.bits.width);
        match self.encoding {
            Encoding::Unsigned => Value::Unsigned(raw),
            Encoding::Signed => Value::Signed((raw << unused).cast_signed() >> unused),
            Encoding::Float if self.bits.width == 64 => Value::Float(f64::from_bits(raw as u64)),
            // The value goes through its shortest text, or 0.1 would read 0.10000000149011612.
            Encoding::Float => {
                Value::Float(f32::from_bits(raw as u32).to_string().parse().unwrap_or(f64::NAN))
            }
        }
    }

    pub fn number(self, bytes: &[u8]) -> f64 {
        match self.value(bytes) {
            Value::Signed(number) => number as f64,
            Value::Float(number) => number,
            _ => self.raw(bytes) as f64,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Value {
    Unsigned(u128),
    Signed(i128),
    Float(f64),
    Boolean(bool),
    Text(String),
    /// A number, and the name that its enumeration gives it.
    Labelled(Box<Value>, String),
    Pointer(u64),
    TextPointer(u64, String),
    FunctionPointer(u64, String),
    List(Vec<Value>),
    /// The members of a tuple are named by their places.
    Record(Vec<(String, Value)>),
    Variant(String, Vec<(String, Value)>),
    /// A peripheral's register, with its fields.
    Register(u128, Vec<(String, Value)>),
    /// Why there is no value.
    Missing(String),
}

fn is_tuple(members: &[(String, Value)]) -> bool {
    members.first().is_some_and(|(name, _)| name == "0")
}

pub fn object_of(members: &[(String, Value)]) -> Json {
    match members {
        [(_, only)] if is_tuple(members) => only.json(),
        _ if is_tuple(members) => members.iter().map(|(_, value)| value.json()).collect(),
        _ => members.iter().map(|(name, value)| (name.clone(), value.json())).collect(),
    }
}

impl Value {
    /// What a result gives as `value` and `label`. Within a structure, a label stands for both.
    pub fn with_label(&self) -> (Json, Option<String>) {
        match self {
            Self::Labelled(number, label) => (number.json(), Some(label.clone())),
            Self::TextPointer(address, label) | Self::FunctionPointer(address, label) => {
                (Self::Pointer(*address).json(), Some(label.clone()))
            }
            Self::Variant(name, _) => (self.json(), Some(name.clone())),
            Self::Missing(_) => (Json::Null, None),
            _ => (self.json(), None),
        }
    }

    /// What JSON has no number for is text.
    fn json(&self) -> Json {
        let or_text =
            |number: Option<Number>| number.map_or_else(|| self.to_string().into(), Json::Number);
        match self {
            Self::Unsigned(number) | Self::Register(number, _) => {
                or_text(Number::from_u128(*number))
            }
            Self::Signed(number) => or_text(Number::from_i128(*number)),
            Self::Float(number) => or_text(Number::from_f64(*number)),
            Self::Boolean(on) => (*on).into(),
            Self::Text(text)
            | Self::Labelled(_, text)
            | Self::TextPointer(_, text)
            | Self::FunctionPointer(_, text) => text.clone().into(),
            Self::Pointer(_) | Self::Missing(_) => self.to_string().into(),
            Self::List(elements) => elements.iter().map(Self::json).collect(),
            Self::Record(members) => object_of(members),
            Self::Variant(name, members) if members.is_empty() => name.clone().into(),
            Self::Variant(name, members) => Json::from_iter([(name.clone(), object_of(members))]),
        }
    }
}

fn write_members(f: &mut fmt::Formatter<'_>, members: &[(String, Value)]) -> fmt::Result {
    if is_tuple(members) {
        let values = Vec::from_iter(members.iter().map(|(_, value)| value.to_string()));
        return write!(f, "({})", values.join(", "));
    }
    let pairs = Vec::from_iter(members.iter().map(|(name, value)| format!("{name} = {value}")));
    write!(f, "{{{}}}", pairs.join(", "))
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsigned(number) => write!(f, "{number}"),
            Self::Signed(number) => write!(f, "{number}"),
            Self::Float(number) => write!(f, "{number:?}"),
            Self::Boolean(on) => write!(f, "{on}"),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::Labelled(_, label) => f.write_str(label),
            Self::Pointer(address) => write!(f, "{address:#010x}"),
            Self::TextPointer(address, text) => write!(f, "{address:#010x} {text:?}"),
            Self::FunctionPointer(address, name) => write!(f, "{address:#010x} <{name}>"),
            Self::List(elements) => {
                write!(f, "[{}]", Vec::from_iter(elements.iter().map(Self::to_string)).join(", "))
            }
            Self::Record(members) => write_members(f, members),
            Self::Variant(name, members) if members.is_empty() => f.write_str(name),
            Self::Variant(name, members) => {
                write!(f, "{name}{}", if is_tuple(members) { "" } else { " " })?;
                write_members(f, members)
            }
            Self::Register(number, fields) if fields.is_empty() => write!(f, "{number:#010x}"),
            Self::Register(number, fields) => {
                write!(f, "{number:#010x} ")?;
                write_members(f, fields)
            }
            Self::Missing(why) => write!(f, "<{why}>"),
        }
    }
}
