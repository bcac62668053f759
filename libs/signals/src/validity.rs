//! Whether the value that a frame has for a signal may be relied on.

use std::fmt;

use rigd_frames::j1939::Break;

use crate::field::Payload;
use crate::{Message, RawType, Signal, Value};

/// Why a frame, or a value in it, is invalid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// The frame ends before the signal, its multiplexer, or the counter or checksum.
    TooShort,
    Checksum,
    Counter {
        found: u64,
        before: u64,
    },
    /// It is a long J1939 message that did not arrive whole.
    Transfer(Break),
    NotANumber,
    /// It lies outside the declared range, and has a label or is all ones.
    NotAvailable,
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::TooShort => f.write_str("the frame was too short"),
            Self::Checksum => f.write_str("the checksum was wrong"),
            Self::Counter { found, before } if found == before => {
                write!(f, "the counter stayed at {found}")
            }
            Self::Counter { found, before } => {
                write!(f, "the counter went from {before} to {found}")
            }
            Self::Transfer(cause) => write!(f, "its transfer broke off: {cause}"),
            Self::NotANumber => f.write_str("the value was not a number"),
            Self::NotAvailable => f.write_str("the value stood for \"not available\""),
        }
    }
}

/// What one frame has for a signal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Carried {
    /// The multiplexers select other signals.
    OtherPage,
    TooShort,
    Value(Value, Option<Flaw>),
}

impl Message {
    pub(crate) fn carried(&self, index: usize, data: &[u8]) -> Carried {
        self.carried_in(&self.signals[index], &Payload::new(data))
    }

    /// Visits each signal that the multiplexers select, with its index and its value if that is valid.
    pub fn decode_valid(&self, data: &[u8], mut visit: impl FnMut(usize, Option<Value>)) {
        let payload = Payload::new(data);
        for (index, signal) in self.signals.iter().enumerate() {
            match self.carried_in(signal, &payload) {
                Carried::OtherPage => {}
                Carried::Value(value, None) => visit(index, Some(value)),
                Carried::Value(..) | Carried::TooShort => visit(index, None),
            }
        }
    }

    #[inline]
    fn carried_in(&self, signal: &Signal, payload: &Payload<'_>) -> Carried {
        let Some(bits) = self.bits_of(signal, payload) else {
            let is_deselected = self.selectors(signal).any(|selector| {
                let page = self.signals[selector.multiplexer].field.read(payload);
                page.is_some_and(|page| !selector.accepts(page))
            });
            return if is_deselected { Carried::OtherPage } else { Carried::TooShort };
        };
        let value = signal.scale.physical(bits);
        let is_marker =
            || bits.count_ones() == signal.bit_length() || signal.label(payload.data()).is_some();
        let flaw = if !value.as_f64().is_finite() {
            Some(Flaw::NotANumber)
        } else {
            (signal.is_out_of_range(value) && is_marker()).then_some(Flaw::NotAvailable)
        };
        Carried::Value(value, flaw)
    }
}

impl Signal {
    /// Whether `value` lies outside the range that the database declares, if it declares one.
    pub fn is_out_of_range(&self, value: Value) -> bool {
        let Some(range) = &self.range else { return false };
        let number = value.as_f64();
        // Declared limits are often rounded, so the nearest value that the field has is within them.
        let slack = match self.raw_type {
            RawType::Float => number.abs() * f64::from(f32::EPSILON),
            RawType::Double => 0.0,
            RawType::Signed | RawType::Unsigned => self.factor.abs() / 2.0,
        };
        let beyond = (range.start() - number).max(number - range.end());
        number.is_nan() || (beyond > 0.0 && beyond >= slack)
    }

    /// What the value table calls a physical value.
    pub fn label_of(&self, value: Value) -> Option<&str> {
        let raw = self.scale.raw(self.scale.bits_of(value)?).as_integer()?;
        let found = self.choices.binary_search_by_key(&raw, |&(raw, _)| raw).ok()?;
        Some(&self.choices[found].1)
    }

    /// `value` with its label, or else with its unit.
    pub fn in_words(&self, value: Value) -> String {
        let value = self.as_meant(value);
        match self.label_of(value) {
            Some(label) => format!("{value} ({label})"),
            None => format!("{value} {}", self.unit).trim_end().to_owned(),
        }
    }

    /// A float of 32 bits that is meant as 0.1 holds 0.10000000149. This gives the shortest decimal
    /// that has the same bits, and any other signal's value as it is.
    pub fn as_meant(&self, value: Value) -> Value {
        if self.raw_type != RawType::Float {
            return value;
        }
        let rounded = |digits: usize| format!("{:.digits$e}", value.as_f64()).parse().ok();
        let mut decimals = (0..f64::DIGITS as usize).filter_map(rounded).map(Value::Float);
        decimals.find(|&decimal| self.nearest_value(decimal) == Some(value)).unwrap_or(value)
    }
}
